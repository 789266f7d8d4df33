//! One replication: builds views, applies commands, feeds the metrics and the recorder.

mod agenda;
mod apply;
mod audience;
pub(crate) mod holdups;
mod measure;
pub(crate) mod record;
mod recorder;
mod run;
mod timeline;
mod view;
mod warnings;
mod wording;

pub(crate) use crate::model::{Breakdown, OfferingFigures, Spread, StageFigures};
use crate::scenario::{Metric, Scenario};
use record::{Detail, Record};
use recorder::Recorder;
use run::Simulation;
pub(crate) use warnings::Warning;

/// A scenario made ready to run any number of replications, on any thread.
pub(crate) struct Simulator {
    scenario: Scenario,
    metrics: Vec<Metric>,
}

/// What one replication gave.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Replication {
    /// In the order of `Simulator::metrics`.
    pub(crate) values: Vec<Option<f64>>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) breakdown: Breakdown,
}

impl Simulator {
    pub(crate) fn new(scenario: Scenario) -> Self {
        Self { metrics: scenario.metrics(), scenario }
    }

    pub(crate) fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub(crate) fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// Replication number `replication` under the scenario's seed.
    pub(crate) fn run(&self, replication: u32) -> Replication {
        Simulation::new(self, replication, None).complete().0
    }

    /// The same replication, with an account of it.
    pub(crate) fn record(&self, replication: u32, detail: Detail) -> (Replication, Record) {
        let (figures, record) =
            Simulation::new(self, replication, Some(Recorder::new(replication, detail))).complete();
        (figures, record.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests;
