//! Members of a pool that were not there, being preempted or unable to launch, while tasks waited.

use super::moments::WorstMoment;
use super::waiting::dry_pools::has_given_up_on;
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::share;
use crate::scenario::spec::Effect;
use crate::sim::record::{NodeState, Snapshot};
use crate::study::ceilings::{autoscaler, most_offered};
use crate::units::{Instant, Span};

/// A pool that lacks less than this share of its target, over the whole run, is not worth a
/// finding.
const NOTABLE_SHORTFALL: f64 = 0.01;

pub(crate) struct MissingNodes {
    pub(crate) pool: String,
    pub(crate) autoscaler: Option<String>,
    pub(crate) absence: Absence,
    pub(crate) share_of_target: f64,
    pub(crate) worst: Option<WorstMoment>,
    pub(crate) short_for: Span,
}

pub(crate) enum Absence {
    /// The capacity history offers no more than `most` nodes.
    NotOffered {
        most: u32,
        obstacles: LaunchObstacles,
    },
    Preempted,
    Unlaunched(LaunchObstacles),
}

/// What may keep a pool's nodes from launching.
pub(crate) struct LaunchObstacles {
    /// The first such fault, and when it struck.
    pub(crate) fault: Option<(String, Instant)>,
    pub(crate) has_capacity_history: bool,
    pub(crate) has_outages: bool,
}

impl LaunchObstacles {
    pub(super) fn of(run: &IndexedRun, pool: usize) -> Self {
        let mut strikes =
            run.record.strikes.iter().map(|strike| (strike, &run.scenario.faults[strike.fault]));
        let blocking = strikes.find(|(_, fault)| {
            matches!(fault.effect, Effect::NoCapacity | Effect::Shortage)
                && fault.pools.contains(&pool)
        });
        let preemption = &run.scenario.pools[pool].preemption;
        Self {
            fault: blocking.map(|(strike, fault)| (fault.name.clone(), strike.at)),
            has_capacity_history: preemption.trace.is_some(),
            has_outages: preemption.outage.mean() > 0.0,
        }
    }
}

/// It leaves out a pool whose shortage is among the `earlier` findings.
pub(super) fn find(run: &IndexedRun, earlier: &[Finding]) -> Vec<Finding> {
    let has_backoff = earlier.iter().any(|finding| finding.kind == FindingKind::Backoff);
    let mut findings = Vec::new();
    for (pool, settings) in run.scenario.pools.iter().enumerate() {
        if has_backoff && has_given_up_on(run, pool) {
            continue;
        }
        // Under a capacity trace a preempted node and one that cannot launch are missing for one
        // reason.
        let together = if settings.preemption.trace.is_some() { 2 } else { 1 };
        let groups = [NodeState::Preempted, NodeState::Waiting].chunks(together);
        findings.extend(groups.filter_map(|states| in_states(run, pool, states)));
    }
    findings
}

fn in_states(run: &IndexedRun, pool: usize, states: &[NodeState]) -> Option<Finding> {
    let timeline = &run.record.timeline;
    let seconds = |count: &dyn Fn(&Snapshot) -> u32| {
        timeline
            .windows(2)
            .map(|two| f64::from(count(&two[0])) * (two[1].at - two[0].at).secs())
            .sum::<f64>()
    };
    let held = |moment: &Snapshot, state: NodeState| {
        moment.pools[pool].nodes[state as usize] * moment.queued.min(1)
    };
    let absent = |moment: &Snapshot| states.iter().map(|&state| held(moment, state)).sum::<u32>();
    let share_of_target = share(seconds(&absent), seconds(&|moment| moment.pools[pool].target));
    if share_of_target < NOTABLE_SHORTFALL {
        return None;
    }
    let settings = &run.scenario.pools[pool];
    let state = *states
        .iter()
        .max_by_key(|&&state| timeline.iter().map(|moment| held(moment, state)).max())?;
    let obstacles = LaunchObstacles::of(run, pool);
    let (kind, absence) = match (most_offered(settings), state) {
        (Some(most), _) => (FindingKind::NoCapacity, Absence::NotOffered { most, obstacles }),
        (None, NodeState::Preempted) => (FindingKind::PreemptedMembers, Absence::Preempted),
        _ => (FindingKind::NoCapacity, Absence::Unlaunched(obstacles)),
    };
    let evidence = MissingNodes {
        pool: settings.name.clone(),
        autoscaler: autoscaler(run.scenario, pool).map(|(table, _)| table),
        absence,
        share_of_target,
        worst: WorstMoment::of(run, pool, state),
        short_for: Span::from_secs_f64(seconds(&|moment| absent(moment).min(1))),
    };
    let most_absent = timeline.iter().map(absent).max().unwrap_or(0) as usize;
    Some(Finding {
        harm: share_of_target / 2.0,
        ..Finding::new(kind, most_absent, Evidence::MissingNodes(evidence))
    })
}
