//! Where the idle time went:
//! nodes that were up with little or nothing to do, and runners that had no job.

pub(crate) mod nodes;
pub(crate) mod runners;

pub(crate) use nodes::{empty_time, why_it_stayed};

use super::waiting::cause::Pace;
use crate::diagnose::remedy::Remedy;
use crate::diagnose::sums::{TimeSplit, share};
use crate::scenario::spec::QueuePolicy;

/// Less idle time than this share of the whole is not worth a finding.
const NOTABLE_IDLE: f64 = 0.25;
/// A cause with less of the idle time than this gets no remedy.
const NOTABLE_SHARE: f64 = 0.1;

/// Why idle nodes or runners were kept.
/// `scaler` and `fleet` are tables, such as `autoscalers.main` and `runners.ci`.
#[derive(PartialEq)]
pub(crate) enum IdleCause {
    FixedSize { pool: String, nodes: u32 },
    ForUnfitTask { pool: String },
    ForWideTask { pool: String },
    QueueOrder(QueuePolicy),
    NodeFloor { pool: String, scaler: String, key: &'static str },
    NodeDelay { pool: String, scaler: String, key: &'static str },
    AboutToGo { scaler: String },
    NoConsolidation { pool: String, scaler: String },
    DisruptionBudget { pool: String, scaler: String },
    Formula { scaler: String, pace: Pace },
    EmptyUnseen { scaler: String, pace: Pace },

    // These keep nodes that are thinly used.
    Pinned { pool: String },
    ConsolidatesOnlyEmpty { scaler: String },
    NoCheaperPlace { scaler: String },
    StillNeeded { scaler: String },

    RunnerFloor { fleet: String, key: &'static str },
    RunnerDelay { fleet: String, key: &'static str },
    Compounding,
    BusyMetric { fleet: String },
    Reserved { fleet: String },
    EndsUnseen { fleet: String, pace: Pace },
    NoQuietPoll { fleet: String },
}

struct IdleDiagnosis {
    cause: IdleCause,
    remedies: Vec<Remedy>,
}

impl IdleCause {
    fn with(self, remedies: impl IntoIterator<Item = Remedy>) -> IdleDiagnosis {
        IdleDiagnosis { cause: self, remedies: remedies.into_iter().collect() }
    }
}

/// Each cause's part of the idle time, and the remedies of the larger ones.
fn split(mut causes: Vec<(f64, IdleDiagnosis)>) -> (TimeSplit<IdleCause>, Vec<Remedy>) {
    let mut split = TimeSplit::of(causes.iter().map(|(seconds, _)| seconds).sum());
    let mut remedies = Vec::new();
    causes.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (seconds, diagnosis) in causes {
        split.add(diagnosis.cause, seconds);
        if share(seconds, split.total_seconds) >= NOTABLE_SHARE {
            remedies.extend(diagnosis.remedies);
        }
    }
    (split, remedies)
}
