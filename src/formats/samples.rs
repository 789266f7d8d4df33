//! Files of measured values, for `samples(FILE)`.

use std::path::Path;

use crate::error::{Error, Result};
use crate::units::Quantity;

/// At least one value, in the file's order.
pub(crate) fn read<T: Quantity>(_path: &Path) -> Result<Vec<T>> {
    Err(Error::new("not built yet"))
}
