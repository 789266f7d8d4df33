//! Values as TOML.
//! Text is always in double quotes, where an escape that is added for a terminal's sake reads back.

use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

pub(crate) fn string(text: &str) -> String {
    let builder = TomlStringBuilder::new(text);
    if text.contains('\n') { builder.as_ml_basic() } else { builder.as_basic() }.to_toml_value()
}

/// The items are TOML already.
pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// The values are TOML already.
pub(crate) fn inline_table<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let entry = |(key, value)| {
        let key = TomlKeyBuilder::new(key);
        format!("{} = {value}", key.as_unquoted().unwrap_or(key.as_basic()).to_toml_key())
    };
    match Vec::from_iter(entries.map(entry)).join(", ") {
        entries if entries.is_empty() => "{}".to_owned(),
        entries => format!("{{ {entries} }}"),
    }
}

/// `text` as comment lines, which nothing in it can break out of.
pub(crate) fn comment(bullet: &str, text: &str) -> String {
    const WIDTH: usize = 110;
    let [first, others] = [format!("# {bullet}"), format!("# {}", " ".repeat(bullet.len()))];
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(&first)
        .subsequent_indent(&others)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&crate::error::printable(text), options) + "\n"
}
