//! One look of the controller: what it can ask of Kubernetes and of GitHub, and what that costs.

use crate::control::context::Caller;
use crate::control::{Command, ControllerContext, ListingView, Order, PodView, Restraint, View};
use crate::model::RunnerId;
use crate::scenario::spec::FleetSpec;
use crate::units::{Instant, Span};

const PAGE: u32 = 100;
/// A registration token lasts an hour, and is renewed with under 3 minutes left.
const TOKEN_IS_USED_FOR: Span = Span::from_secs(57 * 60);

pub(super) struct Session<'a, 's> {
    pub(super) now: Instant,
    pub(super) fleet: usize,
    pub(super) spec: &'s FleetSpec,
    pub(super) view: &'a dyn View<'s>,
    pub(super) context: &'a mut ControllerContext,
    pub(super) token_expires: &'a mut Instant,
    pub(super) orders: Vec<Order>,
}

impl Session<'_, '_> {
    pub(super) fn runner(&self, number: u32) -> RunnerId {
        RunnerId { fleet: self.fleet as u32, number }
    }

    pub(super) fn pod(&self, number: u32) -> Option<PodView> {
        self.view.pod(self.runner(number))
    }

    /// A runner's entry, in a list that the caller has paid for.
    pub(super) fn listing(&self, number: u32) -> ListingView {
        self.view.listing(self.runner(number))
    }

    /// Says if the budget allowed all the calls.
    pub(super) fn call(&mut self, count: u64) -> bool {
        self.context.call(self.now, Caller::Fleet(self.fleet), self.spec.api, count)
    }

    /// Pays for reading the whole list of runners, `times` over.
    pub(super) fn list_runners(&mut self, times: u32) -> bool {
        self.call(u64::from(times) * pages(self.view.registered(self.fleet), PAGE))
    }

    /// Says if the pod could be ordered: its agent needs a token.
    pub(super) fn start_pod(&mut self, number: u32, new_name: bool) -> bool {
        if self.now >= *self.token_expires {
            if !self.call(1) {
                return false;
            }
            *self.token_expires = self.now + TOKEN_IS_USED_FOR;
        }
        self.orders.push(Command::StartPod { runner: self.runner(number), new_name }.into());
        true
    }

    /// Says why the fleet has fewer pods than are wanted.
    pub(super) fn explain_shortfall(&mut self, restraint: Restraint) {
        self.context.shortfalls[self.fleet] = restraint;
    }

    pub(super) fn order(&mut self, command: Command, age: Span, saw: impl FnOnce() -> String) {
        self.orders.push(self.context.order(command, age, saw));
    }
}

/// Even an empty list takes a call.
pub(super) fn pages(items: u32, page: u32) -> u64 {
    items.div_ceil(page).max(1).into()
}
