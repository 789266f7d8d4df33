//! The cases on the `simcore` crate:
//! one component, ordered arrivals, no cancelled events, and the mean wait alone.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::Serialize;
use simcore::{Event, EventHandler, Simulation, SimulationContext};

use crate::case::{Case, MEAN_DURATION, MEAN_LIFETIME, MEAN_OUTAGE, NODES, exponential};

/// It has no size, so that boxing it allocates nothing.
/// The event's source tells which node it is about.
#[derive(Clone, Serialize)]
struct Wake;

const ARRIVALS: u32 = NODES as u32;

#[derive(Clone, Copy)]
struct Task {
    arrived: f64,
    ready: f64,
    duration: f64,
}

struct Pool {
    case: Case,
    context: SimulationContext,
    rng: Xoshiro256PlusPlus,
    queue: VecDeque<Task>,
    /// An idle node has no event; its loss is noticed when it is next wanted.
    idle: Vec<usize>,
    lost_at: [f64; NODES],
    doomed: [Option<Task>; NODES],
    finished: u64,
    waited: f64,
}

impl Pool {
    fn wake(&self, node: usize, delay: f64) {
        self.context.emit_as(Wake, node as u32, self.context.id(), delay);
    }

    fn expect_arrival(&mut self) {
        self.context.emit_ordered_as(
            Wake,
            ARRIVALS,
            self.context.id(),
            exponential(&mut self.rng, self.case.mean_gap()),
        );
    }

    fn start_tasks(&mut self, now: f64) {
        while let (Some(&task), Some(&node)) = (self.queue.front(), self.idle.last()) {
            if self.lost_at[node] <= now {
                let back = self.lost_at[node] + exponential(&mut self.rng, MEAN_OUTAGE);
                self.lost_at[node] = back + exponential(&mut self.rng, MEAN_LIFETIME);
                if back > now {
                    self.idle.pop();
                    self.wake(node, back - now);
                }
                continue;
            }
            self.queue.pop_front();
            self.idle.pop();
            self.waited += now - task.ready;
            if now + task.duration < self.lost_at[node] {
                self.finished += 1
            } else {
                self.doomed[node] = Some(task)
            }
            self.wake(node, task.duration.min(self.lost_at[node] - now));
        }
    }
}

impl EventHandler for Pool {
    fn on(&mut self, Event { time: now, src, .. }: Event) {
        if src == ARRIVALS {
            let duration = exponential(&mut self.rng, MEAN_DURATION);
            self.queue.push_back(Task { arrived: now, ready: now, duration });
            self.expect_arrival();
        } else {
            let node = src as usize;
            if let Some(task) = self.doomed[node].take() {
                let place = self.queue.partition_point(|other| other.arrived < task.arrived);
                self.queue.insert(place, Task { ready: now, ..task });
                self.lost_at[node] = self.lost_at[node].min(now);
            }
            self.idle.push(node);
        }
        self.start_tasks(now);
    }
}

pub(crate) fn mean_wait(case: &Case, tasks: u64, seed: u64) -> f64 {
    let (mut simulation, mut rng) =
        (Simulation::new(seed), Xoshiro256PlusPlus::seed_from_u64(!seed));
    let lifetime =
        |_| if case.is_preemptible { exponential(&mut rng, MEAN_LIFETIME) } else { f64::INFINITY };
    let pool = Rc::new(RefCell::new(Pool {
        case: *case,
        context: simulation.create_context("pool"),
        lost_at: std::array::from_fn(lifetime),
        rng,
        queue: VecDeque::new(),
        idle: (0..NODES).collect(),
        doomed: [None; NODES],
        finished: 0,
        waited: 0.0,
    }));
    simulation.add_handler("pool", pool.clone());
    pool.borrow_mut().expect_arrival();
    while pool.borrow().finished < tasks {
        simulation.steps(1_000);
    }
    let pool = pool.borrow();
    pool.waited / pool.finished as f64
}
