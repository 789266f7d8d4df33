//! Pools that lacked their nodes: some were missing, or a formula failed.

use super::Figures;
use super::finding::{Finding, clock, length, percent, share, sighting, stand_bys};
use super::reading::Reading;
use super::waiting::has_given_up_on;
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::{Effect, ScalingRule};
use crate::sim::record::{NodeState, Snapshot};
use crate::study::ceilings::{autoscaler, most_offered};
use crate::units::Span;

/// A pool that lacks less than this share of its target, over the whole run, is not worth a
/// finding.
const NOTABLE_SHORTFALL: f64 = 0.01;

pub(super) fn findings(reading: &Reading, figures: &Figures, told: &[Finding]) -> Vec<Finding> {
    let is_told = |pool: usize| {
        told.iter().any(|finding| finding.kind == "backoff") && has_given_up_on(reading, pool)
    };
    let pools = reading.scenario.pools.iter().enumerate().filter(|(pool, _)| !is_told(*pool));
    let missing = pools.flat_map(|(pool, settings)| {
        // Under a capacity trace a preempted node and one that cannot launch are missing for one
        // reason.
        let together = if settings.preemption.trace.is_some() { 2 } else { 1 };
        [NodeState::Preempted, NodeState::Waiting]
            .chunks(together)
            .map(move |states| missing(reading, pool, states))
    });
    missing.flatten().chain(failed_formulas(reading, figures)).collect()
}

pub(super) fn counted_as_members(reading: &Reading, pool: usize) -> String {
    match autoscaler(reading.scenario, pool) {
        Some((table, _)) => {
            format!(
                "a pool at its target: `{table}` counts such nodes as members, like those that work"
            )
        }
        None => "a pool at its target, since such nodes are still members".to_owned(),
    }
}

/// The moment with the most of a pool's nodes in `state`, preferring one at which tasks were
/// queued.
pub(super) fn worst_moment(reading: &Reading, pool: usize, state: NodeState) -> Option<String> {
    let count = |moment: &Snapshot| moment.pools[pool].nodes[state as usize];
    let moments = reading.record.timeline.iter().rev().filter(|moment| count(moment) > 0);
    let moment = moments.max_by_key(|moment| (moment.queued > 0, count(moment)))?;
    let name = &reading.scenario.pools[pool].name;
    let nodes = moment.pools[pool].nodes;
    Some(format!(
        "at {} pool `{name}` had {} {} and {} ready of a target of {}, with {} queued",
        clock(moment.at),
        count(moment),
        state.name(),
        nodes[NodeState::Ready as usize],
        moment.pools[pool].target,
        counted(moment.queued, "task"),
    ))
}

/// Members that are not there, being preempted or unable to launch, while tasks wait.
fn missing(reading: &Reading, pool: usize, states: &[NodeState]) -> Option<Finding> {
    let timeline = &reading.record.timeline;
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
    let lacking = seconds(&absent);
    let wanted = seconds(&|moment| moment.pools[pool].target);
    if share(lacking, wanted) < NOTABLE_SHORTFALL {
        return None;
    }
    let settings = &reading.scenario.pools[pool];
    let name = &settings.name;
    let part = percent(lacking, wanted);
    let state = *states
        .iter()
        .max_by_key(|&&state| timeline.iter().map(|moment| held(moment, state)).max())?;
    let (kind, headline, done) = match (most_offered(settings), state) {
        (Some(most), _) => (
            "no_capacity",
            format!("Pool `{name}` lacked {part} of its target while tasks waited, for want of capacity"),
            format!(
                "nodes were held back by {}; `preemption.trace` offers {} at best, and no order gets more than it offers",
                obstacles(reading, pool),
                counted(most, "node")
            ),
        ),
        (None, NodeState::Preempted) => (
            "preempted_members",
            format!("Preempted nodes filled {part} of the target of pool `{name}` while tasks waited"),
            "no others were ordered: each kept its place until it could come back (`preemption.then` = return)"
                .to_owned(),
        ),
        _ => (
            "no_capacity",
            format!("Pool `{name}` lacked {part} of its target while tasks waited, because nodes could not launch"),
            format!("the orders stood, held back by {}", obstacles(reading, pool)),
        ),
    };
    let short_for = length(Span::from_secs_f64(seconds(&|moment| absent(moment).min(1))));
    Some(Finding {
        truth: worst_moment(reading, pool, state),
        seen: Some(counted_as_members(reading, pool)),
        done: Some(done),
        then: Some(format!(
            "the pool was short for about {short_for} with tasks queued; the missing nodes were not billed"
        )),
        harm: share(lacking, wanted) / 2.0,
        ..Finding::new(kind, timeline.iter().map(absent).max().unwrap_or(0) as usize, headline)
    })
}

pub(super) fn obstacles(reading: &Reading, pool: usize) -> String {
    let strike = reading
        .record
        .strikes
        .iter()
        .map(|strike| (strike, &reading.scenario.faults[strike.fault]));
    let mut blocking = strike.filter(|(_, fault)| {
        matches!(fault.effect, Effect::NoCapacity | Effect::Shortage) && fault.pools.contains(&pool)
    });
    let preemption = &reading.scenario.pools[pool].preemption;
    let reasons = [
        blocking
            .next()
            .map(|(strike, fault)| format!("fault `{}` from {}", fault.name, clock(strike.at))),
        preemption.trace.is_some().then(|| "the capacity history".to_owned()),
        (preemption.outage.mean() > 0.0)
            .then(|| "the `preemption.outage` after each loss".to_owned()),
    ];
    joined(&reasons.into_iter().flatten().collect::<Vec<_>>())
}

fn failed_formulas<'a>(
    reading: &'a Reading,
    figures: &'a Figures,
) -> impl Iterator<Item = Finding> + 'a {
    let formulas = reading
        .scenario
        .autoscalers
        .iter()
        .filter(|it| matches!(it.rule, ScalingRule::AzureFormula(_)));
    formulas.filter_map(|autoscaler| {
        let table = format!("autoscalers.{}", autoscaler.name);
        let [failed, all] = ["evaluations_failed", "evaluations"].map(|name| figures.get(&format!("{table}.{name}")));
        let headline = format!(
            "The formula of `{table}` failed in {} of {}",
            grouped(failed as u64),
            counted(all as u64, "evaluation")
        );
        (failed > 0.0).then(|| Finding {
            seen: stand_bys(reading).find(|decision| decision.controller == table).map(sighting),
            then: Some("each failure left the targets as they were; `poolsim formula` shows one evaluation".to_owned()),
            harm: share(failed, all) / 2.0,
            ..Finding::new("formula_failed", failed as usize, headline)
        })
    })
}
