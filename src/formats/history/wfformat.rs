//! WfCommons' WfFormat: one workflow, with its graph and run times.

use rustc_hash::FxHashMap;

use super::builder::{Builder, Entry};
use crate::error::{Error, Result, quoted};
use crate::formats::json::{JsonValue, Object};
use crate::formats::table::duration;
use crate::formats::table::number::Marks;
use crate::units::{Bytes, Span};

pub(super) fn recognises(object: &Object) -> bool {
    let workflow = object.object("workflow").ok().flatten();
    workflow.is_some_and(|workflow| workflow.has(&["specification", "execution", "tasks", "jobs"]))
}

pub(super) fn read(instance: &Object, builder: &mut Builder) -> Result<()> {
    let workflow = instance.required("workflow")?.object()?;
    let name = builder.new_workflow(&instance.text(&["name"])?.unwrap_or_default());
    let execution = workflow.object("execution")?;
    let makespan =
        seconds(execution.as_ref().unwrap_or(&workflow), &["makespaninseconds", "makespan"])?;
    builder.recorded_makespans.extend(makespan.filter(|makespan| !makespan.is_zero()));
    let Some(specification) = workflow.object("specification")? else {
        // Up to version 1.4 there is one list, and parents are given by name.
        let tasks = workflow.get("jobs").map_or_else(|| workflow.required("tasks"), Ok)?;
        return tasks.for_each(|task| {
            let task = task.object()?;
            add_task(&task.required("name")?.text()?, &task, Some(&task), &name, builder)
        });
    };
    let mut runs: FxHashMap<_, JsonValue> = FxHashMap::default();
    if let Some(execution) = &execution {
        execution.for_each("tasks", |run| {
            runs.insert(run.object()?.required("id")?.text()?, run);
            Ok(())
        })?;
    }
    specification.required("tasks")?.for_each(|task| {
        let task = task.object()?;
        let id = task.required("id")?.text()?;
        add_task(
            &id,
            &task,
            runs.remove(&id).map(JsonValue::object).transpose()?.as_ref(),
            &name,
            builder,
        )
    })?;
    runs.values().for_each(|_| builder.leave_out("not in the workflow's specification"));
    Ok(())
}

fn seconds(object: &Object, names: &[&str]) -> Result<Option<Span>> {
    object.parse(names, |text| duration::parse(text, Some(Span::SECOND), Marks::POINT))
}

fn add_task(
    id: &str,
    task: &Object,
    run: Option<&Object>,
    workflow: &str,
    builder: &mut Builder,
) -> Result<()> {
    let length =
        run.map(|run| seconds(run, &["runtimeinseconds", "runtime"])).transpose()?.flatten();
    let Some((run, length)) = run.zip(length) else {
        // Leaving it out would break every chain that it is part of.
        let error = Error::new(format!("task {} has no `runtimeInSeconds`", quoted(id)))
            .at(task.whole.place());
        return Err(error.help(
            "use an instance of a workflow that has run, with its whole `execution` section",
        ));
    };
    let mut node = run.text(&["machine"])?;
    run.for_each("machines", |machine| {
        node.get_or_insert(machine.text()?);
        Ok(())
    })?;
    let kind = task.text(&["category", "name"])?;
    // Up to version 1.3 there is only `memory`, in kilobytes. Either is what was measured.
    let memory = match run.number(&["memoryinbytes"])? {
        None => builder.optional(run.number(&["memory"])).map(|kilobytes| kilobytes * 1e3),
        bytes => bytes,
    };
    let entry = Entry {
        task: Some(id),
        workflow: Some(workflow),
        stage: kind.as_deref().map(without_number),
        run: length,
        slots: run.number(&["corecount", "cores"])?,
        memory: memory.map(Bytes::from_f64),
        memory_used: memory.map(Bytes::from_f64),
        slots_used: builder.optional(run.number(&["avgcpu"])).map(|percent| percent / 100.0),
        node: node.as_deref(),
        ..Entry::default()
    };
    builder.push(entry).map_err(|error| error.at(run.whole.place()))?;
    task.for_each("parents", |parent| builder.need(&parent.text()?, parent.line()))
}

/// `mProject_ID0000001` is a task of the kind `mProject`.
fn without_number(name: &str) -> &str {
    let is_number = |tail: &str| tail.trim_start_matches("ID").parse::<u64>().is_ok();
    name.rsplit_once('_').filter(|(_, tail)| is_number(tail)).map_or(name, |(kind, _)| kind)
}
