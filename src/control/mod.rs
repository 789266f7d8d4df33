//! What controllers see and do. Each reads a `View`, which may be late or wrong, and returns `Command`s.

mod arc;
mod azure_formula;
mod cluster;
mod command;
mod deadline;
mod health;
mod lookout;
mod monitor;
mod office;
mod packing;
mod queue;
mod scale_set;
mod view;

pub(crate) use command::{Command, Grounds, Order};
pub(crate) use office::{Calls, EndedWait, MonitorTally, Office};
pub(crate) use view::{Job, Listing, Load, NodeView, Notice, PodView, PoolView, Run, View};

use crate::engine::Key;
use crate::scenario::Scenario;
use crate::scenario::spec::{RunnerController, ScalingRule};
use crate::units::Instant;

pub(crate) trait Controller<'s> {
    /// When it next wants to look. It moves on with each look, and may come forward with a notice.
    fn next_look(&self) -> Instant;

    /// The orders are carried out at once, before any other controller looks.
    fn look(&mut self, view: &dyn View<'s>, office: &mut Office) -> Vec<Order>;

    /// Tells it of something that has just happened, as a watch or a webhook would.
    fn notice(&mut self, _now: Instant, _notice: Notice) {}

    /// The run has ended.
    fn close(&self, _view: &dyn View<'s>, _office: &mut Office) {}

    /// Whether a run with no horizon must go on for its sake, though all work has ended.
    fn is_waiting(&self) -> bool {
        false
    }
}

/// Whether any of a scenario's controllers takes notices.
pub(crate) fn needs_notices(scenario: &Scenario) -> bool {
    !(scenario.monitors.is_empty() && scenario.runners.is_empty())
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
            all.push((format!("pools.{}.health", pool.name), Box::new(health::HealthCheck::new(index, spec))));
        }
    }
    for (index, spec) in scenario.runners.iter().enumerate() {
        let key = key.table("runners", &spec.name).named("controller");
        let controller: Box<dyn Controller<'s>> = match &spec.controller {
            RunnerController::Arc(settings) => Box::new(arc::Arc::new(scenario, index, settings, key)),
            RunnerController::ScaleSet => Box::new(scale_set::ScaleSet::new(scenario, index, key)),
        };
        all.push((format!("runners.{}", spec.name), controller));
    }
    for (index, spec) in scenario.autoscalers.iter().enumerate() {
        let key = key.table("autoscalers", &spec.name);
        let controller: Box<dyn Controller<'s>> = match &spec.rule {
            ScalingRule::Queue(rule) => Box::new(queue::QueueScaler::new(scenario, spec, rule, view)),
            ScalingRule::AzureFormula(rule) => {
                Box::new(azure_formula::FormulaScaler::new(scenario, index, rule, view, key))
            }
            ScalingRule::Deadline(rule) => Box::new(deadline::DeadlineScaler::new(scenario, spec, rule, view)),
            ScalingRule::Cluster(rule) => Box::new(cluster::ClusterScaler::new(scenario, spec, rule, view)),
        };
        all.push((format!("autoscalers.{}", spec.name), controller));
    }
    for (index, spec) in scenario.monitors.iter().enumerate() {
        let monitors = monitor::Monitors::new(index, spec, key.table("monitors", &spec.name));
        all.push((format!("monitors.{}", spec.name), Box::new(monitors)));
    }
    all
}
