//! Which pool the cluster autoscaler grows first.

use super::pending::Pending;
use crate::scenario::spec::{Expander, Offering, Pricing};
use crate::units::Instant;

/// Takes the next group to grow out of `open`, which lists the preferred one last.
/// That one also wins a tie.
pub(super) fn take_next(
    expander: Expander,
    open: &mut Vec<usize>,
    pending: &Pending<'_, '_>,
    may_add: impl Fn(usize) -> u32,
    now: Instant,
) -> Option<usize> {
    let score: fn(&Growth<'_>, Instant) -> f64 = match expander {
        Expander::Order => return open.pop(),
        _ if pending.tasks() == 0 => return open.pop(),
        Expander::LeastWaste => |growth, _| growth.waste(),
        Expander::Price => |growth, now| growth.price_of_a_slot(now),
    };
    let scores = open.iter().enumerate().rev().filter_map(|(place, &group)| {
        let growth = Growth::of(pending, group, may_add(group))?;
        Some((place, score(&growth, now)))
    });
    match scores.min_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((place, _)) => Some(open.remove(place)),
        None => open.pop(),
    }
}

/// Why it chose a pool, to follow what it saw.
pub(super) fn grounds(expander: Expander) -> &'static str {
    match expander {
        Expander::Order => "",
        Expander::LeastWaste => ", for which this pool wasted the least",
        Expander::Price => ", for which this pool cost the least",
    }
}

/// The nodes that a pool would add, and the requests that they would hold.
struct Growth<'a> {
    offering: &'a Offering,
    nodes: f64,
    slots: f64,
    memory: f64,
}

impl<'a> Growth<'a> {
    /// None if the pool would add no node.
    fn of(pending: &Pending<'_, 'a>, group: usize, most: u32) -> Option<Self> {
        let mut left = pending.loads().to_vec();
        let nodes = pending.pack(&mut left, group, most);
        let mut growth = Self {
            offering: pending.offering(group),
            nodes: nodes.into(),
            slots: 0.0,
            memory: 0.0,
        };
        for (before, after) in pending.loads().iter().zip(&left) {
            let shares = f64::from(before.count - after.count) * f64::from(before.nodes);
            growth.slots += shares * before.size.slots.as_f64();
            growth.memory += shares * before.size.memory.0 as f64;
        }
        (nodes > 0 && growth.slots > 0.0).then_some(growth)
    }

    /// The share of the new slots that would be left over, plus that of the new memory.
    fn waste(&self) -> f64 {
        let size = self.offering.size;
        let slots_used = self.slots / (self.nodes * size.slots.as_f64());
        let memory_used =
            size.memory_limit().map_or(0.0, |memory| self.memory / (self.nodes * memory.0 as f64));
        (1.0 - slots_used) + (1.0 - memory_used)
    }

    fn price_of_a_slot(&self, now: Instant) -> f64 {
        let per_hour = match &self.offering.price {
            Pricing::Fixed(price) => price.per_hour,
            Pricing::History(series) => {
                series.steps[series.steps.partition_point(|step| step.0 <= now.elapsed()) - 1].1
            }
        };
        self.nodes * per_hour / self.slots
    }
}
