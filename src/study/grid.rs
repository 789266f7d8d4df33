//! `--vary KEY=VALUES`, and the grid that several of them span.

use super::Axis;
use crate::error::{Error, Place, Result, quoted, shortened};
use crate::limits;
use crate::units::Span;

const FORM: &str = "write it like pools.spot.nodes=10,20,40 or pools.spot.nodes=10..50:5 or pools.spot.boot=5m..30m:5m";

/// Reads each `KEY=VALUES`. The grid is measured before any range is spelt out.
pub(crate) fn parse_axes(texts: &[String]) -> Result<Vec<Axis>> {
    let at = |text: &str| Place::whole(format!("--vary {}", shortened(text, 100)));
    let parsed = texts.iter().map(|text| parse_axis(text).map_err(|error| error.at(at(text))));
    let parsed = parsed.collect::<Result<Vec<_>>>()?;
    let size: f64 =
        parsed.iter().map(|(_, items)| items.iter().map(GridItem::len).sum::<f64>()).product();
    if size > limits::POINTS as f64 {
        let size = if size < 1e15 { size.to_string() } else { format!("{size:.1e}") };
        let cause = format!("the grid has {size} points, and the limit is {}", limits::POINTS);
        return Err(
            Error::new(cause).help("vary fewer keys, or take larger steps, as in 10..1000:10")
        );
    }
    let mut axes: Vec<Axis> = Vec::new();
    for ((key, items), text) in parsed.into_iter().zip(texts) {
        if axes.iter().any(|axis| axis.key == key) {
            return Err(Error::new(format!("{} is varied twice", quoted(key)))
                .at(at(text))
                .help("join its values"));
        }
        let values: indexmap::IndexSet<String> = items.iter().flat_map(GridItem::values).collect();
        axes.push(Axis { key: key.to_owned(), values: values.into_iter().collect() });
    }
    Ok(axes)
}

/// Every combination of the axes' values, with the last axis changing fastest.
pub(super) fn cells(axes: &[Axis]) -> impl Iterator<Item = Vec<(String, String)>> {
    (0..axes.iter().map(|axis| axis.values.len()).product()).map(|mut rest: usize| {
        let mut cell = Vec::new();
        for axis in axes.iter().rev() {
            cell.insert(0, (axis.key.clone(), axis.values[rest % axis.values.len()].clone()));
            rest /= axis.values.len();
        }
        cell
    })
}

fn parse_axis(text: &str) -> Result<(&str, Vec<GridItem<'_>>)> {
    let (key, values) = text
        .split_once('=')
        .ok_or_else(|| Error::new("there is no `=` after the key").help(FORM))?;
    let items = split_list(values)?.into_iter().map(GridItem::parse).collect::<Result<_>>()?;
    Ok((key.trim(), items))
}

/// Splits at the commas that are outside brackets and quotes.
fn split_list(text: &str) -> Result<Vec<&str>> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut quote = None;
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') if depth > 0 || text[start..at].trim().is_empty() => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, ',') if depth == 0 => {
                items.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    if depth != 0 || quote.is_some() {
        return Err(Error::new("its brackets or quotes do not pair up")
            .help("close each one that is opened"));
    }
    items.push(text[start..].trim());
    Ok(items)
}

enum GridItem<'a> {
    Value(&'a str),
    Range { from: f64, step: f64, len: f64, notation: Notation<'a> },
}

/// How the values of a range are written.
enum Notation<'a> {
    /// A number and what follows it: nothing, `m`, `%`, `GB`, `/h`.
    Unit(&'a str),
    /// Microseconds, for times given in several units.
    Time,
}

impl<'a> GridItem<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::new("a value is empty").help(FORM));
        }
        // A path such as ../a.json or 2024/../a.json is no range.
        let is_range = |(from, rest): &(&str, &str)| {
            split_unit(from).is_some() && !rest.starts_with(['/', '\\'])
        };
        let Some((from, rest)) = text.split_once("..").filter(is_range) else {
            return Ok(Self::Value(text));
        };
        let (to, step) = rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step)));
        let refuse = |why: &str| Error::new(format!("the range {} {why}", quoted(text)));
        let is_count = |end: &str| end.trim().parse::<u64>().is_ok();
        if step.is_none() && !(is_count(from) && is_count(to)) {
            return Err(refuse("needs a step, as its ends are not both counts").help(FORM));
        }
        let ([from, to, step], notation) =
            read_alike([from, to, step.unwrap_or("1")]).ok_or_else(|| {
                refuse("needs ends and a step that are numbers in one unit").help(FORM)
            })?;
        if to < from {
            return Err(refuse("is empty: it has 0 points").help("put the lower end first"));
        }
        if step == 0.0 {
            return Err(refuse("has a step of zero").help(FORM));
        }
        Ok(Self::Range { from, step, len: ((to - from) / step + 1e-9).floor() + 1.0, notation })
    }

    fn len(&self) -> f64 {
        match self {
            Self::Value(_) => 1.0,
            Self::Range { len, .. } => *len,
        }
    }

    fn values(&self) -> impl Iterator<Item = String> {
        (0..self.len() as u32).map(move |index| match self {
            Self::Value(text) => (*text).to_owned(),
            Self::Range { from, step, notation, .. } => {
                notation.write(from + f64::from(index) * step)
            }
        })
    }
}

impl Notation<'_> {
    fn write(&self, number: f64) -> String {
        match self {
            // Fifteen digits, so that three steps of 0.1 give 0.3.
            Self::Unit(unit) => {
                format!("{}{unit}", format!("{number:.14e}").parse().unwrap_or(number))
            }
            Self::Time => Span::from_micros_f64(number).to_string(),
        }
    }
}

/// Three quantities as numbers on one scale.
fn read_alike(texts: [&str; 3]) -> Option<([f64; 3], Notation<'_>)> {
    let [from, to, step] = texts.map(split_unit);
    let from = from?;
    let to = to?;
    let step = step?;
    if from.1 == to.1
        && to.1 == step.1
        && (from.1.contains('/') || !from.1.contains(|c: char| c.is_ascii_digit()))
    {
        return Some(([from.0, to.0, step.0], Notation::Unit(from.1)));
    }
    let [from, to, step] = texts.map(|text| text.parse().ok().map(Span::micros_f64));
    Some(([from?, to?, step?], Notation::Time))
}

fn split_unit(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok().filter(|number: &f64| number.is_finite())?, unit.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String> {
        Ok(parse_axes(&[format!("k={text}")])?[0].values.join(" | "))
    }

    #[test]
    fn spells_out_lists_and_ranges() {
        let cases = [
            ("1..3,10", "1 | 2 | 3 | 10"),
            ("10..24:5", "10 | 15 | 20"),
            ("5m..15m:5m", "5m | 10m | 15m"),
            ("30m..1h30m:30m", "30m | 1h | 1h30m"),
            ("0.1/h..0.3/h:0.1/h", "0.1/h | 0.2/h | 0.3/h"),
            ("0%/30d..10%/30d:5%/30d", "0%/30d | 5%/30d | 10%/30d"),
            (r#"uniform(1m, 2m), ["a", "b)"],"x,y""#, r#"uniform(1m, 2m) | ["a", "b)"] | "x,y""#),
            ("../a.json,2024/../it's.json", "../a.json | 2024/../it's.json"),
        ];
        for (text, expected) in cases {
            assert_eq!(values(text).unwrap(), expected);
        }
    }

    #[test]
    fn refuses_ranges_that_mean_nothing() {
        let cases = [
            ("5..1", "0 points"),
            ("1..5:0", "step of zero"),
            ("5m..30m", "needs a step"),
            ("1..5m:1", "one unit"),
            ("1,,2", "empty"),
            ("uniform(1m,2m", "pair up"),
            ("1..99999999999", "99999999999 points"),
        ];
        for (text, cause) in cases {
            assert!(values(text).unwrap_err().cause().contains(cause), "{text}");
        }
    }
}
