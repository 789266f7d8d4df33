//! Requests for a history that records what its tasks used, and not what they asked for.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::formats::Row;
use crate::units::{Bytes, Slots};

/// The most that a stage used. Each is none where the history has requests, or no use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LargestUse {
    pub(crate) slots: Option<Slots>,
    pub(crate) memory: Option<Bytes>,
}

/// By stage. It is empty if the history has requests of both kinds.
pub(super) fn by_stage(rows: &[Row]) -> IndexMap<Arc<str>, LargestUse> {
    let lacks_slots = rows.iter().all(|row| row.slots.is_none());
    let lacks_memory = rows.iter().all(|row| row.memory.is_none());
    let mut stages = IndexMap::<Arc<str>, LargestUse>::new();
    for row in rows {
        let slots = row.slots_used.filter(|_| lacks_slots).map(whole_slots);
        let memory = row.memory_used.filter(|_| lacks_memory).map(Bytes::as_request);
        if let Some(stage) = row.stage.clone().filter(|_| slots.is_some() || memory.is_some()) {
            let most = stages.entry(stage).or_default();
            *most = LargestUse { slots: most.slots.max(slots), memory: most.memory.max(memory) };
        }
    }
    stages
}

/// A task of one thread often reads as 101%.
fn whole_slots(used: f32) -> Slots {
    const NOISE: f32 = 0.1;
    Slots::whole((used - NOISE).ceil().max(1.0) as u32).min(Slots::LIMIT)
}
