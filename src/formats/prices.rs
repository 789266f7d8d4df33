//! Price histories.

use std::path::Path;

use super::PriceSeries;
use crate::error::{Error, Result};

/// The prices of one instance type in one zone. A name that the file does not give is empty.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Series {
    pub(crate) zone: String,
    pub(crate) instance_type: String,
    pub(crate) product: String,
    pub(crate) prices: PriceSeries,
}

/// Every series of a file, in order of their names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PriceHistory {
    pub(crate) series: Vec<Series>,
    /// The file is one page of a longer reply.
    pub(crate) is_partial: bool,
}

/// The one series that matches.
pub(crate) fn read(
    _path: &Path,
    _zone: Option<&str>,
    _instance_type: Option<&str>,
    _product: Option<&str>,
) -> Result<PriceSeries> {
    Err(Error::new("not built yet"))
}

pub(crate) fn parse(_name: &str, _text: &str) -> Result<PriceHistory> {
    Err(Error::new("not built yet"))
}
