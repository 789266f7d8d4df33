//! The `deadline` autoscaler: moves a job between spot and dedicated nodes so that it ends in time.
//!
//! The policies are those of "Can't Be Late" (Wu et al., NSDI 2024).

use crate::control::snapshots::Snapshots;
use crate::control::{
    Command, Controller, ControllerContext, Job, Order, PoolView, Restraint, Subject, View, packing,
};
use crate::limits;
use crate::scenario::Scenario;
use crate::scenario::spec::{Autoscaler, DeadlinePolicy, DeadlineRule, Removal};
use crate::units::{Instant, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RunningOn {
    Idle,
    Spot,
    Dedicated,
}

/// How a job stands at one tick.
struct DeadlineStanding {
    place: RunningOn,
    spot_is_available: bool,
    is_working_on_spot: bool,
    work: Span,
    work_left: Span,
    age: Span,
}

pub(super) struct DeadlineScaler<'s> {
    scenario: &'s Scenario,
    rule: &'s DeadlineRule,
    tick: Span,
    deadline: Span,
    /// What a move to a new node costs: the median boot and setup, and a restore.
    changeover: Span,
    /// The time that a unit of work takes on a dedicated node, with its saves.
    slowness: f64,
    snapshots: Snapshots<(Option<Job<'s>>, PoolView)>,
    place: RunningOn,
    /// The number of the job in hand, and the work that it had when first seen.
    job: Option<(u64, Span)>,
}

impl<'s> DeadlineScaler<'s> {
    pub(super) fn new(
        scenario: &'s Scenario,
        spec: &Autoscaler,
        rule: &'s DeadlineRule,
        view: &dyn View<'s>,
    ) -> Self {
        let boot = |pool: usize| scenario.pools[pool].boot.quantile(0.5);
        let stage = &scenario.workloads[rule.workload].stages[0];
        let restart =
            stage.setup.quantile(0.5) + stage.checkpoint.map_or(Span::ZERO, |it| it.restore);
        let saves = stage.checkpoint.and_then(|it| {
            it.every.filter(|every| !every.is_zero()).map(|every| it.save.secs() / every.secs())
        });
        Self {
            scenario,
            rule,
            tick: spec.interval,
            deadline: scenario.workloads[rule.workload].deadline.unwrap_or(Span::FOREVER),
            changeover: boot(rule.spot).max(boot(rule.dedicated)) + restart,
            slowness: 1.0 / scenario.pools[rule.dedicated].speed + saves.unwrap_or(0.0),
            snapshots: Snapshots::new(spec.interval, spec.lag, (None, view.pool(rule.spot))),
            place: RunningOn::Idle,
            job: None,
        }
    }

    fn nodes_for(&self, job: &Job<'s>, pool: usize) -> u32 {
        let mut tasks = job.tasks.clone();
        packing::sort(&mut tasks);
        packing::pack(&mut tasks, pool, self.scenario.pools[pool].room(), limits::NODES)
    }

    fn standing(&mut self, job: &Job<'s>, spot: PoolView, now: Instant) -> DeadlineStanding {
        let (_, work) = *self.job.insert(
            self.job.filter(|it| it.0 == job.number).unwrap_or((job.number, job.work_left)),
        );
        // Members that cannot launch show that there is no spot to be had, whatever the trace
        // allows.
        let to_be_had = if spot.preempted + spot.waiting > 0 { 0 } else { spot.headroom };
        let needed = self.nodes_for(job, self.rule.spot);
        let spot_is_available =
            needed > 0 && (spot.up + spot.booting).saturating_add(to_be_had) >= needed;
        let place = if self.place == RunningOn::Spot && !spot_is_available {
            RunningOn::Idle
        } else {
            self.place
        };
        let is_working_on_spot = place == RunningOn::Spot && spot.booting == 0;
        DeadlineStanding {
            place,
            spot_is_available,
            is_working_on_spot,
            work,
            work_left: job.work_left,
            age: now - job.arrived,
        }
    }

    fn choose(&self, it: &DeadlineStanding) -> RunningOn {
        let mut choice = if it.spot_is_available { RunningOn::Spot } else { RunningOn::Idle };
        // Progress against an even pace, in whole numbers: floats would break the ties.
        let product = |a: Span, b: Span| u128::from(a.micros()) * u128::from(b.micros());
        let progress =
            |age: Span| product(it.work - it.work_left, self.deadline).cmp(&product(it.work, age));
        let falls_behind = !it.spot_is_available && progress(it.age).is_lt();
        let must_catch_up = !it.spot_is_available || progress(it.age + self.changeover * 2).is_le();
        if self.rule.policy == DeadlinePolicy::UniformProgress
            && (falls_behind || it.place == RunningOn::Dedicated && must_catch_up)
        {
            choice = RunningOn::Dedicated;
        }
        let time_left = self.deadline - it.age;
        let is_tight = |moves| {
            (it.work_left.scaled(self.slowness) + self.changeover * moves).rounded_up_to(self.tick)
                >= time_left - time_left % self.tick
        };
        match (is_tight(1), is_tight(2)) {
            (true, _) if it.is_working_on_spot => RunningOn::Spot,
            (true, _) => RunningOn::Dedicated,
            (false, true) if it.place != RunningOn::Spot => RunningOn::Dedicated,
            _ => choice,
        }
    }
}

impl<'s> Controller<'s> for DeadlineScaler<'s> {
    fn next_look(&self) -> Instant {
        self.snapshots.next()
    }

    fn subjects(&self) -> Vec<Subject> {
        vec![Subject::Workload(self.rule.workload)]
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let rule = self.rule;
        let Some((job, spot)) =
            self.snapshots.poll(view.now(), || (view.job(rule.workload), view.pool(rule.spot)))
        else {
            return Vec::new();
        };
        let standing = job.as_ref().map(|job| self.standing(job, spot, view.now()));
        self.place = standing.as_ref().map_or(RunningOn::Idle, |standing| self.choose(standing));
        let is_waiting = standing.is_some() && self.place == RunningOn::Idle;
        for pool in [rule.spot, rule.dedicated] {
            context.pool_reasons(pool).restrain(if is_waiting {
                Restraint::WaitsForSpot
            } else {
                Restraint::Unaware
            });
        }
        let saw = || match &standing {
            Some(it) => {
                let spot = if it.spot_is_available { "spot nodes" } else { "no spot node" };
                format!(
                    "{} of work left, {} to the deadline, and {spot} to be had",
                    it.work_left.rough(),
                    (self.deadline - it.age).rough()
                )
            }
            None => "no job".to_owned(),
        };
        let target = |pool, place| {
            job.as_ref().filter(|_| self.place == place).map_or(0, |job| self.nodes_for(job, pool))
        };
        [
            (rule.spot, target(rule.spot, RunningOn::Spot)),
            (rule.dedicated, target(rule.dedicated, RunningOn::Dedicated)),
        ]
        .into_iter()
        .filter(|(pool, target)| *target != view.pool(*pool).target)
        .map(|(pool, target)| {
            context.order(
                Command::Resize { pool, target, removal: Removal::Requeue },
                self.snapshots.lag,
                saw,
            )
        })
        .collect()
    }
}
