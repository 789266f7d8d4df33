//! The memory that tasks really use, and what dies when a node has too little.

use super::event::Event;
use super::{AttemptId, Change, MemoryUse, NodeId, World};
use crate::engine::{Arena, Id, Key, Purpose, Ticket, define_id, grown_to};
use crate::scenario::spec::{Cause, OomRule, Spike};
use crate::units::{Bytes, Instant, Span};

const BASE: Purpose = Purpose::new("base");
const PHASE: Purpose = Purpose::new("phase");
const SIZE: Purpose = Purpose::new("size");
const LASTS: Purpose = Purpose::new("lasts");
const EVERY: Purpose = Purpose::new("every");

define_id!(ProcessId);

struct Process {
    attempt: AttemptId,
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

#[derive(Default)]
struct Family {
    starts: Ticket,
    processes: Vec<ProcessId>,
}

/// Kept apart from the attempts, so that those without processes pay nothing.
pub(super) struct Processes {
    all: Arena<ProcessId, Process>,
    by_attempt: Vec<Family>,
}

impl Processes {
    pub(super) fn new() -> Self {
        Self { all: Arena::new(), by_attempt: Vec::new() }
    }

    pub(super) fn start_of(&self, attempt: AttemptId) -> Ticket {
        self.by_attempt[attempt.index()].starts
    }

    pub(super) fn next_step_of(&self, id: ProcessId) -> Ticket {
        self.all[id].next_step
    }

    fn family(&mut self, attempt: AttemptId) -> &mut Family {
        grown_to(&mut self.by_attempt, attempt.index())
    }
}

impl<'s> World<'s> {
    /// On a node with no limit, what is used does not matter.
    pub(super) fn expect_processes(&mut self, attempt: AttemptId, setup: Span) {
        if self.memory_limit(self.attempts[attempt].node).is_some() {
            self.processes.family(attempt).starts = self.schedule_in(setup, Event::ProcessesStart(attempt));
        }
    }

    fn memory_limit(&self, node: NodeId) -> Option<Bytes> {
        self.pools[self.nodes[node].pool()].spec.memory
    }

    pub(super) fn processes_start(&mut self, attempt: AttemptId) {
        let (node, task) = (self.attempts[attempt].node, &self.tasks[self.attempts[attempt].task]);
        let (task_key, attempt_key) = (task.key, task.attempt_key());
        for (index, spec) in self.stages[usize::from(task.stage)].spec.processes.iter().enumerate() {
            let (base, key) = (task_key.named(&spec.name).draw(BASE, &spec.base).0, attempt_key.named(&spec.name));
            let (next_spike, next_step) = (self.now, Ticket::NONE);
            let id = self.processes.all.insert(Process {
                attempt,
                index,
                key,
                base,
                extra: 0,
                spikes: 0,
                next_spike,
                next_step,
            });
            self.processes.family(attempt).processes.push(id);
            self.nodes[node].used_memory += base;
            if let Some(spike) = &spec.spike {
                let phase = key.draw(EVERY, &spike.every).scaled(key.fraction(PHASE));
                self.processes.all[id].next_step = self.schedule_in(phase, Event::SpikeStarts(id));
            }
        }
        self.enforce_memory_limit(node);
    }

    fn spike_of(&self, process: &Process) -> Option<&'s Spike> {
        let task = &self.tasks[self.attempts[process.attempt].task];
        self.stages[usize::from(task.stage)].spec.processes[process.index].spike.as_ref()
    }

    /// A spike that would outlast its period ends where the next begins.
    pub(super) fn spike_starts(&mut self, id: ProcessId) {
        let Some(spike) = self.spike_of(&self.processes.all[id]) else { return };
        let process = &mut self.processes.all[id];
        let (key, node) = (process.key.with(process.spikes), self.attempts[process.attempt].node);
        let (period, size) = (key.draw(EVERY, &spike.every), key.draw(SIZE, &spike.size).0);
        (process.extra, process.spikes, process.next_spike) = (size, process.spikes + 1, self.now + period);
        self.nodes[node].used_memory += size;
        self.processes.all[id].next_step =
            self.schedule_in(key.draw(LASTS, &spike.lasts).min(period), Event::SpikeEnds(id));
        self.enforce_memory_limit(node);
    }

    pub(super) fn spike_ends(&mut self, id: ProcessId) {
        let process = &mut self.processes.all[id];
        self.nodes[self.attempts[process.attempt].node].used_memory -= std::mem::take(&mut process.extra);
        let next_spike = process.next_spike;
        self.processes.all[id].next_step = self.schedule(next_spike, Event::SpikeStarts(id));
    }

    pub(super) fn end_processes(&mut self, attempt: AttemptId, node: NodeId) {
        let family = self.processes.family(attempt);
        family.starts = Ticket::NONE;
        while let Some(id) = self.processes.family(attempt).processes.pop() {
            let process = &mut self.processes.all[id];
            process.next_step = Ticket::NONE;
            self.nodes[node].used_memory -= process.base + process.extra;
            self.processes.all.release(id);
        }
    }

    /// Kills until what is left fits. The victim is the largest process, not the one that grew.
    fn enforce_memory_limit(&mut self, id: NodeId) {
        let Some(limit) = self.memory_limit(id) else { return };
        while self.nodes[id].used_memory > limit.0 {
            let (node, attempts) = (&self.nodes[id], self.attempts_on(id));
            let families = attempts.iter().filter_map(|attempt| self.processes.by_attempt.get(attempt.index()));
            let processes = families.flat_map(|family| &family.processes).map(|id| &self.processes.all[*id]);
            let Some(largest) = processes.rev().max_by_key(|process| process.base + process.extra) else { return };
            let memory_use = MemoryUse {
                node: id,
                used: Bytes(node.used_memory),
                attempts: attempts.len() as u32,
                requested: Bytes(limit.0 - node.free_memory.0),
                task: self.attempts[largest.attempt].task,
                process: largest.index,
                size: Bytes(largest.base + largest.extra),
                spiking: largest.extra > 0,
            };
            let victims = match self.pools[node.pool()].spec.oom {
                OomRule::LargestProcess => vec![largest.attempt],
                OomRule::AllTasks => attempts,
            };
            self.report(|_| Change::OutOfMemory(memory_use));
            self.lose(&victims, Cause::Oom.into());
        }
    }
}
