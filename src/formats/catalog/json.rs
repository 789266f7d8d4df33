//! What the catalogs in JSON share: telling them apart, and replies that come in pages.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::listing::CatalogListing;
use crate::error::{Error, Place, Result, shortened};
use crate::formats::json::{body, cause_of};
use crate::note::Code;

/// A whole number, which a script may have saved as `3.0`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Whole(pub(super) u32);

impl TryFrom<f64> for Whole {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let whole = number as u32;
        (f64::from(whole) == number)
            .then_some(Self(whole))
            .ok_or_else(|| format!("{number:?} is not a count"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    InstanceTypes,
    SpotAdvisor,
    RetailPrices,
}

impl Form {
    /// By a key that only that form has.
    pub(super) fn of(text: &str) -> Option<Self> {
        let keys = [
            ("\"VCpuInfo\"", Self::InstanceTypes),
            ("\"spot_advisor\"", Self::SpotAdvisor),
            ("\"armSkuName\"", Self::RetailPrices),
        ];
        let is_json = body(text).is_some();
        keys.into_iter().find(|(key, _)| is_json && text.contains(key)).map(|(_, form)| form)
    }
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(rename = "InstanceTypes", alias = "Items", alias = "items")]
    records: Vec<T>,
    #[serde(rename = "NextToken", alias = "NextPageLink", alias = "nextPageLink")]
    next: Option<String>,
}

/// The records of a bare list, or of replies back to back.
pub(super) fn records<T: DeserializeOwned>(
    listing: &mut CatalogListing,
    name: &str,
    text: &str,
) -> Result<Vec<T>> {
    if body(text).is_some_and(|json| json.starts_with('[')) {
        return Ok(values::<Vec<T>>(name, text)?.into_iter().flatten().collect());
    }
    let pages = values::<Page<T>>(name, text)?;
    if pages.last().and_then(|page| page.next.as_ref()).is_some_and(|next| !next.is_empty()) {
        listing
            .warn(Code::PartialReply, "this is one page of a longer reply, so types are missing");
    }
    Ok(pages.into_iter().flat_map(|page| page.records).collect())
}

/// Broken JSON is of no known form, and its fault says more than that would.
pub(super) fn refuse_broken(name: &str, text: &str) -> Result<()> {
    body(text).map_or(Ok(()), |_| values::<IgnoredAny>(name, text).map(drop))
}

pub(super) fn values<T: DeserializeOwned>(name: &str, text: &str) -> Result<Vec<T>> {
    let json = body(text).unwrap_or(text);
    let lines_above = text[..json.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count();
    let values: serde_json::Result<Vec<T>> =
        serde_json::Deserializer::from_str(json).into_iter().collect();
    values.map_err(|error| {
        let cause = match error.is_eof() {
            true => "the file is cut off".to_owned(),
            false => format!("bad JSON: {}", shortened(&cause_of(&error), 200)),
        };
        Error::new(cause)
            .at(Place::line(name, lines_above + error.line()))
            .help("mend it there, or export it again")
    })
}
