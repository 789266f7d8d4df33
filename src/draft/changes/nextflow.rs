//! A Nextflow configuration, given on top of everything else.

use indexmap::IndexSet;

use super::rework::Rework;
use crate::error::{Error, Place, Result, did_you_mean, quoted};
use crate::formats::nextflow_config::{NextflowConfig, ProcessDirectives};
use crate::platforms::{System, nextflow};

pub(super) fn carry(
    rework: &mut Rework,
    file: &str,
    config: &NextflowConfig,
    system: System,
) -> Result<()> {
    let processes =
        IndexSet::<&str>::from_iter(rework.now.rows().filter_map(|row| row.stage.as_deref()));
    for selector in &config.selectors {
        let alone =
            NextflowConfig { selectors: vec![selector.clone()], ..NextflowConfig::default() };
        let sets_by_name =
            selector.1 != ProcessDirectives::default() && alone.label_selectors().next().is_none();
        if sets_by_name
            && processes
                .iter()
                .all(|name| alone.directives_for(name) == ProcessDirectives::default())
        {
            let pattern = selector.0.pattern();
            let cause = format!("`withName` {} matches no process of the history", quoted(pattern));
            return Err(Error::new(cause)
                .at(Place::whole(file))
                .help(did_you_mean(pattern, &processes)));
        }
    }
    let (edits, notes) = nextflow::settings::edits(config, &rework.now, system)?;
    rework.notes.extend(notes);
    rework.edit(&edits)
}
