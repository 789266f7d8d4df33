//! Fills one node before the next, so that the others can empty and be removed.

use super::lever::{Lever, Theme};
use crate::advise::baseline::Baseline;
use crate::platforms::Platform;
use crate::scenario::spec::Placement;
use crate::scenario::{Edit, KeyPath, Resolved};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct Pack;

/// Why a team could not do it; none if it could.
pub(in crate::advise) fn obstacle(now: &Resolved, today: &Baseline) -> Option<&'static str> {
    if now.scheduler.placement == Placement::Pack {
        return Some("they are packed already");
    }
    if now.autoscalers.is_empty() {
        return Some("every node stays up, so an empty one saves nothing");
    }
    match today.system.platform {
        Platform::AzureBatch => None,
        Platform::Slurm | Platform::Other if !now.has_provisioner() => None,
        Platform::AwsBatch | Platform::GoogleBatch => Some("the service places them itself"),
        Platform::Kubernetes | Platform::Slurm | Platform::Other => {
            Some("it takes a scheduler's profile, which managed Kubernetes seldom allows")
        }
    }
}

impl Lever for Pack {
    fn edits(&self, now: &Resolved, today: &Baseline) -> Option<Vec<Edit>> {
        obstacle(now, today)
            .is_none()
            .then(|| vec![Edit::advise(KeyPath::new("scheduler.placement"), "pack")])
    }

    fn order(&self, _: &Resolved, _: &Baseline) -> String {
        "Fill one node before the next".to_owned()
    }

    fn in_short(&self) -> &'static str {
        "pack tasks onto fewer nodes"
    }

    fn theme(&self) -> Theme {
        Theme::Scaling
    }

    fn is_tuning(&self) -> bool {
        true
    }
}
