//! `[faults.NAME]`

pub(super) mod keys;
mod read;

pub(super) use self::read::read;
use crate::units::{Dist, Share, Span};

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) name: String,
    pub(crate) pools: Vec<usize>,
    pub(crate) trigger: Trigger,
    pub(crate) effect: Effect,
    pub(crate) lasts: Option<Dist<Span>>,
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
    FailTasks { after: Dist<Span> },
    HangTasks,
    Unusable,
    NoCapacity,
}
