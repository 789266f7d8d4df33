//! The kind `aws_batch`.

use super::provisioner::{Provisioner, SLOTS_PER_POOL, SlotCount};
use super::{Known, Rule, SizedPool};
use crate::error::{Error, Result};
use crate::scenario::keys::prelude::*;
use crate::scenario::read::Table;
use crate::units::Span;

#[derive(Clone, Debug)]
pub(crate) struct AwsBatchRule {
    pub(crate) provisioner: Provisioner,
    pub(crate) min_slots: SlotCount,
    pub(crate) idle_for: Span,
}

const OWN: &[&str] = &[AwsBatchRule::KIND];
const STRATEGIES: &[&str] = &["best_fit", "best_fit_progressive", "capacity", "price_capacity"];

impl Rule for AwsBatchRule {
    const KIND: &str = "aws_batch";

    #[rustfmt::skip]
    const KEYS: &[KeySpec] = &[
        key("min_slots", SLOTS_PER_POOL, Is("0"), "Nominal slots that stay up: of its pools together, or in a table, of each.").only(OWN),
        key("strategy", OneOf(STRATEGIES), Is("best_fit"), "How an offering is picked. `best_fit` waits for its one type.").only(OWN),
        key("interval", Interval, Is("1m"), "The time between looks (assumed).").only(OWN),
        key("idle_for", Time, Is("2m"), "A node is removed once it has been idle this long (assumed).").only(OWN),
    ];

    fn read(table: &Table, known: Known) -> Result<Self> {
        let provisioner = Provisioner::read(table, known, STRATEGIES)?;
        let min_slots = SlotCount::read(&table.field("min_slots")?, &provisioner.pools, known)?;
        let total = |count: &SlotCount| match count {
            SlotCount::Together(slots) => Some(*slots),
            SlotCount::Each(each) => each.iter().copied().sum(),
        };
        let is_above_max = match &min_slots {
            SlotCount::Together(least) => {
                total(&provisioner.max_slots).is_some_and(|most| *least > most)
            }
            SlotCount::Each(each) => {
                let is_above = |(place, least)| {
                    provisioner.max_slots.of(place).is_some_and(|most| Some(most) < least)
                };
                let least: u64 = each.iter().flatten().sum();
                each.iter().copied().enumerate().any(is_above)
                    || total(&provisioner.max_slots).is_some_and(|most| least > most)
            }
        };
        if is_above_max {
            let error = Error::new("this is above `max_slots`")
                .help("lower `min_slots`, or raise `max_slots`");
            return Err(table.blame("min_slots", error));
        }
        Ok(Self { provisioner, min_slots, idle_for: table.get("idle_for")? })
    }

    fn pools(&self) -> Vec<SizedPool> {
        self.provisioner.sized_pools(None)
    }
}
