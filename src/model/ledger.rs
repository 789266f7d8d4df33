//! What a pool costs, and what the money bought.

use crate::scenario::CostPart;
use crate::scenario::spec::{self, Pricing};
use crate::units::{Instant, Span};

const MICROS_AN_HOUR: f64 = 3.6e9;

/// Slot time. Whole numbers keep it exact, so that a fixed price is multiplied in only once.
#[derive(Clone, Copy, Default)]
struct Account {
    slot_micros: u128,
    /// Slot time by its price, kept under a price history only.
    priced_slot_micros: f64,
}

pub(crate) struct Ledger<'s> {
    spec: &'s spec::Pool,
    from: Instant,
    /// Under a price history: each step's start, its price, and the integral of the price before it.
    history: Vec<(Instant, f64, f64)>,
    billed: Account,
    /// By `CostPart`. Idle is what is left of `billed`, and rounding is apart from it.
    parts: [Account; CostPart::ALL.len()],
    rounding: f64,
}

impl<'s> Ledger<'s> {
    /// A ledger that leaves out the time before `from`.
    pub(super) fn new(spec: &'s spec::Pool, from: Instant) -> Self {
        let mut history: Vec<(Instant, f64, f64)> = Vec::new();
        if let Pricing::History(series) = &spec.price {
            for &(start, price) in &series.steps {
                let start = Instant::at(start);
                history.push((start, price, history.last().map_or(0.0, |step| integral(step, start))));
            }
        }
        Self { spec, from, history, billed: Account::default(), parts: Default::default(), rounding: 0.0 }
    }

    /// Gives `slots` for `time` to a part of the cost, at the mean price of the measured period `during`.
    #[inline(always)]
    pub(super) fn spend(&mut self, part: CostPart, slots: u32, time: Span, during: (Instant, Instant)) {
        let slot_micros = u128::from(slots) * u128::from(time.micros());
        self.parts[part as usize].slot_micros += slot_micros;
        if !self.history.is_empty() {
            self.parts[part as usize].priced_slot_micros += slot_micros as f64 * self.mean_price(during);
        }
    }

    #[inline(always)]
    pub(super) fn spend_between(&mut self, part: CostPart, slots: u32, start: Instant, end: Instant) {
        let start = start.max(self.from);
        self.spend(part, slots, end - start, (start, end));
    }

    /// Bills one launch of a node, and rounds it by the pool's rules.
    pub(super) fn bill_launch(&mut self, launched: Instant, end: Instant, preempted: bool) {
        if end <= self.from && launched < self.from {
            return;
        }
        let (billing, ran, start) = (self.spec.billing, end - launched, launched.max(self.from));
        let slot_micros = u128::from(self.spec.slots) * u128::from((end - start).micros());
        self.billed.slot_micros += slot_micros;
        if !self.history.is_empty() {
            self.billed.priced_slot_micros += slot_micros as f64 * self.mean_price((start, end));
        }
        let extra = ran.max(billing.minimum).rounded_up_to(billing.increment) - ran;
        if preempted && ran <= billing.free_if_preempted_within && !billing.free_if_preempted_within.is_zero() {
            self.rounding -= self.mean_price((start, end)) * (end - start).hours();
        } else if !extra.is_zero() {
            self.rounding += self.mean_price((end, end)) * extra.hours();
        }
    }

    fn mean_price(&self, (start, end): (Instant, Instant)) -> f64 {
        if let Pricing::Fixed(price) = self.spec.price {
            return price.per_hour;
        }
        let step = |at| &self.history[self.history.partition_point(|step| step.0 <= at) - 1];
        let (first, last) = (step(start), step(end));
        if first.0 >= last.0 {
            return first.1;
        }
        (integral(last, end) - integral(first, start)) / (end - start).micros_f64()
    }

    fn money(&self, account: Account) -> f64 {
        let node_hours = |slot_micros: f64| slot_micros / f64::from(self.spec.slots) / MICROS_AN_HOUR;
        match self.spec.price {
            Pricing::Fixed(price) => price.per_hour * node_hours(account.slot_micros as f64),
            Pricing::History(_) => node_hours(account.priced_slot_micros),
        }
    }

    pub(crate) fn cost(&self) -> f64 {
        (self.money(self.billed) + self.rounding).max(0.0)
    }

    pub(crate) fn cost_of(&self, part: CostPart) -> f64 {
        match part {
            CostPart::Rounding => self.rounding,
            CostPart::Idle => self.money(self.parts.iter().fold(self.billed, |left, part| Account {
                slot_micros: left.slot_micros.saturating_sub(part.slot_micros),
                priced_slot_micros: (left.priced_slot_micros - part.priced_slot_micros).max(0.0),
            })),
            _ => self.money(self.parts[part as usize]),
        }
    }

    /// Useful and billed slot time, in one unit.
    pub(crate) fn useful_and_billed(&self) -> (u128, u128) {
        (self.parts[CostPart::Useful as usize].slot_micros, self.billed.slot_micros)
    }
}

fn integral(&(start, price, before): &(Instant, f64, f64), until: Instant) -> f64 {
    before + price * (until - start).micros_f64()
}
