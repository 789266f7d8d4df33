//! Slurm's lists of hosts, such as `gpu3,node[01-04,17]`.

use std::collections::BTreeMap;

/// The distinct hosts of all the lists; none if one is cut, or in a form that is not known.
pub(crate) fn count_hosts<'a>(lists: impl IntoIterator<Item = &'a str>) -> Option<u32> {
    // By the stem of the name, the ranges of the numbers that end it.
    // They are merged, and never expanded.
    let mut stems: BTreeMap<&str, Vec<(u64, u64)>> = BTreeMap::new();
    for list in lists {
        let mut is_in_brackets = false;
        let is_separator = |letter| {
            is_in_brackets = letter == '[' || (is_in_brackets && letter != ']');
            letter == ',' && !is_in_brackets
        };
        for host in list.split(is_separator) {
            let (stem, numbers) = match host.split_once('[') {
                Some((stem, rest)) => (stem, rest.strip_suffix(']')?),
                None if host.ends_with('+') => return None,
                None => (host, ""),
            };
            let (stem, leading_digits) =
                stem.split_at(stem.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            // A leading 1 keeps `n01` apart from `n1`, and serves a name with no number.
            let number = |digits: &str| format!("1{leading_digits}{digits}").parse::<u64>().ok();
            for range in numbers.split(',') {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                add_range(stems.entry(stem).or_default(), first, last, number)?;
            }
        }
    }
    let count = stems.into_values().map(count_distinct).fold(0, u64::saturating_add);
    u32::try_from(count).ok()
}

/// A range such as `8-12` is added in pieces of one length each: `8-9` and `10-12`.
fn add_range(
    ranges: &mut Vec<(u64, u64)>,
    first: &str,
    last: &str,
    number: impl Fn(&str) -> Option<u64>,
) -> Option<()> {
    let mut from = first.to_owned();
    while from.len() < last.len() {
        ranges.push((number(&from)?, number(&"9".repeat(from.len()))?));
        from = format!("1{}", "0".repeat(from.len()));
    }
    let range = (number(&from)?, number(last)?);
    (range.0 <= range.1).then(|| ranges.push(range))
}

fn count_distinct(mut ranges: Vec<(u64, u64)>) -> u64 {
    ranges.sort_unstable();
    let mut counted_to = 0;
    let mut count = 0;
    for (first, last) in ranges {
        count += last.saturating_sub(counted_to.max(first - 1));
        counted_to = counted_to.max(last);
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_counts_once_however_it_is_listed() {
        assert_eq!(count_hosts(["n[01-04,07],gpu", "n03", "n[04-05]", "gpu", "n1"]), Some(8));
        assert_eq!(count_hosts(["c[8-12]", "c9", "c11", "c1[2-3]"]), Some(6));
        assert_eq!(count_hosts(["n[01-0+"]), None);
        assert_eq!(count_hosts(["r[1-2]n[1-4]"]), None);
    }
}
