//! A Nextflow configuration, given on top of everything else.

use super::incoming::{GivenConfig, Mode};
use super::rework::Rework;
use crate::error::{Error, Place, Result};
use crate::note::Code;
use crate::platforms::apply::{OwnSettings, node_selectors};
use crate::platforms::{System, nextflow};

/// A whole configuration may name processes that did not run. In a patch, that is a mistake.
pub(super) fn carry(
    rework: &mut Rework,
    given: &GivenConfig,
    system: System,
    own: &OwnSettings,
) -> Result<()> {
    let config = node_selectors::by_table(given.config.clone(), own);
    let (edits, notes) = nextflow::settings::edits(&config, &rework.now, system)?;
    let unmatched = notes.iter().find(|note| note.code == Code::ProcessUnmatched);
    if let Some(note) = unmatched.filter(|_| given.mode == Mode::Merge) {
        let error = Error::new(note.to_string()).at(Place::whole(&given.file));
        return Err(error.help("mend or remove it; or give the file to --change, which only warns"));
    }
    rework.notes.extend(notes);
    rework.edit(&edits)
}
