//! What tasks request.

use super::lever::{Lever, Theme};
use super::retries;
use crate::advise::baseline::Baseline;
use crate::note::{Code, Note};
use crate::platforms::aws_batch::usual_environment::MIN_MEMORY;
use crate::scenario::spec::Workload;
use crate::scenario::{Edit, Resolved};
use crate::units::joined;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct Requests {
    memory: Option<&'static str>,
    slots: Option<&'static str>,
    headroom: u32,
}

impl Requests {
    pub(in crate::advise) const USUAL: Self =
        Self { memory: Some("max"), slots: Some("max"), headroom: 20 };

    /// Each of memory and slots a step tighter and a step looser.
    pub(in crate::advise) fn near(chosen: Option<&Self>) -> Vec<Self> {
        let Some(own) = chosen else {
            return vec![Self { slots: None, ..Self::USUAL }, Self::USUAL];
        };
        let by_slots =
            [None, Some("max"), Some("p95"), Some("p50")].map(|slots| Self { slots, ..*own });
        let by_memory = [None, Some("max"), Some("p95")].map(|memory| Self { memory, ..*own });
        by_slots.into_iter().chain(by_memory).collect()
    }

    pub(in crate::advise) fn at_each_headroom(&self) -> Vec<Self> {
        [10, 20].map(|headroom| Self { headroom, ..*self }).into()
    }

    fn is_tight(&self) -> bool {
        self.memory.is_some_and(|percentile| percentile != "max")
    }
}

/// Whether its history records both what tasks asked for and what they used.
fn is_sizable(today: &Resolved, workload: &Workload) -> bool {
    let is_recorded = workload.rows().iter().any(|row| {
        (row.memory.is_some() && row.memory_used.is_some())
            || (row.slots.is_some() && row.slots_used.is_some())
    });
    is_recorded && !workload.is_on_runners() && !today.is_given(&workload.key().at("rightsize"))
}

impl Lever for Requests {
    fn edits(&self, now: &Resolved, today: &Baseline) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        for workload in today.set_up.workloads.iter().filter(|it| is_sizable(&today.set_up, it)) {
            let table = workload.key();
            for (name, percentile) in [("memory", self.memory), ("slots", self.slots)] {
                let Some(percentile) = percentile else { continue };
                edits.push(Edit::advise(table.at("rightsize").at(name), percentile));
                edits.push(Edit::advise(
                    table.at("rightsize.headroom"),
                    format!("{}%", self.headroom),
                ));
            }
            edits.extend(
                self.memory.map(|_| Edit::advise(table.at("rightsize.min_memory"), MIN_MEMORY)),
            );
            // Below the largest use, some tasks are killed and must run again with more.
            if self.is_tight() {
                edits.extend(retries::at_least(now, workload, 5));
                edits.push(Edit::advise(table.at("failure.grow_memory"), 2));
            }
        }
        Some(edits)
    }

    fn order(&self, _: &Resolved, _: &Baseline) -> String {
        let used = |percentile: &str, what: &str| match percentile {
            "max" => format!("largest {what} use"),
            "p50" => format!("median {what} use"),
            _ => format!("{percentile} {what} use"),
        };
        let uses = [self.memory.map(|it| used(it, "memory")), self.slots.map(|it| used(it, "CPU"))];
        let uses: Vec<String> = uses.into_iter().flatten().collect();
        let again = if self.is_tight() {
            "; retry a task that is killed with twice the memory"
        } else {
            ""
        };
        let floor = self.memory.map_or(String::new(), |_| format!(", and at least {MIN_MEMORY}"));
        format!("Request each stage's {}, plus {}%{floor}{again}", joined(&uses), self.headroom)
    }

    fn in_short(&self) -> &'static str {
        "request what tasks really use"
    }

    fn theme(&self) -> Theme {
        Theme::Requests
    }

    fn caveat(&self, _: &Baseline) -> Option<Note> {
        const SAME_USE: &str = "Assumes that other inputs use no more than the recorded ones, and that storage keeps up";
        Some(Note::new(Code::UsageAssumed, SAME_USE))
    }
}
