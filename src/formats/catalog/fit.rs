//! Whether a task fits on what a pool may launch.

use super::{Catalog, Filters, Offering};
use crate::error::{Error, Result};
use crate::units::Bytes;

impl Offering {
    pub(crate) fn holds(&self, slots: f64, memory: Bytes) -> bool {
        slots <= self.usable_slots && memory <= self.usable_memory
    }
}

impl Catalog {
    /// Refuses a task that fits none of `offerings`, which `filters` gave, and names the smallest type that holds it.
    pub(crate) fn check_fit(&self, filters: &Filters, offerings: &[Offering], slots: f64, memory: Bytes) -> Result<()> {
        if offerings.iter().any(|offering| offering.holds(slots, memory)) {
            return Ok(());
        }
        let mut cause = format!("a task of {} fits no offering", size(slots, memory));
        if let Some(largest) = offerings.iter().max_by_key(|offering| by_size(offering)) {
            let room = size(largest.usable_slots, largest.usable_memory);
            cause += &format!(": the largest, {}, has {room} for tasks", largest.instance_type.name);
        }
        let any_type = Filters { types: Vec::new(), zones: Vec::new(), ..filters.clone() };
        let all = self.select(&any_type).map(|selection| selection.offerings).unwrap_or_default();
        let remedy = match all.iter().filter(|offering| offering.holds(slots, memory)).min_by_key(|it| by_size(it)) {
            Some(smallest) => {
                format!("the smallest type that would hold it is {}: add it to `types`", smallest.instance_type.name)
            }
            None => {
                "no type of this catalog would hold it: ask for less, or give a catalog with larger types".to_owned()
            }
        };
        Err(Error::new(cause).help(remedy))
    }
}

/// The price settles a tie.
fn by_size(offering: &Offering) -> (u64, Bytes, u64) {
    ((offering.instance_type.slots * 1e3) as u64, offering.instance_type.memory, offering.price.to_bits())
}

fn size(slots: f64, memory: Bytes) -> String {
    let slots = if slots == 1.0 { "1 slot".to_owned() } else { format!("{slots} slots") };
    if memory.0 == 0 { slots } else { format!("{slots} and {memory}") }
}
