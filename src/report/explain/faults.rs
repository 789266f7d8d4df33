//! The chains behind faults: those that lose attempts, and those that leave nodes billed and useless.

use super::finding::{Finding, clock, grouped_by, length, median, percent, share, sighting, were};
use super::losses::Losses;
use super::reading::{Reading, node_at_fault, total};
use super::remedy::{Candidates, Remedy};
use super::shortages::{counted_as_members, worst_moment};
use super::{Subject, provider};
use crate::report::words::{counted, grouped, joined};
use crate::scenario::spec::{Effect, Fault, Trigger};
use crate::sim::record::{AttemptOutcome, AttemptRecord, Decision, NodeChange, NodeName, NodeState, Strike};
use crate::units::{Instant, Span};

/// The time that one strike kept one node faulty.
struct Spell<'a> {
    fault: &'a Fault,
    node: NodeName,
    start: Instant,
    end: Instant,
    /// What ended it, unless the record did.
    cure: Option<NodeChange>,
    /// The first decision that changed the node in this time.
    decision: Option<&'a Decision>,
}

impl<'a> Spell<'a> {
    fn of(reading: &Reading<'a>, strike: &Strike) -> Option<Self> {
        let (node, start) = (strike.node?, strike.at);
        let stays = &reading.nodes.get(&node)?.stays;
        let entries = stays[stays.partition_point(|stay| stay.entry.at <= start).saturating_sub(1)..]
            .iter()
            .map(|stay| stay.entry);
        let cure = entries.clone().find(|entry| !matches!(entry.state, NodeState::Broken | NodeState::Draining));
        let end = cure.map_or(reading.end(), |cure| cure.at);
        let decisions = entries.take_while(|entry| entry.at <= end).filter_map(|entry| entry.decision);
        let decision = decisions.map(|index| &reading.record.decisions[index]).find(|decision| decision.at >= start);
        Some(Self { fault: &reading.scenario.faults[strike.fault], node, start, end, cure, decision })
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
    let (reading, by_strike) = (losses.reading, losses.by_blame());
    let (strike, struck) = (&reading.record.strikes[by_strike[0].0], &by_strike[0].1);
    let (node, at, name) = (reading.node_name(node_at_fault(struck[0])), clock(strike.at), &fault.name);
    let finding = match (&fault.effect, Spell::of(reading, strike)) {
        (Effect::FailTasks { .. } | Effect::HangTasks, Some(spell)) => {
            bad_node(losses, &spell, struck, by_strike.len())
        }
        (effect, _) => {
            let (nodes, lost) = (counted(by_strike.len(), "busy node"), counted(losses.indices.len(), "attempt"));
            let is_wave = matches!(effect, Effect::Preempt | Effect::Shortage);
            let what = if is_wave { format!("preempted {nodes}") } else { format!("made {nodes} unusable") };
            Finding {
                truth: Some(format!("at {at} it struck {node}, which lost {}", counted(struck.len(), "attempt"))),
                seen: is_wave.then(|| provider::notice(&reading.scenario.pools[struck[0].node.pool])),
                done: Some(provider::saving(reading, struck[0].task)),
                ..losses.finding(format!("Fault `{name}` {what}, ending {lost}"))
            }
        }
    };
    Finding { closer: Some(format!("--node {node}")), ..finding }
}

/// A node that looks fine and ruins what it is given. `struck` is what the worst of `strikes` lost.
fn bad_node(losses: &Losses, spell: &Spell, struck: &[&AttemptRecord], strikes: usize) -> Finding {
    let (reading, fault) = (losses.reading, spell.fault);
    let verb = if matches!(fault.effect, Effect::HangTasks) { "hung" } else { "failed" };
    let (node, lost, occasion) =
        (reading.node_name(spell.node), counted(struck.len(), "attempt"), occasion(fault, "it"));
    let from = if occasion.is_empty() { "from" } else { "at" };
    let mut headline = format!("Node {node} {verb} {lost}{occasion} {from} {}", clock(spell.start));
    if strikes > 1 {
        let rest = grouped((losses.indices.len() - struck.len()) as u64);
        headline += &format!("; {} {verb} {rest} more", counted(strikes - 1, "other such node"));
    }
    let lasted = length(median(struck.iter().map(|attempt| attempt.end - attempt.start)));
    let (name, spell_length, ending) = (&fault.name, length(spell.length()), spell.ending());
    let truth = format!(
        "fault `{name}` left it broken for {spell_length}, {ending}: each new attempt there was lost after about {lasted}"
    );
    let pool = &reading.scenario.pools[spell.node.pool];
    let (seen, acted) = match spell.decision {
        Some(decision) => (sighting(decision), format!("; then `{}` {}", decision.controller, decision.did)),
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
        done: Some(intake(reading, spell, struck.len()) + &acted),
        candidates: losses.to_prevent([Remedy::set(&format!("pools.{}", pool.name), "health.after_failures", 3)]),
        ..losses.finding(headline)
    }
}

/// How much of the work a faulty node drew, beside its share of the nodes.
fn intake(reading: &Reading, spell: &Spell, taken: usize) -> String {
    let is_during = |attempt: &&AttemptRecord| spell.start <= attempt.start && attempt.start <= spell.end;
    let by_node = grouped_by(reading.record.attempts.iter().filter(is_during), |attempt| attempt.node);
    let all = by_node.iter().map(|(_, attempts)| attempts.len()).sum::<usize>().max(taken);
    let part = percent(taken as f64, all as f64);
    let text = format!("the scheduler gave it {part} of the {} that started meanwhile", counted(all, "attempt"));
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
    let spells = |has_effect: fn(&Effect) -> bool| {
        let strikes = reading.record.strikes.iter().filter(concerns);
        let strikes = strikes.filter(|strike| has_effect(&reading.scenario.faults[strike.fault].effect));
        let mut spells: Vec<Spell> = strikes.filter_map(|strike| Spell::of(reading, strike)).collect();
        // A node that is struck again while it is faulty counts once.
        spells.sort_by_key(|spell| (spell.node, spell.start));
        spells.dedup_by_key(|spell| (spell.node, spell.end));
        spells
    };
    let unusable = unusable(reading, &spells(|effect| matches!(effect, Effect::Unusable)));
    unusable.into_iter().chain(hung(reading, &spells(|effect| matches!(effect, Effect::HangTasks)))).collect()
}

fn unusable(reading: &Reading, spells: &[Spell]) -> Option<Finding> {
    let longest = spells.iter().rev().max_by_key(|spell| spell.length())?;
    let faults = grouped_by(spells, |spell| &spell.fault.name).into_iter().take(3);
    let faults: Vec<String> = faults.map(|(name, spells)| format!("fault `{name}` ({})", spells.len())).collect();
    let (pool, wasted) = (longest.node.pool, total(spells.iter().map(Spell::length)));
    let stays = reading.nodes.values().flat_map(|life| &life.stays);
    let billed = total(stays.filter(|stay| stay.entry.state.is_billed()).map(|stay| stay.length()));
    let (nodes, occasion) =
        (counted(spells.len(), "node"), occasion(longest.fault, if spells.len() == 1 { "it" } else { "they" }));
    let headline = format!(
        "{nodes} became unusable{occasion}, and {} billed for {} of doing nothing",
        were(spells.len()),
        length(wasted)
    );
    let worst = worst_moment(reading, pool, NodeState::Broken).map_or(String::new(), |moment| format!("; {moment}"));
    let checked = spells.iter().filter_map(|spell| spell.decision).find(|it| it.controller.ends_with(".health"));
    let name = &reading.scenario.pools[pool].name;
    let (seen, done) = match checked {
        Some(decision) => (sighting(decision), decision.did.clone()),
        None if reading.scenario.pools[pool].health.is_some_and(|health| health.unusable_for.is_some()) => {
            (counted_as_members(reading, pool), "nothing: the health check did not act on them".to_owned())
        }
        None => (
            counted_as_members(reading, pool),
            format!("no others were ordered in their place (no `pools.{name}.health.unusable_for`)"),
        ),
    };
    let ended = |(ending, spells): (&str, Vec<&Spell>)| {
        format!(
            "{} stayed so {ending} (about {})",
            grouped(spells.len() as u64),
            length(median(spells.iter().map(|it| it.length())))
        )
    };
    let mut then: Vec<String> = grouped_by(spells, |spell| spell.ending()).into_iter().map(ended).collect();
    let repeats = spells.len() - grouped_by(spells, |spell| spell.node).len();
    if checked.is_some() && repeats > 0 {
        then.push(format!("{} {} in the place of an earlier one", grouped(repeats as u64), were(repeats)));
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
        ..Finding::new("unusable", spells.len(), headline)
    })
}

/// Attempts that a fault hung and that nothing ever ended.
fn hung(reading: &Reading, spells: &[Spell]) -> Option<Finding> {
    let stuck_in = |spell: &Spell| {
        let is_stuck = |it: &&AttemptRecord| {
            it.outcome == AttemptOutcome::Running && (spell.start..=spell.end).contains(&it.start)
        };
        reading.attempts_on(&reading.nodes[&spell.node]).filter(is_stuck).collect::<Vec<_>>()
    };
    let stuck: Vec<&AttemptRecord> = spells.iter().flat_map(stuck_in).collect();
    let first = stuck.iter().min_by_key(|attempt| attempt.start)?;
    let fault = spells.iter().rfind(|spell| spell.node == first.node && spell.start <= first.start)?.fault;
    let (node, task) = (reading.node_name(first.node), reading.task_name(first.task));
    let done = match reading.stage(first.task).timeout {
        Some(timeout) => format!("nothing yet: their `timeout` of {timeout} had not passed"),
        None => "nothing: these tasks have no `timeout`".to_owned(),
    };
    let headline = format!("{} hung on faulty nodes, and never ended", counted(stuck.len(), "attempt"));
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
