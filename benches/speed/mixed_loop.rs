//! The mixed case as one would write it by hand:
//! a heap of ends, and scans of the nodes and of the queue.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::case::{MEAN_DURATION, NODES, exponential};

/// Slots, and megabytes.
type Size = (u32, u32);

struct Task {
    arrived: f64,
    duration: f64,
    size: Size,
}

struct Pool {
    free: [Size; NODES],
    /// The bits of a time sort as the time does.
    ends: BinaryHeap<Reverse<(u64, usize, Size)>>,
    started: u64,
    waited: f64,
}

impl Pool {
    fn holds(&self, node: usize, task: &Task) -> bool {
        task.size.0 <= self.free[node].0 && task.size.1 <= self.free[node].1
    }

    fn start(&mut self, node: usize, task: &Task, now: f64) {
        self.free[node].0 -= task.size.0;
        self.free[node].1 -= task.size.1;
        self.ends.push(Reverse(((now + task.duration).to_bits(), node, task.size)));
        self.started += 1;
        self.waited += now - task.arrived;
    }
}

pub(crate) fn mean_wait(tasks: u64, seed: u64) -> f64 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut pool =
        Pool { free: [(16, 64_000); NODES], ends: BinaryHeap::new(), started: 0, waited: 0.0 };
    let mut queue: Vec<Task> = Vec::new();
    let mut arrival = 0.0;
    while pool.started < tasks {
        if let Some(&Reverse((end, node, size))) =
            pool.ends.peek().filter(|end| f64::from_bits(end.0.0) <= arrival)
        {
            pool.ends.pop();
            pool.free[node].0 += size.0;
            pool.free[node].1 += size.1;
            while let Some(first) = queue.iter().position(|task| pool.holds(node, task)) {
                pool.start(node, &queue.remove(first), f64::from_bits(end));
            }
            continue;
        }
        let size = (rng.random_range(1..=8), rng.random_range(1_000..24_000));
        let task = Task { arrived: arrival, duration: exponential(&mut rng, MEAN_DURATION), size };
        match (0..NODES).filter(|node| pool.holds(*node, &task)).max_by_key(|node| pool.free[*node])
        {
            Some(node) => pool.start(node, &task, arrival),
            None => queue.push(task),
        }
        arrival += exponential(&mut rng, 1.0);
    }
    pool.waited / tasks as f64
}
