//! The runners of a fleet that are up before any job asks for one.

use super::count::counts_near;
use super::lever::{Lever, Theme};
use crate::advise::baseline::Baseline;
use crate::error::quoted;
use crate::scenario::spec::FleetSpec;
use crate::scenario::{Edit, KeyPath, Resolved, Tree};
use crate::units::counted;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct KeepWarm {
    fleet: KeyPath,
    count: u32,
    /// None is all week.
    hours: Option<String>,
}

impl KeepWarm {
    fn new(fleet: &FleetSpec, count: u32, hours: Option<&String>) -> Self {
        Self { fleet: fleet.key(), count, hours: hours.filter(|_| count > 0).cloned() }
    }

    /// Other counts in the same hours, and the same count in other hours.
    pub(in crate::advise) fn near(
        fleet: &FleetSpec,
        now: &Resolved,
        today: &Baseline,
    ) -> Vec<Self> {
        let count = fleet.min.values().max().unwrap_or(0);
        let is_scheduled = |hours: &&String| now.is_given(&fleet.key().at("min").named(hours));
        let hours = today.busy_hours.iter().find(|hours| count == 0 || is_scheduled(hours));
        let by_count = counts_near(count).into_iter().map(|count| Self::new(fleet, count, hours));
        let all_hours = today.busy_hours.iter().map(Some).chain([None]);
        by_count.chain(all_hours.map(|hours| Self::new(fleet, count, hours))).collect()
    }

    /// A `share` of its most runners, in the hours when nearly all jobs come.
    pub(in crate::advise) fn share_of(fleet: &FleetSpec, share: f64, today: &Baseline) -> Self {
        Self::new(fleet, (share * f64::from(fleet.max)).ceil() as u32, today.busy_hours.last())
    }
}

impl Lever for KeepWarm {
    fn edits(&self, now: &Resolved, _: &Baseline) -> Option<Vec<Edit>> {
        let fleet = now.runners.iter().find(|it| it.key() == self.fleet && self.count <= it.max)?;
        let key = self.fleet.at("min");
        if self.count == 0 && fleet.arc().is_none() && !now.is_given(&key) {
            return None;
        }
        let value = match &self.hours {
            Some(hours) => {
                Tree::map([(hours.as_str(), self.count.into()), ("otherwise", 0.into())])
            }
            None => self.count.into(),
        };
        Some(vec![Edit::advise(key, value)])
    }

    fn order(&self, _: &Resolved, _: &Baseline) -> String {
        let fleet = quoted(self.fleet.name());
        if self.count == 0 {
            return format!("Keep no runner of {fleet} warm");
        }
        let when =
            self.hours.as_ref().map_or("at all hours".to_owned(), |hours| format!("{hours} UTC"));
        format!("Keep {} of {fleet} warm, {when}", counted(self.count, "runner"))
    }

    fn in_short(&self) -> &'static str {
        if self.count == 0 { "keep fewer runners warm" } else { "set the warm runners" }
    }

    fn theme(&self) -> Theme {
        Theme::WarmRunners
    }

    fn subject(&self) -> Option<&KeyPath> {
        Some(&self.fleet)
    }
}
