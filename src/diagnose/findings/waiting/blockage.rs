//! A cause of waiting that is a fault of the set-up.

use super::cause::{WaitCause, WaitDiagnosis};
use super::{WaitLedger, Waited};
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::findings::moments::Supply;
use crate::diagnose::run::IndexedRun;
use crate::sim::holdups::Holdup;
use crate::sim::record::{Decision, Snapshot};
use crate::study::ceilings::autoscaler;
use crate::units::Instant;

pub(crate) struct Blockage {
    pub(crate) cause: WaitCause,
    pub(crate) waited: Waited,
    pub(crate) peak: Option<BlockagePeak>,
}

/// The moment at which it held back the most tasks.
pub(crate) struct BlockagePeak {
    pub(crate) at: Instant,
    pub(crate) queued: u32,
    pub(crate) supply: Supply,
    pub(crate) last_decision: Option<Decision>,
}

pub(super) fn finding(
    waits: &WaitLedger,
    kind: FindingKind,
    holdup: Holdup,
    waited: Waited,
    WaitDiagnosis { cause, remedies }: WaitDiagnosis,
) -> Finding {
    let spent = &waits.by_holdup[&holdup];
    let peak = spent.at_peak.as_ref().and_then(|moment| peak(waits.run, holdup, moment));
    let evidence = Evidence::Blockage(Blockage { cause, waited, peak });
    waits.weighed(Finding::new(kind, spent.peak.ceil() as usize, evidence), waited, remedies)
}

fn peak(run: &IndexedRun, holdup: Holdup, moment: &Snapshot) -> Option<BlockagePeak> {
    let (controller, supply) = match holdup {
        Holdup::Pool(pool, _) => (
            autoscaler(run.scenario, pool).map(|(table, _)| table),
            Supply::of_pool(run, pool, moment),
        ),
        Holdup::Fleet(fleet, _) => (
            Some(format!("runners.{}", run.scenario.runners[fleet].name)),
            Supply::Runners(moment.fleets[fleet]),
        ),
        _ => return None,
    };
    let last_decision = controller.and_then(|table| run.last_decision(&table, moment.at)).cloned();
    Some(BlockagePeak { at: moment.at, queued: moment.queued, supply, last_decision })
}
