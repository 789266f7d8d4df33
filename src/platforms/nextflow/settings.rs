//! What a configuration means for a scenario that replays a trace.

use crate::error::Result;
use crate::formats::nextflow_config::NextflowConfig;
use crate::note::{Code, Note};
use crate::platforms::System;
use crate::scenario::{Edit, Resolved};

/// As if `config` were given with `-c` on top of what `now` describes.
pub(crate) fn edits(
    config: &NextflowConfig,
    _now: &Resolved,
    _system: System,
) -> Result<(Vec<Edit>, Vec<Note>)> {
    let unread = config.unread.iter().map(|it| Note::new(Code::ConfigUnread, it.to_string()));
    Ok((Vec::new(), unread.collect()))
}
