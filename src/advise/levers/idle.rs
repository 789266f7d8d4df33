//! How long a node stays when it has no work.

use super::lever::{Lever, Theme};
use crate::advise::baseline::Baseline;
use crate::platforms::knobs::Knobs;
use crate::scenario::{Edit, Resolved};
use crate::units::Span;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct IdleFor(Span);

impl IdleFor {
    pub(in crate::advise) fn all() -> Vec<Self> {
        [0, 2, 10].map(|minutes| Self(Span::from_secs(60 * minutes))).into()
    }
}

impl Lever for IdleFor {
    fn edits(&self, now: &Resolved, _: &Baseline) -> Option<Vec<Edit>> {
        let keys =
            now.autoscalers.iter().filter_map(|it| Some(it.key().at(Knobs::of(it).idle_key?)));
        Some(keys.map(|key| Edit::advise(key, self.0)).collect())
    }

    fn order(&self, _: &Resolved, _: &Baseline) -> String {
        if self.0.is_zero() {
            return "Remove a node as soon as it is idle".to_owned();
        }
        format!("Remove a node once it has been idle for {}", self.0)
    }

    fn in_short(&self) -> &'static str {
        "change how long idle nodes stay"
    }

    fn theme(&self) -> Theme {
        Theme::Scaling
    }

    fn is_tuning(&self) -> bool {
        true
    }
}
