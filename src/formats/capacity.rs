//! Capacity traces: how many nodes could be had, over time.

use std::path::Path;

use super::CapacityTrace;
use crate::error::{Error, Result};

pub(crate) fn read(_path: &Path) -> Result<CapacityTrace> {
    Err(Error::new("not built yet"))
}

pub(crate) fn parse(_name: &str, _text: &str) -> Result<CapacityTrace> {
    Err(Error::new("not built yet"))
}
