//! The `azure_formula` autoscaler:
//! samples the pool every 30 s, and runs the user's formula on that.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use rand::RngExt;

use crate::control::snapshots::Snapshots;
use crate::control::{
    Command, Controller, ControllerContext, Order, PoolView, Restraint, Retention, View,
};
use crate::engine::{Key, Purpose};
use crate::formula::{Deallocation, MetricSamples, PoolState, Reading, SAMPLE_PERIOD};
use crate::scenario::Scenario;
use crate::scenario::spec::{FormulaRule, Removal};
use crate::units::{Instant, Span, counted};

const RAND: Purpose = Purpose::new("rand");
/// How long Azure keeps a task's files by default.
const RETENTION: Span = Span::WEEK;

pub(super) struct FormulaScaler<'s> {
    scenario: &'s Scenario,
    index: usize,
    rule: &'s FormulaRule,
    pools: Vec<usize>,
    key: Key,
    /// A sample reaches the formula one lag after it is taken; so does the count of nodes.
    samples: MetricSamples,
    in_transit: VecDeque<(Instant, Reading)>,
    next_sample: Instant,
    snapshots: Snapshots<Reading>,
}

impl<'s> FormulaScaler<'s> {
    pub(super) fn new(
        scenario: &'s Scenario,
        index: usize,
        rule: &'s FormulaRule,
        view: &dyn View<'s>,
        key: Key,
    ) -> Self {
        let spec = &scenario.autoscalers[index];
        let pools: Vec<usize> = rule.dedicated.into_iter().chain(rule.spot).collect();
        let next_sample = Instant::at(SAMPLE_PERIOD);
        Self {
            scenario,
            index,
            rule,
            key,
            samples: MetricSamples::new(calendar(scenario, next_sample)),
            in_transit: VecDeque::new(),
            next_sample,
            snapshots: Snapshots::new(spec.interval, spec.lag, read(scenario, rule, &pools, view)),
            pools,
        }
    }

    fn give_reasons(&self, restraint: Restraint, context: &mut ControllerContext) {
        for pool in &self.pools {
            let reasons = context.pool_reasons(*pool);
            reasons.restrain(restraint);
            reasons.retain(Retention::Formula);
        }
    }

    fn evaluate(
        &self,
        seen: Reading,
        view: &dyn View<'s>,
        context: &mut ControllerContext,
    ) -> Vec<Order> {
        let now = view.now();
        let lag = self.snapshots.lag;
        let target = |pool: Option<usize>| pool.map_or(0, |pool| view.pool(pool).target);
        let state = PoolState {
            target_dedicated: target(self.rule.dedicated),
            target_spot: target(self.rule.spot),
            dedicated_nodes: seen.dedicated_nodes,
            spot_nodes: seen.spot_nodes,
            slots_per_node: seen.slots_per_node,
        };
        let mut stream = self.key.with(now.elapsed().micros()).stream(RAND);
        let evaluation = self.rule.formula.evaluate(
            calendar(self.scenario, now),
            &state,
            &self.samples,
            &mut || stream.random(),
        );
        let measured = u64::from(context.is_measured(now));
        let log = &mut context.evaluations[self.index];
        log.count += measured;
        let decision = match evaluation.outcome() {
            Ok(decision) => decision,
            Err(failure) => {
                log.failed += measured;
                if measured > 0 {
                    log.first_failure.get_or_insert_with(|| (now, failure.to_string()));
                }
                self.give_reasons(Restraint::FormulaFailed, context);
                let until = now + self.scenario.autoscalers[self.index].interval;
                return vec![context.order(Command::StandBy { until }, lag, || {
                    format!("an error from its formula ({failure})")
                })];
            }
        };
        let removal = match decision.deallocation {
            Deallocation::Requeue => Removal::Requeue,
            Deallocation::Terminate => Removal::Terminate,
            Deallocation::TaskCompletion => Removal::Drain,
            Deallocation::RetainedData => Removal::Retain(RETENTION),
        };
        let slots = u64::from(decision.dedicated + decision.spot) * u64::from(seen.slots_per_node);
        let asks_for_less = slots < u64::from(seen.active_tasks + seen.running_tasks);
        self.give_reasons(
            if asks_for_less { Restraint::Formula } else { Restraint::Unaware },
            context,
        );
        let wishes = [(self.rule.dedicated, decision.dedicated), (self.rule.spot, decision.spot)];
        let changes = wishes
            .into_iter()
            .filter_map(|(pool, wish)| Some((pool?, wish)).filter(|_| wish != target(pool)));
        let saw = || {
            format!(
                "{} queued, and from its formula {}",
                counted(seen.active_tasks, "task"),
                evaluation.results()
            )
        };
        changes
            .map(|(pool, target)| {
                context.order(Command::Resize { pool, target, removal }, lag, saw)
            })
            .collect()
    }
}

impl<'s> Controller<'s> for FormulaScaler<'s> {
    fn next_look(&self) -> Instant {
        self.next_sample.min(self.snapshots.next())
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let now = view.now();
        let reading = read(self.scenario, self.rule, &self.pools, view);
        if now >= self.next_sample {
            self.in_transit.push_back((now + self.snapshots.lag, reading));
            self.next_sample = now + SAMPLE_PERIOD;
        }
        while let Some((_, sample)) = self.in_transit.pop_front_if(|(arrives, _)| *arrives <= now) {
            self.samples.push(&sample);
        }
        self.snapshots
            .poll(now, || reading)
            .map_or_else(Vec::new, |seen| self.evaluate(seen, view, context))
    }
}

fn calendar(scenario: &Scenario, at: Instant) -> Timestamp {
    let elapsed = SignedDuration::from_micros(at.elapsed().micros() as i64);
    scenario.start_time.checked_add(elapsed).unwrap_or(Timestamp::MAX)
}

/// Azure's pool is our two together.
fn read(scenario: &Scenario, rule: &FormulaRule, pools: &[usize], view: &dyn View<'_>) -> Reading {
    let half = |pool: Option<usize>| {
        pool.map_or((PoolView::default(), 0.0), |pool| {
            (view.pool(pool), scenario.pools[pool].room().slots.as_f64())
        })
    };
    let halves @ [(dedicated, _), (spot, _)] = [half(rule.dedicated), half(rule.spot)];
    let slots: f64 = halves.iter().map(|(half, slots)| f64::from(half.up) * slots).sum();
    let (succeeded_tasks, failed_tasks) = view.ended_tasks(pools);
    Reading {
        active_tasks: view.queued_for(pools),
        running_tasks: dedicated.running_tasks + spot.running_tasks,
        succeeded_tasks,
        failed_tasks,
        dedicated_nodes: dedicated.members - dedicated.waiting,
        spot_nodes: spot.members - spot.waiting,
        preempted_nodes: dedicated.preempted + spot.preempted,
        usable_nodes: dedicated.up + spot.up - dedicated.unusable - spot.unusable,
        slots_per_node: scenario.pools[pools[0]].room().slots.rounded_up(),
        busy_share: if slots > 0.0 {
            (dedicated.busy_slots + spot.busy_slots) / slots
        } else {
            0.0
        },
    }
}
