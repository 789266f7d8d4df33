//! What a user asks, besides their files.

#[derive(Clone)]
pub(crate) struct Question {
    /// Names or files, joined by type.
    pub(crate) catalog: Vec<String>,
    pub(crate) region: Option<String>,
    /// Conditions to meet besides the scenario's own.
    pub(crate) required: Vec<String>,
    /// Variants under which they must hold too.
    pub(crate) stresses: Vec<String>,
    /// For the figures that are reported.
    pub(crate) replications: Option<u32>,
    /// The command that asks it, quoted for a shell.
    pub(crate) command: String,
}
