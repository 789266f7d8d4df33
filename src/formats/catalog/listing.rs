//! What one file of a catalog says, before it is joined with the others.

use std::path::Path;
use std::sync::Arc;

use super::extract::{self, is_extract};
use super::{Quote, TypeShape, aws, azure, check_rows, json, table};
use crate::error::{Error, Place, Result};
use crate::formats::files::Extract;
use crate::formats::{FileKind, Files, prices};
use crate::limits;
use crate::note::{Code, Note};
use crate::units::counted;

#[derive(Debug, Default)]
pub(super) struct CatalogListing {
    pub(super) rows: Vec<(String, TypeShape, Option<Quote>)>,
    /// Rounded sizes. They yield to any other, and list no type.
    pub(super) rough_sizes: Vec<(String, TypeShape)>,
    /// What the reader left out, and why.
    pub(super) warnings: Vec<Note>,
}

impl CatalogListing {
    pub(super) fn read(files: &Files, path: &Path) -> Result<Arc<Self>> {
        let here = |error: Error| error.at(Place::whole(path.display()));
        if !files.exists(path) {
            let error = Error::new("there is no such file, nor such a built-in catalog");
            return Err(here(error.help("check the path, or write aws, azure or gcp")));
        }
        files.parsed(path, limits::CATALOG_BYTES, |name, text| {
            let mut listing = Self::default();
            match json::Form::of(text) {
                _ if is_extract(text) => extract::read(&mut listing, name, text),
                Some(json::Form::InstanceTypes) => {
                    aws::read_instance_types(&mut listing, name, text)
                }
                Some(json::Form::SpotAdvisor) => aws::read_advisor(&mut listing, name, text),
                Some(json::Form::RetailPrices) => {
                    azure::read_retail_prices(&mut listing, name, text)
                }
                None if files.kind(path) == Ok(FileKind::Prices) => {
                    aws::add_price_history(&mut listing, &*prices::read(files, path)?)
                }
                None => json::refuse_broken(name, text)
                    .and_then(|()| table::read(&mut listing, name, text)),
            }
            .map_err(here)?;
            if listing.rows.is_empty() {
                let error = Error::new("this catalog has no instance type for Linux");
                return Err(here(error.help("check the export's filters")));
            }
            let listing = Arc::new(listing);
            let kept = listing.clone();
            // The extract of a price history is better, as it serves as a catalog too.
            let extract = Extract::new("json", move |out| extract::write(&kept, out));
            files.keep(path, extract.ranked(1, String::new()));
            Ok(listing)
        })
    }

    pub(super) fn add(&mut self, name: &str, shape: TypeShape, quote: Option<Quote>) -> Result<()> {
        self.rows.push((name.to_owned(), shape, quote));
        check_rows(self.rows.len())
    }

    pub(super) fn warn(&mut self, code: Code, details: &str) {
        self.warnings.push(Note::new(code, details));
    }

    pub(super) fn count_left_out(&mut self, rows: usize, reason: &str) {
        if rows > 0 {
            self.warn(
                Code::RecordsLeftOut,
                &format!("left out {}: {reason}", counted(rows, "row")),
            );
        }
    }
}
