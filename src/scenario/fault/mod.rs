//! `[faults.NAME]`

mod groups;
pub(super) mod keys;
mod read;

pub(super) use self::read::read;
use crate::units::{Dist, Share, Span};

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) name: String,
    pub(crate) pools: Vec<usize>,
    /// Those of its pools' offerings that it strikes. Each group has a schedule of its own.
    pub(crate) groups: Vec<FaultGroup>,
    pub(crate) trigger: Trigger,
    pub(crate) effect: Effect,
    pub(crate) lasts: Option<Dist<Span>>,
}

/// Offerings that are struck together.
#[derive(Clone, Debug)]
pub(crate) struct FaultGroup {
    /// Their zone, family, type or offering; empty without `per`.
    pub(crate) name: String,
    /// Each as a pool and a place among its offerings, in order.
    offerings: Vec<(usize, usize)>,
}

impl FaultGroup {
    fn new(name: String, mut offerings: Vec<(usize, usize)>) -> Self {
        offerings.sort_unstable();
        Self { name, offerings }
    }

    pub(crate) fn offerings(&self) -> &[(usize, usize)] {
        &self.offerings
    }

    pub(crate) fn has(&self, pool: usize, offering: usize) -> bool {
        self.offerings.binary_search(&(pool, offering)).is_ok()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Trigger {
    Boot {
        chance: Share,
    },
    Return {
        chance: Share,
    },
    At {
        time: Span,
        nodes: Victims,
    },
    /// The first strike comes one gap after time 0. The mean gap is above zero.
    Every {
        gap: Dist<Span>,
        nodes: Victims,
    },
}

/// How many of the nodes that are up a fault strikes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Victims {
    Count(u32),
    Share(Share),
}

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Preempt,
    FailTasks {
        after: Dist<Span>,
    },
    HangTasks,
    Unusable,
    NoCapacity,
    /// `Preempt` and `NoCapacity` together, for spot offerings only.
    Shortage,
}
