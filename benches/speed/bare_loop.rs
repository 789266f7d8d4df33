//! The cases on nothing but a binary heap: the least that an event loop can do.
//! It measures the mean wait alone.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::case::{Case, MEAN_DURATION, MEAN_LIFETIME, MEAN_OUTAGE, NODES, exponential};

/// An event is one word:
/// the bits of its time, which sort as the time does, with its node in the lowest byte.
fn event(time: f64, node: usize) -> Reverse<u64> {
    Reverse(time.to_bits() & !0xff | node as u64)
}

pub(crate) fn mean_wait(case: &Case, tasks: u64, seed: u64) -> f64 {
    let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    if case.is_preemptible {
        with_preemption(case, tasks, rng)
    } else {
        without_preemption(case, tasks, rng)
    }
}

/// Nodes are all alike, so only their number is kept. The next arrival stays out of the heap.
fn without_preemption(case: &Case, tasks: u64, mut rng: Xoshiro256PlusPlus) -> f64 {
    let (mut ends, mut queue) = (BinaryHeap::<Reverse<u64>>::new(), VecDeque::new());
    let (mut arrival, mut started, mut waited) = (0.0, 0, 0.0);
    while started < tasks {
        if let Some(&Reverse(end)) = ends.peek().filter(|end| f64::from_bits(end.0) <= arrival) {
            ends.pop();
            if let Some(arrived) = queue.pop_front() {
                let now = f64::from_bits(end);
                ends.push(event(now + exponential(&mut rng, MEAN_DURATION), 0));
                (started, waited) = (started + 1, waited + now - arrived);
            }
            continue;
        }
        if ends.len() < NODES {
            ends.push(event(arrival + exponential(&mut rng, MEAN_DURATION), 0));
            started += 1;
        } else {
            queue.push_back(arrival);
        }
        arrival += exponential(&mut rng, case.mean_gap());
    }
    waited / tasks as f64
}

#[derive(Clone, Copy, Default)]
struct Task {
    arrived: f64,
    ready: f64,
    duration: f64,
}

/// A node that is busy or away has one event:
/// the sooner of its task's end and its own loss, or its return.
/// An idle node has none; its loss is noticed when it is next wanted.
fn with_preemption(case: &Case, tasks: u64, mut rng: Xoshiro256PlusPlus) -> f64 {
    let mut lost_at: [f64; NODES] = std::array::from_fn(|_| exponential(&mut rng, MEAN_LIFETIME));
    let mut doomed: [Option<Task>; NODES] = [None; NODES];
    let (mut events, mut queue, mut idle) =
        (BinaryHeap::<Reverse<u64>>::new(), VecDeque::<Task>::new(), Vec::from_iter(0..NODES));
    let (mut arrival, mut finished, mut waited) = (0.0, 0, 0.0);
    while finished < tasks {
        let now = if let Some(&Reverse(next)) =
            events.peek().filter(|next| f64::from_bits(next.0) <= arrival)
        {
            events.pop();
            let (now, node) = (f64::from_bits(next), (next & 0xff) as usize);
            if let Some(task) = doomed[node].take() {
                queue.insert(
                    queue.partition_point(|other| other.arrived < task.arrived),
                    Task { ready: now, ..task },
                );
                lost_at[node] = lost_at[node].min(now);
            }
            idle.push(node);
            now
        } else {
            let now = arrival;
            queue.push_back(Task {
                arrived: now,
                ready: now,
                duration: exponential(&mut rng, MEAN_DURATION),
            });
            arrival += exponential(&mut rng, case.mean_gap());
            now
        };
        while let (Some(&task), Some(&node)) = (queue.front(), idle.last()) {
            if lost_at[node] <= now {
                let back = lost_at[node] + exponential(&mut rng, MEAN_OUTAGE);
                lost_at[node] = back + exponential(&mut rng, MEAN_LIFETIME);
                if back > now {
                    idle.pop();
                    events.push(event(back, node));
                }
                continue;
            }
            queue.pop_front();
            idle.pop();
            waited += now - task.ready;
            if now + task.duration < lost_at[node] {
                finished += 1
            } else {
                doomed[node] = Some(task)
            }
            events.push(event(lost_at[node].min(now + task.duration), node));
        }
    }
    waited / tasks as f64
}
