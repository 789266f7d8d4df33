//! The chains behind faults:
//! those that lose attempts, and those that leave nodes billed and useless.

use super::finding::{Finding, clock, grouped_by, length, median, percent, share, sighting, were};
use super::losses::Losses;
use super::reading::{Reading, node_at_fault, total};
use super::remedy::{Candidates, Remedy};
use super::shortages::{counted_as_members, worst_moment};
use super::{Subject, provider};
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::{Effect, Fault, Trigger};
use crate::sim::record::{
    AttemptOutcome, AttemptRecord, Decision, NodeChange, NodeName, NodeState, Strike,
};
use crate::units::{Instant, Span};

/// The time that one strike kept one node faulty.
struct FaultPeriod<'a> {
    fault: &'a Fault,
    node: NodeName,
    start: Instant,
    end: Instant,
    /// What ended it, unless the record did.
    cure: Option<NodeChange>,
    /// The first decision that changed the node in this time.
    decision: Option<&'a Decision>,
}

impl<'a> FaultPeriod<'a> {
    fn of(reading: &Reading<'a>, strike: &Strike) -> Option<Self> {
        let node = strike.node?;
        let start = strike.at;
        let stays = &reading.nodes.get(&node)?.stays;
        let entries = stays
            [stays.partition_point(|stay| stay.entry.at <= start).saturating_sub(1)..]
            .iter()
            .map(|stay| stay.entry);
        let cure = entries
            .clone()
            .find(|entry| !matches!(entry.state, NodeState::Broken | NodeState::Draining));
        let end = cure.map_or(reading.end(), |cure| cure.at);
        let decisions =
            entries.take_while(|entry| entry.at <= end).filter_map(|entry| entry.decision);
        let decision = decisions
            .map(|index| &reading.record.decisions[index])
            .find(|decision| decision.at >= start);
        Some(Self {
            fault: &reading.scenario.faults[strike.fault],
            node,
            start,
            end,
            cure,
            decision,
        })
    }

    fn length(&self) -> Span {
        self.end - self.start
    }

    fn ending(&self) -> &'static str {
        match self.cure {
            None => "to the end",
            Some(cure) if cure.preempted => "until it was preempted",
            Some(cure) if cure.decision.is_some() => "until a controller acted",
            Some(cure) if cure.state == NodeState::Ready => "until it recovered",
            Some(_) => "until it was taken down",
        }
    }
}

fn occasion(fault: &Fault, pronoun: &str) -> String {
    match fault.trigger {
        Trigger::Return { .. } => format!(" after {pronoun} came back from preemption"),
        Trigger::Boot { .. } => format!(" after {pronoun} booted"),
        Trigger::At { .. } | Trigger::Every { .. } => String::new(),
    }
}

pub(super) fn losses(losses: &Losses, fault: &Fault) -> Finding {
    let reading = losses.reading;
    let by_strike = losses.by_blame();
    let strike = &reading.record.strikes[by_strike[0].0];
    let struck = &by_strike[0].1;
    let node = reading.node_name(node_at_fault(struck[0]));
    let at = clock(strike.at);
    let name = &fault.name;
    let finding = match (&fault.effect, FaultPeriod::of(reading, strike)) {
        (Effect::FailTasks { .. } | Effect::HangTasks, Some(period)) => {
            bad_node(losses, &period, struck, by_strike.len())
        }
        (effect, _) => {
            let nodes = counted(by_strike.len(), "busy node");
            let lost = counted(losses.indices.len(), "attempt");
            let is_wave = matches!(effect, Effect::Preempt | Effect::Shortage);
            let what = if is_wave {
                format!("preempted {nodes}")
            } else {
                format!("made {nodes} unusable")
            };
            Finding {
                truth: Some(format!(
                    "at {at} it struck {node}, which lost {}",
                    counted(struck.len(), "attempt")
                )),
                seen: is_wave
                    .then(|| provider::notice(&reading.scenario.pools[struck[0].node.pool])),
                done: Some(provider::saving(reading, struck[0].task)),
                ..losses.finding(format!("Fault `{name}` {what}, ending {lost}"))
            }
        }
    };
    Finding { closer: Some(format!("--node {node}")), ..finding }
}

/// A node that looks fine and ruins what it is given. `struck` is what the worst of `strikes` lost.
fn bad_node(
    losses: &Losses,
    period: &FaultPeriod,
    struck: &[&AttemptRecord],
    strikes: usize,
) -> Finding {
    let reading = losses.reading;
    let fault = period.fault;
    let verb = if matches!(fault.effect, Effect::HangTasks) { "hung" } else { "failed" };
    let node = reading.node_name(period.node);
    let lost = counted(struck.len(), "attempt");
    let occasion = occasion(fault, "it");
    let from = if occasion.is_empty() { "from" } else { "at" };
    let mut headline =
        format!("Node {node} {verb} {lost}{occasion} {from} {}", clock(period.start));
    if strikes > 1 {
        let rest = grouped((losses.indices.len() - struck.len()) as u64);
        headline += &format!("; {} {verb} {rest} more", counted(strikes - 1, "other such node"));
    }
    let lasted = length(median(struck.iter().map(|attempt| attempt.end - attempt.start)));
    let name = &fault.name;
    let broken_for = length(period.length());
    let ending = period.ending();
    let truth = format!(
        "fault `{name}` left it broken for {broken_for}, {ending}: each new attempt there was lost after about {lasted}"
    );
    let pool = &reading.scenario.pools[period.node.pool];
    let (seen, acted) = match period.decision {
        Some(decision) => {
            (sighting(decision), format!("; then `{}` {}", decision.controller, decision.did))
        }
        None if pool.health.is_some_and(|health| health.after_failures.is_some()) => {
            ("a node with free slots: the health check did not act on it".to_owned(), String::new())
        }
        None => (
            format!(
                "a healthy node with free slots: nothing counts failures (no `pools.{}.health.after_failures`)",
                pool.name
            ),
            String::new(),
        ),
    };
    Finding {
        truth: Some(truth),
        seen: Some(seen),
        done: Some(intake(reading, period, struck.len()) + &acted),
        candidates: losses.to_prevent([Remedy::set(
            &format!("pools.{}", pool.name),
            "health.after_failures",
            3,
        )]),
        ..losses.finding(headline)
    }
}

/// How much of the work a faulty node drew, beside its share of the nodes.
fn intake(reading: &Reading, period: &FaultPeriod, taken: usize) -> String {
    let is_during =
        |attempt: &&AttemptRecord| period.start <= attempt.start && attempt.start <= period.end;
    let by_node =
        grouped_by(reading.record.attempts.iter().filter(is_during), |attempt| attempt.node);
    let all = by_node.iter().map(|(_, attempts)| attempts.len()).sum::<usize>().max(taken);
    let part = percent(taken as f64, all as f64);
    let text = format!(
        "the scheduler gave it {part} of the {} that started meanwhile",
        counted(all, "attempt")
    );
    match by_node.len() {
        nodes if taken * nodes > 2 * all => {
            format!("{text}, though {nodes} nodes took some: a node that fails fast is always free")
        }
        _ => text,
    }
}

/// Faults that cost time and money even if they lose no attempt.
pub(super) fn idle_findings(reading: &Reading, subject: Subject) -> Vec<Finding> {
    let concerns = |strike: &&Strike| match subject {
        Subject::Replication => true,
        Subject::Node(node) => strike.node == Some(node),
        Subject::Task(_) => false,
    };
    let periods = |has_effect: fn(&Effect) -> bool| {
        let strikes = reading.record.strikes.iter().filter(concerns);
        let strikes =
            strikes.filter(|strike| has_effect(&reading.scenario.faults[strike.fault].effect));
        let mut periods: Vec<FaultPeriod> =
            strikes.filter_map(|strike| FaultPeriod::of(reading, strike)).collect();
        // A node that is struck again while it is faulty counts once.
        periods.sort_by_key(|period| (period.node, period.start));
        periods.dedup_by_key(|period| (period.node, period.end));
        periods
    };
    let unusable = unusable(reading, &periods(|effect| matches!(effect, Effect::Unusable)));
    unusable
        .into_iter()
        .chain(hung(reading, &periods(|effect| matches!(effect, Effect::HangTasks))))
        .collect()
}

fn unusable(reading: &Reading, periods: &[FaultPeriod]) -> Option<Finding> {
    let longest = periods.iter().rev().max_by_key(|period| period.length())?;
    let faults = grouped_by(periods, |period| &period.fault.name).into_iter().take(3);
    let faults: Vec<String> =
        faults.map(|(name, periods)| format!("fault `{name}` ({})", periods.len())).collect();
    let pool = longest.node.pool;
    let wasted = total(periods.iter().map(FaultPeriod::length));
    let stays = reading.nodes.values().flat_map(|life| &life.stays);
    let billed = total(stays.filter(|stay| stay.entry.state.is_billed()).map(|stay| stay.length()));
    let nodes = counted(periods.len(), "node");
    let occasion = occasion(longest.fault, if periods.len() == 1 { "it" } else { "they" });
    let headline = format!(
        "{nodes} became unusable{occasion}, and {} billed for {} of doing nothing",
        were(periods.len()),
        length(wasted)
    );
    let worst = worst_moment(reading, pool, NodeState::Broken)
        .map_or(String::new(), |moment| format!("; {moment}"));
    let checked = periods
        .iter()
        .filter_map(|period| period.decision)
        .find(|it| it.controller.ends_with(".health"));
    let name = &reading.scenario.pools[pool].name;
    let (seen, done) = match checked {
        Some(decision) => (sighting(decision), decision.did.clone()),
        None if reading.scenario.pools[pool]
            .health
            .is_some_and(|health| health.unusable_for.is_some()) =>
        {
            (
                counted_as_members(reading, pool),
                "nothing: the health check did not act on them".to_owned(),
            )
        }
        None => (
            counted_as_members(reading, pool),
            format!(
                "no others were ordered in their place (no `pools.{name}.health.unusable_for`)"
            ),
        ),
    };
    let ended = |(ending, periods): (&str, Vec<&FaultPeriod>)| {
        format!(
            "{} stayed so {ending} (about {})",
            grouped(periods.len() as u64),
            length(median(periods.iter().map(|it| it.length())))
        )
    };
    let mut then: Vec<String> =
        grouped_by(periods, |period| period.ending()).into_iter().map(ended).collect();
    let repeats = periods.len() - grouped_by(periods, |period| period.node).len();
    if checked.is_some() && repeats > 0 {
        then.push(format!(
            "{} {} in the place of an earlier one",
            grouped(repeats as u64),
            were(repeats)
        ));
    }
    then.push(format!("that is {} of all billed node time", percent(wasted.secs(), billed.secs())));
    Some(Finding {
        truth: Some(format!("{} left them up but unable to take a task{worst}", joined(&faults))),
        seen: Some(seen),
        done: Some(done),
        then: Some(then.join("; ")),
        closer: Some(format!("--node {}", reading.node_name(longest.node))),
        candidates: Candidates::to_lower(
            "wait_mean_s",
            [Remedy::set(&format!("pools.{name}"), "health.unusable_for", "5m")],
        ),
        harm: share(wasted.secs(), billed.secs()),
        ..Finding::new("unusable", periods.len(), headline)
    })
}

/// Attempts that a fault hung and that nothing ever ended.
fn hung(reading: &Reading, periods: &[FaultPeriod]) -> Option<Finding> {
    let stuck_in = |period: &FaultPeriod| {
        let is_stuck = |it: &&AttemptRecord| {
            it.outcome == AttemptOutcome::Running && (period.start..=period.end).contains(&it.start)
        };
        reading.attempts_on(&reading.nodes[&period.node]).filter(is_stuck).collect::<Vec<_>>()
    };
    let stuck: Vec<&AttemptRecord> = periods.iter().flat_map(stuck_in).collect();
    let first = stuck.iter().min_by_key(|attempt| attempt.start)?;
    let fault = periods
        .iter()
        .rfind(|period| period.node == first.node && period.start <= first.start)?
        .fault;
    let node = reading.node_name(first.node);
    let task = reading.task_name(first.task);
    let done = match reading.stage(first.task).timeout {
        Some(timeout) => format!("nothing yet: their `timeout` of {timeout} had not passed"),
        None => "nothing: these tasks have no `timeout`".to_owned(),
    };
    let headline =
        format!("{} hung on faulty nodes, and never ended", counted(stuck.len(), "attempt"));
    Some(Finding {
        truth: Some(format!(
            "fault `{}` made each new attempt on {node} hang, the first being {task} at {}",
            fault.name,
            clock(first.start)
        )),
        seen: Some("tasks that were running".to_owned()),
        done: Some(done),
        then: Some(format!(
            "they held their slots for {} in all",
            length(total(stuck.iter().map(|it| it.end - it.start)))
        )),
        closer: Some(format!("--node {node}")),
        harm: share(2.0 * stuck.len() as f64, reading.record.tasks.len() as f64),
        ..Finding::new("hung", stuck.len(), headline)
    })
}
