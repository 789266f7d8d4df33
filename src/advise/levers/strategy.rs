//! How a provisioner picks among the offerings that hold a node's work.

use super::lever::{Lever, Theme};
use crate::advise::baseline::Baseline;
use crate::platforms::knobs::Knobs;
use crate::scenario::spec::Autoscaler;
use crate::scenario::{Edit, Resolved};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::advise) struct Allocate(&'static str);

impl Allocate {
    pub(in crate::advise) fn all(now: &Resolved) -> Vec<Self> {
        let names = provisioners(now).next().map_or(&[][..], |first| allowed(now, first));
        names.iter().copied().map(Self).collect()
    }
}

fn provisioners(now: &Resolved) -> impl Iterator<Item = &Autoscaler> {
    now.autoscalers.iter().filter(|scaler| scaler.rule.provisioner().is_some())
}

fn allowed(now: &Resolved, scaler: &Autoscaler) -> &'static [&'static str] {
    let [on_demand, on_spot] = Knobs::of(scaler).strategies;
    if now.has_spot() { on_spot } else { on_demand }
}

impl Lever for Allocate {
    fn edits(&self, now: &Resolved, _: &Baseline) -> Option<Vec<Edit>> {
        let edit = |scaler: &Autoscaler| {
            let is_allowed = allowed(now, scaler).contains(&self.0);
            is_allowed.then(|| Edit::advise(scaler.key().at("strategy"), self.0))
        };
        provisioners(now).map(edit).collect()
    }

    fn order(&self, _: &Resolved, _: &Baseline) -> String {
        match self.0 {
            "price_capacity" => "Allocate by price and capacity".to_owned(),
            name => format!("Allocate by {}", name.replace('_', " ")),
        }
    }

    fn in_short(&self) -> &'static str {
        "change the allocation strategy"
    }

    fn theme(&self) -> Theme {
        Theme::Types
    }

    fn is_tuning(&self) -> bool {
        true
    }
}
