//! `report.html`: one file that needs no network and runs no script.

mod page;

pub(crate) use page::{Page, command, figures, list, listing, table, text};
