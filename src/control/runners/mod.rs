//! Controllers of CI runners.

mod arc;
mod scale_set;

use super::Controller;
use crate::engine::Key;
use crate::scenario::Scenario;
use crate::scenario::spec::RunnerController;

pub(super) fn new<'s>(
    scenario: &'s Scenario,
    fleet: usize,
    key: Key,
) -> Box<dyn Controller<'s> + 's> {
    match &scenario.runners[fleet].controller {
        RunnerController::Arc(settings) => Box::new(arc::Arc::new(scenario, fleet, settings, key)),
        RunnerController::ScaleSet => Box::new(scale_set::ScaleSet::new(scenario, fleet, key)),
    }
}
