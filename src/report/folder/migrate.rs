//! The parts of a sweep that release 0.1.0 wrote, as this release would have written them.

use indexmap::IndexMap;

use crate::scenario::with_named_routes;
use crate::study::Design;

/// Gives the routes of loss their names. Where a figure was stored under both, one stays.
pub(super) fn design(design: &mut Design) {
    design.rename_metrics(with_named_routes);
}

/// For each column of the `wanted` header, its place in a part's `stored` one.
/// The first release had no column `deterministic`.
pub(super) fn places(stored: &csv::StringRecord, wanted: &[String]) -> Vec<Option<usize>> {
    // A varied key may have the name of a later column, so the columns that agree keep their places.
    let same = stored.iter().zip(wanted).take_while(|(stored, wanted)| stored == wanted).count();
    let others: IndexMap<String, usize> =
        stored.iter().map(with_named_routes).zip(0..).skip(same).collect();
    (0..same).map(Some).chain(wanted[same..].iter().map(|name| others.get(name).copied())).collect()
}
