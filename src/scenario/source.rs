//! A scenario file with the overrides made so far.

use std::path::{Path, PathBuf};

use super::Scenario;
use crate::error::{Error, Result};

/// A scenario before it is checked. Clones are cheap, and share the data files that any of them has read.
///
/// Variants apply before settings, in whatever order they are added.
#[derive(Clone, Debug)]
pub(crate) struct Source;

impl Source {
    /// Reads a file, or else the example of that name.
    pub(crate) fn open(_file_or_example: &str) -> Result<Self> {
        Err(Error::new("scenarios do not load yet"))
    }

    /// Reads `text` as if it were the file `name`, whose folder its paths start from.
    pub(crate) fn from_text(name: &str, _text: &str) -> Result<Self> {
        Self::open(name)
    }

    /// The names of the variants, in the file's order.
    pub(crate) fn variants(&self) -> Vec<String> {
        Vec::new()
    }

    pub(crate) fn variant_description(&self, _name: &str) -> Option<&str> {
        None
    }

    /// `base` changes nothing.
    pub(crate) fn with_variant(&self, _name: &str) -> Result<Self> {
        Ok(Self)
    }

    /// Sets the dotted `key`. `flag`, such as `--set`, is for messages.
    pub(crate) fn with_setting(&self, _flag: &str, _key: &str, _value: &str) -> Result<Self> {
        Ok(Self)
    }

    pub(crate) fn resolve(&self) -> Result<Scenario> {
        Err(Error::new("scenarios do not load yet"))
    }

    /// The files that this point reads, each once, as `relocate` is given them.
    pub(crate) fn data_files(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// This point with every default and no variants. `relocate` says how to write the path of each data file.
    pub(crate) fn to_toml(&self, _relocate: &dyn Fn(&Path) -> String) -> Result<String> {
        Ok(String::new())
    }

    /// As `to_toml`, followed by these variants, each rewritten to give the point that it gives here.
    pub(crate) fn to_toml_with_variants(
        &self,
        _variants: &[String],
        relocate: &dyn Fn(&Path) -> String,
    ) -> Result<String> {
        self.to_toml(relocate)
    }
}
