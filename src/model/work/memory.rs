//! The memory that tasks really use, and what dies when a node has too little.

use super::Work;
use crate::engine::{Arena, Id, Key, Purpose, Ticket, grown_to};
use crate::model::cluster::Cluster;
use crate::model::context::Context;
use crate::model::event::Event;
use crate::model::{AttemptId, Change, MemoryUse, NodeId, ProcessId};
use crate::scenario::spec::OomRule;
use crate::units::{Bytes, Instant};

const BASE: Purpose = Purpose::new("base");
const PHASE: Purpose = Purpose::new("phase");
const SIZE: Purpose = Purpose::new("size");
const LASTS: Purpose = Purpose::new("lasts");
const EVERY: Purpose = Purpose::new("every");

struct LiveProcess {
    attempt: AttemptId,
    node: NodeId,
    /// Among its stage's processes.
    index: usize,
    key: Key,
    base: u64,
    /// What its present spike adds.
    extra: u64,
    spikes: u64,
    next_spike: Instant,
    next_step: Ticket,
}

/// The processes of one attempt.
#[derive(Default)]
struct ProcessGroup {
    starts: Ticket,
    processes: Vec<ProcessId>,
}

/// Kept apart from the attempts, so that those without processes pay nothing.
pub(super) struct Processes {
    all: Arena<ProcessId, LiveProcess>,
    by_attempt: Vec<ProcessGroup>,
    used_by_node: Vec<u64>,
}

impl Processes {
    pub(super) fn new() -> Self {
        Self { all: Arena::new(), by_attempt: Vec::new(), used_by_node: Vec::new() }
    }

    /// An attempt's processes start at this event.
    pub(super) fn expect(&mut self, attempt: AttemptId, starts: Ticket) {
        grown_to(&mut self.by_attempt, attempt.index()).starts = starts;
    }

    #[inline]
    pub(super) fn end(&mut self, attempt: AttemptId, node: NodeId) {
        let Some(group) = self.by_attempt.get_mut(attempt.index()) else { return };
        group.starts = Ticket::NONE;
        while let Some(id) = group.processes.pop() {
            self.used_by_node[node.index()] -= self.all[id].base + self.all[id].extra;
            self.all.release(id);
        }
    }

    fn of(&self, attempt: AttemptId) -> impl DoubleEndedIterator<Item = &LiveProcess> {
        let group = self.by_attempt.get(attempt.index());
        group.into_iter().flat_map(|group| &group.processes).map(|id| &self.all[*id])
    }
}

impl Work<'_> {
    pub(crate) fn processes_await(&self, attempt: AttemptId, ticket: Ticket) -> bool {
        self.processes.by_attempt[attempt.index()].starts == ticket
    }

    pub(crate) fn process_awaits(&self, id: ProcessId, ticket: Ticket) -> bool {
        self.processes.all.get(id).is_some_and(|process| process.next_step == ticket)
    }

    /// Gives their node, which may now be out of memory.
    #[must_use]
    pub(crate) fn start_processes(&mut self, attempt: AttemptId, cx: &mut Context) -> NodeId {
        let node = self.attempts[attempt].allocation.node();
        let task = &self.tasks[self.attempts[attempt].task];
        for (index, spec) in self.spec_of(attempt).processes.iter().enumerate() {
            let base = task.key.named(&spec.name).draw(BASE, &spec.base).0;
            let key = task.attempt_key().named(&spec.name);
            let id = self.processes.all.next_id();
            let phase = spec
                .spike
                .as_ref()
                .map(|spike| key.draw(EVERY, &spike.every).scaled(key.fraction(PHASE)));
            let next_step =
                phase.map_or(Ticket::NONE, |phase| cx.schedule_in(phase, Event::SpikeStarts(id)));
            let process = LiveProcess {
                attempt,
                node,
                index,
                key,
                base,
                extra: 0,
                spikes: 0,
                next_spike: cx.now(),
                next_step,
            };
            self.processes.all.insert(process);
            self.processes.by_attempt[attempt.index()].processes.push(id);
            *grown_to(&mut self.processes.used_by_node, node.index()) += base;
        }
        node
    }

    /// A spike that would outlast its period ends where the next begins.
    /// Gives its node, which may now be out of memory.
    #[must_use]
    pub(crate) fn start_spike(&mut self, id: ProcessId, cx: &mut Context) -> NodeId {
        let spec = self.spec_of(self.processes.all[id].attempt);
        let process = &mut self.processes.all[id];
        let spike = spec.processes[process.index]
            .spike
            .as_ref()
            .expect("only a process with spikes has one due");
        let key = process.key.with(process.spikes);
        let period = key.draw(EVERY, &spike.every);
        process.extra = key.draw(SIZE, &spike.size).0;
        process.spikes += 1;
        process.next_spike = cx.now() + period;
        process.next_step =
            cx.schedule_in(key.draw(LASTS, &spike.lasts).min(period), Event::SpikeEnds(id));
        self.processes.used_by_node[process.node.index()] += process.extra;
        process.node
    }

    pub(crate) fn end_spike(&mut self, id: ProcessId, cx: &mut Context) {
        let process = &mut self.processes.all[id];
        self.processes.used_by_node[process.node.index()] -= std::mem::take(&mut process.extra);
        process.next_step = cx.schedule(process.next_spike, Event::SpikeStarts(id));
    }

    /// An attempt on the node whose processes use more than it requested, where that is enforced.
    pub(crate) fn over_its_request(&self, node: NodeId) -> Option<AttemptId> {
        self.attempts.newest_first_on(node).filter(|id| self.spec_of(*id).memory_enforced).find(
            |id| {
                let requested = self.tasks[self.attempts[*id].task].size.memory.0;
                requested > 0
                    && self
                        .processes
                        .of(*id)
                        .map(|process| process.base + process.extra)
                        .sum::<u64>()
                        > requested
            },
        )
    }

    /// The attempts that die next, if more is used than the node has.
    /// The victim is the largest process, not the one that grew.
    pub(crate) fn out_of_memory(
        &self,
        id: NodeId,
        cluster: &Cluster,
        cx: &mut Context,
    ) -> Option<Vec<AttemptId>> {
        let node = cluster.node(id);
        let used = Bytes(self.processes.used_by_node[id.index()]);
        if used <= node.room().memory {
            return None;
        }
        let attempts = self.attempts_on(id);
        let processes = attempts.iter().flat_map(|attempt| self.processes.of(*attempt));
        let largest = processes.rev().max_by_key(|process| process.base + process.extra)?;
        cx.record(|| {
            Change::OutOfMemory(MemoryUse {
                node: id,
                used,
                attempts: attempts.len() as u32,
                requested: (node.room() - node.free()).memory,
                task: self.attempts[largest.attempt].task,
                process: largest.index,
                size: Bytes(largest.base + largest.extra),
                spiking: largest.extra > 0,
            })
        });
        Some(match self.scenario.pools[node.pool()].oom {
            OomRule::LargestProcess => vec![largest.attempt],
            OomRule::AllTasks => attempts,
        })
    }
}
