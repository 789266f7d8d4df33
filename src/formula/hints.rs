//! What a formula gives away about the pool that it was written for.

use jiff::Timestamp;

use super::functions::Function;
use super::probe::{BACKLOG, PoolFacts, Probe};
use super::syntax::{Expr, ExpressionKind, Formula, Variable};
use super::value::{FormulaOperator, FormulaValue, parse_time};
use crate::units::Span;

impl Formula {
    /// The time that the formula counts the pool's age from, as in `age = time() - time("...")`.
    pub(crate) fn birth(&self) -> Option<Timestamp> {
        self.statements.iter().find_map(|statement| {
            let ExpressionKind::Chain(first, links) = &statement.value.kind else { return None };
            let link = links.first().filter(|link| link.operator == FormulaOperator::Subtract)?;
            match (time_arguments(first)?, time_arguments(&link.operand)?) {
                ([], [Expr { kind: ExpressionKind::Constant(FormulaValue::Text(text)), .. }]) => {
                    parse_time(text)
                }
                _ => None,
            }
        })
    }

    /// The name and value of a constant such as `maxTasksPerNode = 4`.
    pub(crate) fn slots_constant(&self) -> Option<(&str, u32)> {
        self.statements.iter().find_map(|statement| {
            match (statement.assigns?, &statement.value.kind) {
                (Variable::User(index), ExpressionKind::Constant(FormulaValue::Number(slots)))
                    if (1.0..=256.0).contains(slots) =>
                {
                    let name = &self.names.users[index];
                    let letters = name.to_lowercase().replace('_', "");
                    let is_slots = ["taskspernode", "slotspernode", "taskspervm"]
                        .iter()
                        .any(|end| letters.ends_with(end));
                    is_slots.then_some((name.as_str(), *slots as u32))
                }
                _ => None,
            }
        })
    }

    /// The nodes that an empty pool grows to under a long queue.
    pub(crate) fn largest_pool(&self, start_time: Timestamp, slots_per_node: u32) -> u32 {
        Probe::new(self, &usual_pool(start_time, slots_per_node)).grown_for(BACKLOG).nodes()
    }

    /// Whether samples that come a minute late stall it, though real pools would not: it quietly
    /// grows a pool less, or it fails on a window of three minutes or more, which real pools have
    /// been seen to fill.
    pub(crate) fn needs_prompt_samples(&self, start_time: Timestamp) -> bool {
        /// Four samples of six.
        const LEFT_OF_THREE_MINUTES: f64 = 66.0;
        let facts = PoolFacts { lag: Span::MINUTE, ..usual_pool(start_time, 1) };
        let probe = Probe::new(self, &facts);
        probe.is_stunted_by_lag()
            || probe.samples_at_failure().is_some_and(|percent| percent > LEFT_OF_THREE_MINUTES)
    }
}

fn usual_pool(start_time: Timestamp, slots_per_node: u32) -> PoolFacts {
    PoolFacts {
        start_time,
        interval: Span::MINUTE * 15,
        lag: Span::ZERO,
        slots_per_node,
        tasks_per_node: slots_per_node,
        has_dedicated: true,
        has_spot: true,
        keeps_preempted: false,
    }
}

fn time_arguments(expr: &Expr) -> Option<&[Expr]> {
    if let ExpressionKind::Call(Function::Time, arguments) = &expr.kind {
        Some(arguments)
    } else {
        None
    }
}
