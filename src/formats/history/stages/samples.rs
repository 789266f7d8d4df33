//! Which stages hand their samples on to which.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{ROUNDING, Timed};
use crate::formats::Outcome;
use crate::units::Span;

/// A stage's parents are sought among the stages that took its sample just before it, up to this
/// many.
const LOOK_BACK: usize = 64;

/// The rows of one stage that worked on one sample.
struct Visit {
    stage: usize,
    /// Places in the order of submission; never empty.
    rows: Vec<usize>,
    end: Span,
}

pub(super) struct SampleTags<'w> {
    rows: &'w [Timed<'w>],
    /// For each sample, in order of first submission.
    visits: Vec<Vec<Visit>>,
    /// For each stage, its samples, each with the place of its visit.
    by_stage: Vec<Vec<(usize, usize)>>,
}

impl<'w> SampleTags<'w> {
    pub(super) fn new(rows: &'w [Timed<'w>], stage_of: &[usize], stages: usize) -> Self {
        let mut samples: IndexMap<&str, Vec<Visit>> = IndexMap::new();
        let mut places = FxHashMap::default();
        let mut by_stage = vec![Vec::new(); stages];
        for (place, (it, &stage)) in rows.iter().zip(stage_of).enumerate() {
            let Some(name) = it.row.sample.as_deref() else { continue };
            let entry = samples.entry(name);
            let sample = entry.index();
            let visits = entry.or_default();
            let visit = *places.entry((sample, stage)).or_insert_with(|| {
                by_stage[stage].push((sample, visits.len()));
                visits.push(Visit { stage, rows: Vec::new(), end: Span::ZERO });
                visits.len() - 1
            });
            visits[visit].rows.push(place);
            visits[visit].end = visits[visit].end.max(it.end);
        }
        Self { rows, visits: samples.into_values().collect(), by_stage }
    }

    /// For each row of `stage` that has a sample, up to `most` rows of its parent stages with that
    /// sample, and the failed attempt that it repeats.
    pub(super) fn needs(&self, stage: usize, most: usize) -> Vec<(usize, Vec<usize>)> {
        let is_parent = self.parents(stage);
        let mut found = Vec::new();
        for &(sample, visit) in &self.by_stage[stage] {
            let own = &self.visits[sample][visit].rows;
            let parents =
                self.earlier(sample, visit).iter().filter(|earlier| is_parent[&earlier.stage]);
            let needs =
                parents.flat_map(|parent| parent.rows.iter().copied().filter(|row| *row < own[0]));
            let needs = last_to_end(self.rows, needs.collect(), most);
            let previous = std::iter::once(None).chain(own.iter().copied().map(Some));
            for (&row, previous) in own.iter().zip(previous) {
                let failed = previous.filter(|previous| {
                    let previous = self.rows[*previous];
                    previous.row.outcome == Outcome::Failed
                        && previous.end <= self.rows[row].submit + ROUNDING
                });
                found.push((row, needs.iter().copied().chain(failed).collect()));
            }
        }
        found
    }

    fn earlier(&self, sample: usize, visit: usize) -> &[Visit] {
        &self.visits[sample][visit.saturating_sub(LOOK_BACK)..visit]
    }

    /// For each stage that came earlier to one of its samples, whether it had always ended by then.
    fn parents(&self, stage: usize) -> FxHashMap<usize, bool> {
        let mut is_parent = FxHashMap::default();
        for &(sample, visit) in &self.by_stage[stage] {
            let submit = self.rows[self.visits[sample][visit].rows[0]].submit;
            for earlier in self.earlier(sample, visit) {
                *is_parent.entry(earlier.stage).or_insert(true) &= earlier.end <= submit + ROUNDING;
            }
            for later in self.visits[sample][visit + 1..].iter().take(LOOK_BACK) {
                is_parent.insert(later.stage, false);
            }
        }
        is_parent
    }
}

/// Of the rows at `places`, the `most` that ended last.
pub(super) fn last_to_end(rows: &[Timed], mut places: Vec<usize>, most: usize) -> Vec<usize> {
    if places.len() > most {
        places.select_nth_unstable_by_key(most, |place| {
            std::cmp::Reverse((rows[*place].end, *place))
        });
        places.truncate(most);
    }
    places
}
