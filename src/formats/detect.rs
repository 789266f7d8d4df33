//! What kind of file a text is.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    History,
    Capacity,
    Prices,
    Lifetimes,
    AzurePool,
    Manifest,
    Formula,
    Unknown,
}

/// Tells by content alone. The file's own reader may still refuse it.
pub(crate) fn detect(_text: &str) -> Kind {
    Kind::Unknown
}
