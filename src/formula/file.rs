//! A formula in a file of its own.

use std::path::Path;
use std::sync::Arc;

use super::Formula;
use crate::error::Result;
use crate::formats::Files;
use crate::formats::files::Extract;
use crate::limits;

pub(crate) fn read(files: &Files, path: &Path) -> Result<Arc<Formula>> {
    files.parsed(path, limits::SETTINGS_BYTES, |name, text| {
        let formula = Formula::parse(text).map_err(|error| error.locate(name, text))?;
        let code = without_comments(text);
        files.keep(path, Extract::new("formula", move |out| out.write_all(code.as_bytes())));
        Ok(Arc::new(formula))
    })
}

/// The text of a formula that parses. Every statement stays on its line.
pub(crate) fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(first) = text.chars().next() {
        let length = if text.starts_with("//") {
            code.truncate(code.trim_end_matches([' ', '\t']).len());
            text.find(['\r', '\n']).unwrap_or(text.len())
        } else if let Some(inside) = text.strip_prefix("/*") {
            let comment = inside.split_inclusive("*/").next().unwrap_or_default();
            code.push(' ');
            code.extend(comment.matches(['\r', '\n']));
            "/*".len() + comment.len()
        } else {
            // A string may hold what would start a comment.
            let string = text.strip_prefix('"').and_then(|rest| rest.split_inclusive('"').next());
            let length = first.len_utf8() + string.map_or(0, str::len);
            code.push_str(&text[..length]);
            length
        };
        text = &text[length..];
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_lines_and_strings_stay() {
        let text = "a = 1; // \"key\n/* x\ny */b = time(\"//\");/**/";
        assert_eq!(without_comments(text), "a = 1;\n \nb = time(\"//\"); ");
    }
}
