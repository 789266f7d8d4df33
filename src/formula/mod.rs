//! Azure Batch's autoscale language: parse and evaluate.

/// A formula that parsed.
#[derive(Debug)]
pub(crate) struct Formula;
