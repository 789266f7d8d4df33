//! `[workloads.NAME.stages.NAME]`, and the order among them.

use super::task::{self, Destinations};
use crate::error::{Error, Result};
use crate::scenario::read::fit::{self, AllowedHosts};
use crate::scenario::read::{Names, Table};
use crate::scenario::spec::{Nodes, Stage, Width};
use crate::units::Dist;

/// Never empty, and free of cycles.
pub(super) fn read(
    workload: &Table,
    destinations: Destinations,
    hosts: AllowedHosts,
) -> Result<Vec<Stage>> {
    let tables = workload.named("stages");
    if tables.is_empty() {
        return Ok(vec![plain_stage(workload, workload.get("tasks")?, destinations, hosts)?]);
    }
    workload.at_most_one_of(&["pools", "runners"])?;
    let names = Names::of("stages", &tables);
    let read_one = |own: &Table| {
        let table = task::inheriting(own, workload);
        let needs =
            |key| own.given(key).map_or(Ok(Vec::new()), |field| names.list(&field.items()?));
        let (needs, needs_each) = (needs("needs")?, needs("needs_each")?);
        let tasks = if needs_each.is_empty() || own.has("tasks") {
            table.get("tasks")?
        } else {
            Dist::Fixed(1)
        };
        Ok(Stage {
            name: own.name(),
            needs,
            needs_each,
            ..plain_stage(&table, tasks, destinations, hosts)?
        })
    };
    let mut stages: Vec<Stage> = tables.iter().map(read_one).collect::<Result<_>>()?;
    let order = order(&stages, &tables)?;
    pair_up(&mut stages, &order, &tables)?;
    Ok(stages)
}

fn plain_stage(
    table: &Table,
    tasks: Dist<u32>,
    destinations: Destinations,
    hosts: AllowedHosts,
) -> Result<Stage> {
    let mut stage = task::read(table, tasks, table.get("duration")?, destinations)?;
    let refuse =
        |key, cause: &str, remedy: &str| Err(table.blame(key, Error::new(cause).help(remedy)));
    if stage.rightsize.is_on() {
        return refuse(
            "rightsize",
            "without a `trace` no use is recorded",
            "set `slots` and `memory` instead",
        );
    }
    if stage.nodes == Nodes::Recorded {
        return refuse(
            "nodes",
            "without a `trace` no nodes are recorded",
            r#"give a number, or "any""#,
        );
    }
    if stage.memory_enforced && stage.processes.is_empty() {
        return refuse(
            "memory_enforced",
            "nothing says what a task really uses",
            "add `processes`, or remove this",
        );
    }
    let (size, width) =
        stage.nodes.split(stage.largest_request(), None, |nodes| nodes.max().unwrap_or(1));
    fit::check_stage(table, &stage, size, hosts)?;
    stage.wide_tasks.extend((width != Width::ONE).then_some((size, width)));
    Ok(stage)
}

fn needed(stage: &Stage) -> impl Iterator<Item = usize> {
    stage.needs.iter().chain(&stage.needs_each).copied()
}

/// The stages, each after those it needs.
fn order(stages: &[Stage], tables: &[Table]) -> Result<Vec<usize>> {
    let mut unmet: Vec<usize> = stages.iter().map(|stage| needed(stage).count()).collect();
    let mut dependants = vec![Vec::new(); stages.len()];
    for (index, stage) in stages.iter().enumerate() {
        needed(stage).for_each(|need| dependants[need].push(index));
    }
    let mut ready: Vec<usize> = (0..stages.len()).filter(|index| unmet[*index] == 0).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop() {
        order.push(index);
        for &dependant in &dependants[index] {
            unmet[dependant] -= 1;
            ready.extend((unmet[dependant] == 0).then_some(dependant));
        }
    }
    match unmet.iter().position(|count| *count > 0) {
        Some(stuck) => Err(cycle_from(stuck, stages, &unmet, tables)),
        None => Ok(order),
    }
}

/// A stage with unmet needs has a need that is in the same state, so following those must come
/// round.
fn cycle_from(stuck: usize, stages: &[Stage], unmet: &[usize], tables: &[Table]) -> Error {
    let mut walk = Vec::new();
    let mut current = stuck;
    while !walk.contains(&current) {
        walk.push(current);
        current = needed(&stages[current]).find(|need| unmet[*need] > 0).unwrap_or(current);
    }
    let cycle: Vec<usize> =
        walk.into_iter().skip_while(|index| *index != current).chain([current]).collect();
    let key = if stages[current].needs.contains(&cycle[1]) { "needs" } else { "needs_each" };
    let names: Vec<&str> = cycle.iter().map(|index| stages[*index].name.as_str()).collect();
    let error = Error::new(format!("the stages form a cycle: {}", names.join(" needs ")));
    tables[current].blame(key, error.help("remove one of these needs"))
}

/// Gives each stage with `needs_each` the number of tasks of the stages that it pairs with.
fn pair_up(stages: &mut [Stage], order: &[usize], tables: &[Table]) -> Result<()> {
    // The stage whose draw decides each stage's number of tasks.
    let mut drawn_by: Vec<usize> = (0..stages.len()).collect();
    for &index in order {
        let Some((&first, others)) = stages[index].needs_each.split_first() else { continue };
        let tasks = stages[first].tasks.clone();
        let partner = &stages[first].name;
        let agrees = |other: usize| {
            drawn_by[other] == drawn_by[first]
                || (matches!(tasks, Dist::Fixed(_)) && stages[other].tasks == tasks)
        };
        if let Some(&other) = others.iter().find(|other| !agrees(**other)) {
            let cause = format!(
                "`{partner}` and `{}` may differ in their number of tasks",
                stages[other].name
            );
            let remedy =
                "give both the same fixed `tasks`, or wait for one of them whole, with `needs`";
            return Err(tables[index].blame("needs_each", Error::new(cause).help(remedy)));
        }
        if tables[index].has("tasks") && stages[index].tasks != tasks {
            let error =
                Error::new(format!("with `needs_each`, a stage has as many tasks as `{partner}`"));
            return Err(
                tables[index].blame("tasks", error.help("remove `tasks` here, or use `needs`"))
            );
        }
        (stages[index].tasks, drawn_by[index]) = (tasks, drawn_by[first]);
    }
    Ok(())
}
