//! Scenario files and `--set`.
//! Inputs that could name a file outside the working folder are not resolved.

use std::sync::LazyLock;

use toml::Value;

use crate::error::Result;
use crate::formats::Files;
use crate::scenario::{Source, examples};

pub(crate) fn file(bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    let source = Source::from_text("input.toml", &text)?;
    if !text.parse().is_ok_and(|table| stays_inside(&Value::Table(table))) {
        return Ok(());
    }
    match source.variants().get(bytes.len() % 4) {
        Some(variant) => resolve(&source.with_variant(variant)?),
        None => resolve(&source),
    }
}

/// The first byte picks an example, and each line after it is `KEY=VALUE`.
pub(crate) fn overrides(bytes: &[u8]) -> Result<()> {
    static EXAMPLES: LazyLock<Vec<Source>> = LazyLock::new(|| {
        examples::ALL
            .iter()
            .map(|example| Source::open(&Files::default(), example.name).unwrap())
            .collect()
    });
    let Some((pick, rest)) = bytes.split_first() else { return Ok(()) };
    let text = String::from_utf8_lossy(rest);
    let starts_no_path =
        |at: usize| text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '%');
    if text.contains("..")
        || text.contains('\\')
        || !text.match_indices('/').all(|(at, _)| starts_no_path(at))
    {
        return Ok(());
    }
    let mut source = EXAMPLES[usize::from(*pick) % EXAMPLES.len()].clone();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        source = source.with_setting("--set", key, value)?;
    }
    resolve(&source)
}

fn stays_inside(value: &Value) -> bool {
    match value {
        Value::Table(table) => table.values().all(stays_inside),
        Value::Array(items) => items.iter().all(stays_inside),
        Value::String(text) => {
            let is_padding = |c: char| c.is_whitespace() || matches!(c, '"' | '\'');
            !text.contains("..")
                && !text.split('(').any(|part| part.trim_start_matches(is_padding).starts_with('/'))
        }
        _ => true,
    }
}

/// What resolves must print as a scenario that prints the same.
fn resolve(source: &Source) -> Result<()> {
    let print = |source: &Source| source.to_toml(&|path| path.display().to_string());
    source.resolve()?.metrics();
    let printed = print(source).expect("it resolved");
    let again = Source::from_text("input.toml", &printed).and_then(|source| print(&source));
    assert_eq!(again, Ok(printed));
    Ok(())
}
