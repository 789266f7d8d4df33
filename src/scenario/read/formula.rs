//! An autoscaler of the kind `azure_formula`.

use std::path::PathBuf;
use std::sync::Arc;

use super::field::Field;
use super::names::Names;
use super::table::Table;
use crate::error::{Error, Place, Result};
use crate::formats::text;
use crate::formula::{Formula, PoolFacts, SyntaxError, traps};
use crate::limits;
use crate::scenario::spec::{AfterPreemption, FormulaRule, Pool, Scenario, Stage, Venue};
use crate::units::Span;

pub(super) fn read(table: &Table, scenario: &Scenario, pools: &Names) -> Result<FormulaRule> {
    let interval = table.get("interval")?;
    if !(Span::MINUTE * 5..=Span::WEEK).contains(&interval) {
        let error = Error::new(format!("Azure does not allow an interval of {interval}"));
        return Err(table.blame("interval", error.help("use 5m to 168h")));
    }
    table.at_most_one_of(&["formula", "file"])?;
    let formula = match (table.given("formula"), table.given("file")) {
        (Some(field), _) => inline(table, &field)?,
        (_, Some(field)) => from_file(table, &field)?,
        _ => return Err(table.error("the formula is missing").help("give it as `formula`, or name its `file`")),
    };
    let rule =
        FormulaRule { formula, dedicated: pools.optional(table, "dedicated")?, spot: pools.optional(table, "spot")? };
    let Some(main_pool) = rule.spot.or(rule.dedicated) else {
        return Err(table.error("the formula has no pool to size").help("name one in `dedicated`, `spot` or both"));
    };
    let pool = &scenario.pools[main_pool];
    let facts = PoolFacts {
        start_time: scenario.start_time,
        interval,
        slots_per_node: pool.slots,
        tasks_per_node: tasks_per_node(scenario, &rule, pool),
        has_dedicated: rule.dedicated.is_some(),
        has_spot: rule.spot.is_some(),
        keeps_preempted: rule.spot.is_some() && keeps_preempted(pool),
    };
    // The formula lives as long as the cache, so its address names it.
    for trap in table.context.files.once((Arc::as_ptr(&rule.formula), facts), || traps(&rule.formula, &facts)) {
        table.context.warn(format!("{}: {trap}", table.path));
    }
    Ok(rule)
}

fn inline(table: &Table, field: &Field) -> Result<Arc<Formula>> {
    let text = field.text()?;
    let parsed = table.context.files.once(text, || Formula::parse(text).map(Arc::new));
    parsed.map_err(|SyntaxError { range, error }| {
        field.blame(error.at(match field.node.origin.find(text) {
            Some((name, whole, start)) => Place::span(name, whole, start + range.start..start + range.end),
            None => Place::span("the formula", text, range),
        }))
    })
}

fn from_file(table: &Table, field: &Field) -> Result<Arc<Formula>> {
    let path: PathBuf = field.read()?;
    let parsed = table.context.files.once(&path, || {
        let text = text::read(&path, limits::SETTINGS_BYTES)?;
        Formula::parse(&text).map(Arc::new).map_err(|error| error.locate(path.display(), &text))
    });
    parsed.map_err(|error| field.blame(error))
}

/// Of the largest typical task that may run on the rule's pools.
fn tasks_per_node(scenario: &Scenario, rule: &FormulaRule, pool: &Pool) -> u32 {
    let is_scaled = |pool: &usize| [rule.spot, rule.dedicated].contains(&Some(*pool));
    let runs_here = |stage: &&Stage| matches!(&stage.venue, Venue::Pools(pools) if pools.iter().any(is_scaled));
    let fit = |stage: &Stage| {
        let by_memory = pool.memory.and_then(|memory| memory.0.checked_div(stage.memory.quantile(0.5).0));
        (pool.slots / stage.slots.quantile(0.5)).min(by_memory.and_then(|fit| fit.try_into().ok()).unwrap_or(u32::MAX))
    };
    let stages = scenario.workloads.iter().flat_map(|workload| &workload.stages);
    stages.filter(runs_here).map(fit).min().unwrap_or(pool.slots).max(1)
}

fn keeps_preempted(pool: &Pool) -> bool {
    let loss = &pool.preemption;
    loss.then == AfterPreemption::Return
        && (loss.lifetime.is_some() || loss.max_lifetime.is_some() || loss.trace.is_some())
}
