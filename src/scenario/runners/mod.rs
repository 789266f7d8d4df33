//! `[runners.NAME]`

pub(super) mod keys;
mod read;

pub(super) use self::read::read;
use super::Scenario;
use crate::units::{Dist, Instant, Resources, Schedule, Share, Span, into_week};

/// A fleet of CI runners.
#[derive(Clone, Debug)]
pub(crate) struct FleetSpec {
    pub(crate) name: String,
    /// In order of preference; a node of at least one of them holds a pod.
    pub(crate) pools: Vec<usize>,
    /// What a pod holds of its node.
    pub(crate) pod: Resources,
    /// Never above `max`.
    pub(crate) min: Schedule<u32>,
    pub(crate) max: u32,
    pub(crate) api: Option<usize>,
    pub(crate) boot: Dist<Span>,
    pub(crate) register: Dist<Span>,
    pub(crate) stop_delay: Dist<Span>,
    pub(crate) single_use: bool,
    pub(crate) evictable: bool,
    pub(crate) lag: Dist<Span>,
    pub(crate) offline_chance: Share,
    /// The sync period; for a scale set, the length of a quiet poll. Above zero.
    pub(crate) interval: Span,
    pub(crate) controller: RunnerController,
}

impl FleetSpec {
    /// Its `min` at a moment of the run.
    pub(crate) fn min_at(&self, scenario: &Scenario, now: Instant) -> u32 {
        self.min.at(into_week(scenario.start_time) + now.elapsed()).0
    }

    /// None for a scale set.
    pub(crate) fn arc(&self) -> Option<&ArcSettings> {
        if let RunnerController::Arc(settings) = &self.controller { Some(settings) } else { None }
    }

    /// Whether a single-use runner stays registered while its agent exits, and after.
    pub(crate) fn outstays_its_job(&self) -> bool {
        self.single_use && self.arc().is_some_and(|arc| arc.version < ArcVersion::V22)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum RunnerController {
    Arc(ArcSettings),
    ScaleSet,
}

/// The settings of actions-runner-controller and its HorizontalRunnerAutoscaler.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArcSettings {
    pub(crate) version: ArcVersion,
    pub(crate) stateful_set: bool,
    pub(crate) metric: RunnerMetric,
    pub(crate) cache: Span,
    pub(crate) scale_down_delay: Span,
    pub(crate) scale_up_threshold: Share,
    pub(crate) scale_up: ScaleStep,
    pub(crate) scale_down_threshold: Share,
    pub(crate) scale_down: ScaleStep,
    /// How long a webhook's reservation lasts; none if there are no webhooks.
    pub(crate) reservation: Option<Span>,
    pub(crate) event_loss: Share,
}

impl ArcSettings {
    /// From 0.22 and under webhooks, how long a finished runner goes unreplaced if no new job is
    /// heard of.
    pub(crate) const REPLACE_AFTER: Span = Span::from_secs(10 * 60);

    pub(crate) fn reads_busy(&self) -> bool {
        matches!(self.metric, RunnerMetric::Busy | RunnerMetric::BusyThenQueue)
    }

    pub(crate) fn reads_queue(&self) -> bool {
        matches!(self.metric, RunnerMetric::Queue | RunnerMetric::BusyThenQueue)
    }
}

/// How far the busy metric moves the number of runners.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScaleStep {
    Factor(f64),
    Adjustment(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ArcVersion {
    V20,
    V21,
    V22,
    V23,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunnerMetric {
    Queue,
    Busy,
    BusyThenQueue,
    Webhook,
    None,
}
