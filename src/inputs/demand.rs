//! How large a pool a job history needs.

use crate::formats::Row;
use crate::formats::history::Import;
use crate::formats::history::observed::{self, Hosts};
use crate::units::{Bytes, Slots, Span};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    /// The most slots in use at once; at least `widest`.
    pub(crate) peak_slots: u32,
    /// Whether most tasks have a recorded start. The others count as if they had not waited.
    pub(crate) is_recorded: bool,
    /// The most slots that one task took.
    pub(crate) widest: u32,
    /// The most slots that one node was seen to fill; at least `widest`.
    pub(crate) node_slots: u32,
    pub(crate) longest: Span,
    /// The most memory that one task asked for.
    pub(crate) largest_memory: Bytes,
    pub(crate) hosts: Option<Hosts>,
}

impl Demand {
    pub(crate) fn of(import: &Import) -> Self {
        let rows = &import.history.rows;
        let widest = rows.iter().map(slots).max().unwrap_or(1);
        let is_recorded = 2 * rows.iter().filter(|row| row.start.is_some()).count() > rows.len();
        let starts = rows
            .iter()
            .zip(earliest_starts(rows))
            .map(|(row, earliest)| (row.start.unwrap_or(earliest), row));
        let hosts = Hosts::of(rows);
        Self {
            peak_slots: observed::peak(&starts.collect::<Vec<_>>()).slots.rounded_up(),
            is_recorded,
            widest,
            node_slots: hosts.map_or(widest, |hosts| hosts.size.slots.rounded_up().max(widest)),
            hosts,
            largest_memory: rows.iter().filter_map(|row| row.memory).max().unwrap_or_default(),
            longest: rows.iter().map(|row| row.run).max().unwrap_or_default(),
        }
    }
}

fn slots(row: &Row) -> u32 {
    row.slots.map_or(1, Slots::rounded_up)
}

/// When each row would start with slots to spare.
fn earliest_starts(rows: &[Row]) -> Vec<Span> {
    let mut starts: Vec<Option<Span>> = vec![None; rows.len()];
    // A stack, not recursion: a chain of needs may be a million long.
    let mut pending: Vec<usize> = (0..rows.len()).rev().collect();
    while let Some(&index) = pending.last() {
        let row = &rows[index];
        let before = pending.len();
        let needs = row.needs.iter().map(|need| *need as usize);
        pending.extend(needs.clone().filter(|need| starts[*need].is_none()));
        if pending.len() == before {
            let ready = needs
                .filter_map(|need| {
                    Some(starts[need]? + rows[need].staging + rows[need].run + row.delay)
                })
                .max();
            starts[index] = Some(ready.or(row.submit).unwrap_or(row.delay).min(Span::FOREVER));
            pending.pop();
        }
    }
    starts.into_iter().flatten().collect()
}
