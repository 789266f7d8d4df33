//! What is worked out once for all the tasks of a stage.

use crate::engine::Key;
use crate::model::schedule::{ClassId, Destination, Scheduler};
use crate::scenario::Scenario;
use crate::scenario::spec::{self, Arrivals};
use crate::units::{Dist, Resources, Span};

/// Where tasks go, as the scheduler knows it too.
#[derive(Clone, Copy)]
pub(super) struct Target<'s> {
    pub(super) destination: Destination<'s>,
    pub(super) class: ClassId,
}

pub(super) struct Stage<'s> {
    pub(super) spec: &'s spec::Stage,
    pub(super) workload: usize,
    pub(super) key: Key,
    /// Where its tasks go at first, and once they have fallen back.
    targets: [Target<'s>; 2],
    /// The size of every task, if they all have the same.
    pub(super) fixed_size: Option<Resources>,
    pub(super) falls_back_after: Option<Span>,
    /// Its attempts are nothing but work, and only their nodes can make them fail.
    pub(super) is_plain: bool,
}

impl<'s> Stage<'s> {
    pub(super) fn new(
        scenario: &Scenario,
        index: usize,
        spec: &'s spec::Stage,
        key: Key,
        scheduler: &mut Scheduler<'s>,
    ) -> Self {
        let workload = &scenario.workloads[index];
        let fallback = spec.failure.fallback.as_ref();
        let first = Destination::of(&spec.destination);
        let second = fallback.map_or(first, |fallback| Destination::Pools(&fallback.pools));
        let target = |destination| Target { destination, class: scheduler.class(destination, workload.priority) };
        let is_replayed = matches!(workload.arrivals, Arrivals::Trace(_));
        Self {
            spec,
            workload: index,
            key: key.named(&spec.name),
            targets: [first, second].map(target),
            fixed_size: match (&spec.slots, &spec.memory) {
                (&Dist::Fixed(slots), &Dist::Fixed(memory)) if !is_replayed => Some(Resources { slots, memory }),
                _ => None,
            },
            falls_back_after: fallback.and_then(|fallback| fallback.after),
            is_plain: is_plain(spec) && !scenario.pools.iter().any(spec::Pool::delays_starts),
        }
    }

    #[inline]
    pub(super) fn target(&self, fell_back: bool) -> Target<'s> {
        self.targets[usize::from(fell_back)]
    }
}

fn is_plain(spec: &spec::Stage) -> bool {
    let cannot_fail =
        spec.timeout.is_none() && spec.error_chance.0 == 0.0 && spec.bug_chance.0 == 0.0 && spec.processes.is_empty();
    cannot_fail && spec.setup == Dist::Fixed(Span::ZERO) && spec.checkpoint.is_none()
}
