//! `[monitors]`:
//! a client per workflow, which polls until it has seen every task in each awaited state.

use std::collections::{BTreeMap, VecDeque};

use crate::control::context::Caller;
use crate::control::{
    Calls, Controller, ControllerContext, EndedWait, Notice, Order, Subject, View,
};
use crate::engine::{Key, Purpose};
use crate::model::WorkflowRef;
use crate::scenario::spec::{Method, Monitor};
use crate::units::{Instant, Span};

const LATENCY: Purpose = Purpose::new("latency");

struct ApiClient {
    workflow: WorkflowRef,
    tasks: u32,
    arrived: Instant,
    calls_made: u64,
    /// When the call under way returns.
    returns: Instant,
    wait: Wait,
}

struct Wait {
    /// Among `wait_for`.
    index: usize,
    start: Instant,
    /// The first `unasked` are yet to be asked about in this round.
    unseen: VecDeque<u32>,
    unasked: usize,
    round_began: Instant,
    longest_round: Span,
    calls: Calls,
}

impl Wait {
    fn new(index: usize, start: Instant, tasks: u32) -> Self {
        let unseen = (0..tasks).collect();
        let unasked = tasks as usize;
        Self {
            index,
            start,
            unseen,
            unasked,
            round_began: start,
            longest_round: Span::ZERO,
            calls: Calls::default(),
        }
    }
}

pub(crate) struct Monitors<'s> {
    index: usize,
    spec: &'s Monitor,
    key: Key,
    /// By when each next acts, and then by its workflow's number.
    clients: BTreeMap<(Instant, u64), Box<ApiClient>>,
}

impl<'s> Monitors<'s> {
    pub(crate) fn new(index: usize, spec: &'s Monitor, key: Key) -> Self {
        Self { index, spec, key, clients: BTreeMap::new() }
    }

    fn send_call(&mut self, mut client: Box<ApiClient>, at: Instant) {
        client.calls_made += 1;
        client.returns = at
            + self
                .key
                .with(client.workflow.number)
                .with(client.calls_made)
                .draw(LATENCY, &self.spec.latency);
        self.clients.insert(
            (client.returns.min(client.wait.start + self.spec.timeout), client.workflow.number),
            client,
        );
    }

    /// Reads the tasks that the call asked about, as they are now that it returns.
    fn read_reply(&self, client: &mut ApiClient, view: &dyn View<'_>) {
        let awaited = self.spec.wait_for[client.wait.index];
        let wait = &mut client.wait;
        let is_seen = |task: u32| match view.task_phase(client.workflow, task) {
            phase if self.spec.method == Method::Exact => phase == awaited,
            phase => phase >= awaited,
        };
        if self.spec.method == Method::Counts {
            if wait.unseen.iter().rev().all(|task| is_seen(*task)) {
                wait.unseen.clear();
            }
            wait.unasked = 0;
            return;
        }
        for _ in 0..wait.unasked.min(self.spec.batch as usize) {
            wait.unasked -= 1;
            if let Some(task) = wait.unseen.pop_front().filter(|task| !is_seen(*task)) {
                wait.unseen.push_back(task);
            }
        }
    }

    fn serve(
        &mut self,
        mut client: Box<ApiClient>,
        view: &dyn View<'_>,
        context: &mut ControllerContext,
    ) {
        let now = view.now();
        if client.returns > now {
            return self.end_wait(&client, view, context);
        }
        if context.call(now, Caller::Monitor(self.index), self.spec.api, 1) {
            client.wait.calls.answered += 1;
            self.read_reply(&mut client, view);
        } else {
            // A refusal ends the round, and the next goes on from here.
            client.wait.calls.refused += 1;
            client.wait.unasked = 0;
        }
        let wait = &mut client.wait;
        if wait.unseen.is_empty() {
            self.end_wait(&client, view, context);
            client.wait = Wait::new(client.wait.index + 1, now, client.tasks);
            if client.wait.index < self.spec.wait_for.len() {
                self.send_call(client, now);
            }
        } else if wait.unasked > 0 {
            self.send_call(client, now);
        } else {
            let next_round = now + self.spec.interval;
            wait.longest_round = wait.longest_round.max(next_round - wait.round_began);
            wait.round_began = next_round;
            wait.unasked = wait.unseen.len();
            self.send_call(client, next_round);
        }
    }

    fn missed(&self, client: &ApiClient, view: &dyn View<'_>) -> u32 {
        let is_past = |task: &&u32| {
            view.task_phase(client.workflow, **task) > self.spec.wait_for[client.wait.index]
        };
        if self.spec.method == Method::Exact {
            client.wait.unseen.iter().filter(is_past).count() as u32
        } else {
            0
        }
    }

    fn end_wait(&self, client: &ApiClient, view: &dyn View<'_>, context: &mut ControllerContext) {
        let Wait { index, start, ref unseen, longest_round, calls, .. } = client.wait;
        let workflow = client.workflow;
        let awaited = self.spec.wait_for[index];
        let timed_out = !unseen.is_empty();
        let unseen = unseen.len() as u32;
        let missed = self.missed(client, view);
        if context.is_measured(client.arrived) {
            let tally = &mut context.monitors[self.index];
            tally.waits += 1;
            tally.timeouts += u64::from(timed_out);
            tally.missed += u64::from(missed);
            tally.waited_s += (view.now() - start).secs();
        }
        context.log_wait(EndedWait {
            monitor: self.index,
            workflow,
            awaited,
            start,
            timed_out,
            unseen,
            missed,
            calls,
            longest_round,
        });
    }
}

impl<'s> Controller<'s> for Monitors<'s> {
    fn next_look(&self) -> Instant {
        self.clients.first_key_value().map_or(Instant::NEVER, |((due, _), _)| *due)
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        while let Some(first) =
            self.clients.first_entry().filter(|first| first.key().0 <= view.now())
        {
            let client = first.remove();
            self.serve(client, view, context);
        }
        Vec::new()
    }

    fn subjects(&self) -> Vec<Subject> {
        vec![Subject::Workload(self.spec.workload)]
    }

    fn notice(&mut self, now: Instant, notice: Notice) {
        if let Notice::WorkflowArrived { workflow, tasks } = notice {
            let wait = Wait::new(0, now, tasks);
            self.send_call(
                Box::new(ApiClient {
                    workflow,
                    tasks,
                    arrived: now,
                    calls_made: 0,
                    returns: now,
                    wait,
                }),
                now,
            );
        }
    }

    /// A wait that the horizon cuts short has not ended, but what it missed stays missed.
    fn close(&self, view: &dyn View<'s>, context: &mut ControllerContext) {
        let measured = self.clients.values().filter(|client| context.is_measured(client.arrived));
        context.monitors[self.index].missed +=
            measured.map(|client| u64::from(self.missed(client, view))).sum::<u64>();
    }

    fn is_waiting(&self) -> bool {
        !self.clients.is_empty()
    }
}
