//! Sizes an Azure Batch pool by its pending tasks.

use super::lever::{Lever, Theme};
use crate::advise::baseline::Baseline;
use crate::advise::work::mean_slots;
use crate::platforms::Scaling;
use crate::platforms::azure_batch::formula::{follow_pending_tasks, pool_to_scale};
use crate::scenario::{Edit, Resolved};
use crate::units::counted;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct FollowPending {
    /// The cap, as a percentage of today's peak.
    pub(in crate::advise) percent: u32,
}

impl FollowPending {
    pub(in crate::advise) fn most_nodes(&self, now: &Resolved, today: &Baseline) -> u64 {
        let slots = pool_to_scale(now).map_or(1.0, |pool| pool.room().slots.as_f64());
        (today.peak_slots * f64::from(self.percent) / 100.0 / slots).ceil() as u64
    }
}

impl Lever for FollowPending {
    fn edits(&self, now: &Resolved, today: &Baseline) -> Option<Vec<Edit>> {
        let Scaling::Formula = today.system.platform.rules().scaling else { return None };
        let pool = pool_to_scale(now)?;
        let tasks = (pool.room().slots.as_f64() / mean_slots(now)).floor().max(1.0);
        Some(follow_pending_tasks(now, pool, tasks, self.most_nodes(now, today)))
    }

    fn order(&self, after: &Resolved, today: &Baseline) -> String {
        format!(
            "Size the pool by its pending tasks every 5 minutes, with an autoscale formula, up to {}",
            counted(self.most_nodes(after, today), "node")
        )
    }

    fn in_short(&self) -> &'static str {
        "start nodes only when work waits"
    }

    fn theme(&self) -> Theme {
        Theme::Scaling
    }
}
