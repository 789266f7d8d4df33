//! Finds the parts of JSON text without checking it again, which a parser would do at each level.

/// Each bracket outside strings: its offset, and the depth just after it. Any text will do.
pub(super) fn depths(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0_usize);
    std::iter::from_fn(move || {
        loop {
            match bytes.get(at)? {
                b'[' | b'{' => break depth += 1,
                b']' | b'}' => break depth = depth.saturating_sub(1),
                b'"' => at = string_end(bytes, at),
                _ => at += 1,
            }
        }
        at += 1;
        Some((at - 1, depth))
    })
}

/// The items of a valid list, or the keys and values of a valid object in turn.
pub(super) fn parts(container: &str) -> impl Iterator<Item = &str> {
    let mut rest = &container[1..container.len() - 1];
    std::iter::from_fn(move || {
        let is_gap = |byte: u8| byte <= b' ' || byte == b',' || byte == b':';
        rest = &rest[rest.bytes().position(|byte| !is_gap(byte))?..];
        let length = match rest.as_bytes()[0] {
            b'"' => string_end(rest.as_bytes(), 0),
            b'[' | b'{' => depths(rest).find(|(_, depth)| *depth == 0)?.0 + 1,
            _ => rest.bytes().position(is_gap).unwrap_or(rest.len()),
        };
        let part;
        (part, rest) = rest.split_at(length);
        Some(part)
    })
}

/// The offset just past the string that opens at `start`.
#[inline(always)]
fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found;
        if bytes[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_commas_and_quotes_within_strings_split_nothing() {
        let object = r#"{ "a]" : [1, {"b": "\"}"}] ,"é\\":-1.5e3, "":null}"#;
        let expected = [r#""a]""#, r#"[1, {"b": "\"}"}]"#, r#""é\\""#, "-1.5e3", r#""""#, "null"];
        assert_eq!(parts(object).collect::<Vec<_>>(), expected);
        assert_eq!(parts("[ \n]").count(), 0);
    }
}
