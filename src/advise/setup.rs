//! A set-up: today's, with some changes.

use super::baseline::Baseline;
use super::change::Change;
use super::document::Document;

/// Each of its changes alters the scenario, and no two are values of one choice.
#[derive(Clone, Debug)]
pub(super) struct SetUp {
    changes: Vec<Change>,
    document: Document,
}

impl SetUp {
    /// Leaves out the changes that do not apply, or that alter nothing.
    pub(super) fn new(today: &Baseline, changes: impl IntoIterator<Item = Change>) -> Self {
        let mut wanted: Vec<Change> = changes.into_iter().collect();
        wanted.sort();
        let mut setup = Self { changes: Vec::new(), document: today.document.clone() };
        for change in wanted {
            let mut changed = setup.document.clone();
            if change.apply(&mut changed, today).is_some() && changed != setup.document {
                setup.changes.push(change);
                setup.document = changed;
            }
        }
        setup
    }

    pub(super) fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub(super) fn document(&self) -> &Document {
        &self.document
    }

    /// With `change` in the place of its rival.
    pub(super) fn with(&self, today: &Baseline, change: Change) -> Self {
        let others: Vec<Change> =
            self.changes.iter().filter(|own| !own.rivals(&change)).cloned().collect();
        Self::new(today, others.into_iter().chain([change]))
    }

    /// Without `change`, and without those that need it.
    pub(super) fn without(&self, today: &Baseline, change: &Change) -> Self {
        Self::new(today, self.changes.iter().filter(|own| *own != change).cloned())
    }

    /// Whether a real pool could be set up so. A formula's dedicated nodes, say, cannot be spot.
    pub(super) fn is_possible(&self) -> bool {
        let dedicated = |table: &String| self.document.text(&format!("{table}.dedicated"));
        let spot = |document: &Document| document.spot_pools();
        let tables = self.document.paths("autoscalers");
        !self.changes.contains(&Change::Spot)
            || tables
                .iter()
                .filter_map(dedicated)
                .all(|pool| !spot(&self.document).iter().any(|it| it == pool))
    }
}
