//! `health`: acts on nodes that keep failing tasks, or stay unusable.

use crate::control::{Command, Controller, ControllerContext, NodeView, Order, View};
use crate::scenario::spec::HealthPolicy;
use crate::units::{Instant, Span, counted};

pub(crate) struct HealthCheck {
    pool: usize,
    spec: HealthPolicy,
    next_look: Instant,
    /// The version of the world at the last look, and when a node that was unusable then will have
    /// been so too long.
    quiet: (u64, Instant),
}

impl HealthCheck {
    pub(crate) fn new(pool: usize, spec: HealthPolicy) -> Self {
        Self { pool, spec, next_look: Instant::ZERO, quiet: (0, Instant::ZERO) }
    }

    fn keeps_failing(&self, node: &NodeView) -> bool {
        self.spec.after_failures.is_some_and(|limit| node.failures_in_a_row >= limit)
    }

    fn stays_unusable(&self, node: &NodeView, now: Instant) -> bool {
        self.spec
            .unusable_for
            .zip(node.unusable_since)
            .is_some_and(|(limit, since)| now - since >= limit)
    }
}

impl<'s> Controller<'s> for HealthCheck {
    fn next_look(&self) -> Instant {
        self.next_look
    }

    fn look(&mut self, view: &dyn View<'s>, context: &mut ControllerContext) -> Vec<Order> {
        let now = view.now();
        self.next_look = now + self.spec.interval;
        if self.quiet.0 == view.version() && now < self.quiet.1 {
            return Vec::new();
        }
        let nodes = view.irregular_nodes(self.pool);
        let overdue =
            nodes.iter().filter_map(|node| Some(node.unusable_since? + self.spec.unusable_for?));
        self.quiet =
            (view.version(), overdue.filter(|at| *at > now).min().unwrap_or(Instant::NEVER));
        let members = f64::from(view.pool(self.pool).members);
        let most_at_once = ((self.spec.max_share.0 * members + 1e-9) as usize).max(1);
        let room =
            most_at_once.saturating_sub(nodes.iter().filter(|node| node.is_under_action).count());
        let is_unhealthy =
            |node: &&NodeView| self.keeps_failing(node) || self.stays_unusable(node, now);
        let order = |node: &NodeView| {
            context.order(Command::Heal(node.name.id, self.spec.action), Span::ZERO, || match node
                .unusable_since
            {
                Some(since) => {
                    format!("a node that had been unusable for {}", (now - since).rough())
                }
                None => format!(
                    "a node that had failed {} in a row",
                    counted(node.failures_in_a_row, "attempt")
                ),
            })
        };
        nodes
            .iter()
            .filter(|node| !node.is_under_action)
            .filter(is_unhealthy)
            .take(room)
            .map(order)
            .collect()
    }
}
