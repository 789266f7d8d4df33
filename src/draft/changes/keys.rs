//! Changes that are keys of a scenario, as in `nodes.toml`.

use super::rework::Rework;
use crate::error::{Error, Place, Result, did_you_mean, quoted};
use crate::scenario::{KeyPath, Resolved};

/// Each section of named tables, with the keys of which a whole table has one.
const SECTIONS: [(&str, &[&str]); 4] = [
    ("pools", &["catalog", "slots", "price"]),
    ("autoscalers", &["kind"]),
    ("runners", &["controller"]),
    ("workloads", &["duration", "trace", "runs", "stages"]),
];

/// They merge as `--set` does, all at once.
pub(super) fn merge(rework: &mut Rework, files: &[(String, toml::Table)]) -> Result<()> {
    let mut source = rework.now.source().clone();
    for (file, keys) in files {
        for (key, value) in keys {
            check_names(&rework.now, key, value).map_err(|error| error.at(Place::whole(file)))?;
            source = source.with_setting(&format!("{file}:"), key, &value.to_string())?;
        }
    }
    let edits = rework.now.source().edits_towards(&source);
    rework.edit(&edits)
}

/// A misspelt name would add a table, and leave the intended one as it was.
fn check_names(now: &Resolved, section: &str, tables: &toml::Value) -> Result<()> {
    let Some((_, of_whole)) = SECTIONS.iter().find(|(name, _)| *name == section) else {
        return Ok(());
    };
    let known = now.source().keys_of(&KeyPath::new(section));
    for (name, table) in tables.as_table().into_iter().flatten() {
        let key = KeyPath::new(section).named(name);
        // Another file of the change may have removed it already.
        let is_removal = table.is_str() && section == "autoscalers";
        if !known.contains(&key)
            && !is_removal
            && !of_whole.iter().any(|key| table.get(key).is_some())
        {
            let nearest = did_you_mean(name, known.iter().map(KeyPath::name));
            let error = Error::new(format!(
                "today's set-up has no table {} to patch",
                quoted(&key.to_string())
            ));
            return Err(error.help(format!("{nearest}\nto add one, give it whole")));
        }
    }
    Ok(())
}
