//! The machinery of a discrete-event simulation. It knows nothing of pools.

mod arena;
mod bitset;
mod gauge;
mod histogram;
mod overflow;
mod queue;
mod random;
mod wheel;

pub(crate) use arena::{Arena, Id, define_id, grown_to};
pub(crate) use bitset::BitSet;
pub(crate) use gauge::Gauge;
pub(crate) use histogram::Histogram;
pub(crate) use queue::{Due, EventQueue, Moment, Ticket};
pub(crate) use random::{Key, Purpose, note_chance, watch_draws};
