//! What controllers see and do.
//! Each reads a `View`, which may be late or wrong, and returns `Command`s.

mod command;
mod context;
mod packing;
mod provisioners;
mod reasons;
mod runners;
mod scalers;
mod snapshots;
mod view;
mod watchers;

pub(crate) use command::{Command, Grounds, Order};
pub(crate) use context::{Calls, ControllerContext, EndedWait, MonitorTally};
pub(crate) use reasons::{Reasons, Restraint, Retention};
pub(crate) use view::{
    Job, ListingView, NodeView, Notice, PodView, PoolView, Subject, View, WorkflowRun,
};

use crate::engine::Key;
use crate::model::Load;
use crate::scenario::Scenario;
use crate::units::Instant;

pub(crate) trait Controller<'s> {
    /// When it next wants to look. It moves on with each look, and may come forward with a notice.
    fn next_look(&self) -> Instant;

    /// The orders are carried out at once, before any other controller looks.
    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order>;

    /// What it is to be told of.
    fn subjects(&self) -> Vec<Subject> {
        Vec::new()
    }

    /// Tells it of something that has just happened to one of those, as a watch or a webhook would.
    fn notice(&mut self, _now: Instant, _notice: Notice) {}

    /// The run has ended.
    fn close(&self, _view: &dyn View<'s>, _context: &mut ControllerContext) {}

    /// Whether a run with no horizon must go on for its sake, though all work has ended.
    fn is_waiting(&self) -> bool {
        false
    }
}

/// A scenario's controllers, each with its table's name, in the order in which they look.
/// `view` is the world before time 0.
pub(crate) fn controllers<'s>(
    scenario: &'s Scenario,
    view: &dyn View<'s>,
    key: Key,
) -> Vec<(String, Box<dyn Controller<'s> + 's>)> {
    let mut all: Vec<(String, Box<dyn Controller<'s> + 's>)> = Vec::new();
    for (index, pool) in scenario.pools.iter().enumerate() {
        if let Some(spec) = pool.health {
            all.push((
                format!("pools.{}.health", pool.name),
                Box::new(watchers::HealthCheck::new(index, spec)),
            ));
        }
    }
    for (index, spec) in scenario.runners.iter().enumerate() {
        let key = key.table("runners", &spec.name).named("controller");
        all.push((format!("runners.{}", spec.name), runners::new(scenario, index, key)));
    }
    for (index, spec) in scenario.autoscalers.iter().enumerate() {
        let key = key.table("autoscalers", &spec.name);
        all.push((format!("autoscalers.{}", spec.name), scalers::new(scenario, index, view, key)));
    }
    for (index, spec) in scenario.monitors.iter().enumerate() {
        let monitors = watchers::Monitors::new(index, spec, key.table("monitors", &spec.name));
        all.push((format!("monitors.{}", spec.name), Box::new(monitors)));
    }
    all
}
