//! `nextflow.config`: where each process runs, what it asks for, and what happens when it fails.

use indexmap::IndexMap;

use crate::formats::nextflow_config::NextflowConfig;
use crate::platforms::System;
use crate::platforms::apply::{File, Types, kubernetes_name};
use crate::platforms::aws_batch::apply::queue_name;
use crate::scenario::spec::{
    AfterFailure, Cause, Failure, Purchase, Run, ScalingRule, Stage, Workload,
};
use crate::scenario::{Resolved, Scenario};
use crate::units::{Bytes, Resources, Slots};

/// By name, the value of each directive, as Groovy.
type Directives = IndexMap<&'static str, String>;

/// What the rows of one process have in the scenario.
struct Process<'a> {
    stage: &'a Stage,
    /// The largest requests of those that differ from the record.
    cpus: Option<Slots>,
    memory: Option<Bytes>,
}

/// None if no workload replays a history.
pub(in crate::platforms) fn config(
    _today: &Resolved,
    advised: &Resolved,
    _system: System,
    _own: Option<&NextflowConfig>,
) -> Option<File> {
    whole_config(advised)
}

pub(in crate::platforms) fn whole_config(scenario: &Scenario) -> Option<File> {
    let (workload, trace) =
        scenario.workloads.iter().find_map(|workload| Some((workload, workload.trace()?)))?;
    let usual = workload.stages.iter().min_by_key(|stage| stage.rules.len())?;
    let mut text =
        "// Give this to `nextflow run` with -c, so that it overrides the pipeline's own settings.\n".to_owned();
    text.extend(notes(scenario, workload, usual).iter().map(|note| format!("// {note}\n")));
    text.extend(
        executor_settings(scenario, usual)
            .iter()
            .map(|(name, value)| format!("{name} = {value}\n")),
    );
    text += "\nprocess {\n";
    let shared = directives(scenario, usual);
    text.extend(shared.iter().map(|(name, value)| format!("    {name} = {value}\n")));
    for (name, process) in processes(workload, trace.run(0)) {
        let mut own = directives(scenario, process.stage);
        own.retain(|name, value| shared.get(name) != Some(value));
        own.extend(process.cpus.map(|cpus| ("cpus", cpus.rounded_up().to_string())));
        own.extend(
            process
                .memory
                .map(|memory| ("memory", request(memory, process.stage.failure.grow_memory))),
        );
        if !own.is_empty() {
            text += &format!("\n    withName: {} {{\n", string(&selector(name)));
            text.extend(own.iter().map(|(name, value)| format!("        {name} = {value}\n")));
            text += "    }\n";
        }
    }
    Some(("nextflow.config".to_owned(), text + "}\n"))
}

fn processes<'a>(workload: &'a Workload, run: &'a Run) -> IndexMap<&'a str, Process<'a>> {
    let mut processes = IndexMap::new();
    for (index, row) in (0..).zip(&run.history.rows) {
        let Some(name) = row.stage.as_deref() else { continue };
        let stage = &workload.stages[workload.groups[run.group_of(index)].stage];
        let own_keys =
            || Resources { slots: stage.slots.quantile(0.5), memory: stage.memory.quantile(0.5) };
        let request = run.request(index, stage, own_keys);
        let process = processes.entry(name).or_insert(Process { stage, cpus: None, memory: None });
        process.cpus = process
            .cpus
            .max(Some(request.slots).filter(|it| *it != row.slots.unwrap_or(Slots::ONE)));
        process.memory = process
            .memory
            .max(Some(request.memory).filter(|it| *it != row.memory.unwrap_or_default()));
    }
    processes.sort_keys();
    processes
}

fn request(memory: Bytes, growth: f64) -> String {
    let first = format!("{}.MB", memory.0.div_ceil(1 << 20));
    if growth == 1.0 {
        return first;
    }
    format!(
        "{{ task.attempt == 1 ? {first} : (task.previousTrace.memory * (task.exitStatus == 137 ? {growth} : 1)) as long }}"
    )
}

fn directives(scenario: &Scenario, stage: &Stage) -> Directives {
    let mut directives = error_strategy(&stage.failure);
    let Some((name, usual)) = placement(scenario, stage, stage.destination.pools()) else {
        return directives;
    };
    let fallback = stage.failure.fallback.as_ref().and_then(|fallback| {
        let (_, later) = placement(scenario, stage, &fallback.pools)
            .filter(|(same, later)| *same == name && *later != usual)?;
        Some(format!("{{ task.attempt > {} ? {later} : {usual} }}", fallback.after_attempts?))
    });
    directives.insert(name, fallback.unwrap_or(usual));
    directives
}

fn error_strategy(failure: &Failure) -> Directives {
    /// Nextflow has no word for no limit.
    const UNLIMITED: u32 = 1_000;
    let last = match failure.then {
        AfterFailure::Terminate => "'terminate'",
        AfterFailure::Finish => "'finish'",
        AfterFailure::Continue | AfterFailure::Ignore => "'ignore'",
    };
    let retries = failure.retries.unwrap_or(UNLIMITED);
    let strategy = match (retries, failure.then) {
        (0, _) => return [("errorStrategy", last.to_owned())].into(),
        (_, AfterFailure::Terminate) => "'retry'".to_owned(),
        _ => format!("{{ task.attempt <= {retries} ? 'retry' : {last} }}"),
    };
    [("errorStrategy", strategy), ("maxRetries", retries.to_string())].into()
}

/// The directive that sends a task to `pools`, and its value; none where Nextflow has none.
fn placement(
    scenario: &Scenario,
    stage: &Stage,
    pools: &[usize],
) -> Option<(&'static str, String)> {
    let pool = &scenario.pools[*pools.first()?];
    let Some((autoscaler, _)) = scenario.autoscaler_of(pools[0]) else {
        return (scenario.pools.len() > 1).then(|| ("queue", string(&pool.name)));
    };
    match &autoscaler.rule {
        ScalingRule::AwsBatch(rule) => {
            Some(("queue", string(&queue_name(scenario, &autoscaler.name, rule, pools))))
        }
        ScalingRule::AzureFormula(_) => Some(("queue", string(&autoscaler.name))),
        ScalingRule::Karpenter(rule) => {
            let is_pinned = pools.len() == 1 && rule.provisioner.pools.len() > 1;
            let selector =
                format!("[nodeSelector: 'karpenter.sh/nodepool={}']", kubernetes_name(&pool.name));
            let protection = "[annotation: 'karpenter.sh/do-not-disrupt', value: 'true']";
            let options =
                [is_pinned.then_some(selector.as_str()), (!stage.evictable).then_some(protection)];
            Some(("pod", format!("[{}]", Vec::from_iter(options.into_iter().flatten()).join(", "))))
        }
        ScalingRule::PerTask(_) if pool.catalog.is_some() => {
            let types = Types::of(pool);
            let families = types.whole_families.iter().map(|family| format!("{family}-*"));
            let patterns =
                Vec::from_iter(families.chain(types.others.iter().map(ToString::to_string)));
            Some(("machineType", string(&patterns.join(","))))
        }
        _ => None,
    }
}

fn rule_of<'a>(scenario: &'a Scenario, stage: &Stage) -> Option<&'a ScalingRule> {
    Some(&scenario.autoscaler_of(*stage.destination.pools().first()?)?.0.rule)
}

fn executor_settings(scenario: &Scenario, stage: &Stage) -> Vec<(&'static str, &'static str)> {
    let requeues = stage.failure.free.contains(&Cause::Preempted);
    let is_spot = || {
        scenario.pools[stage.destination.pools()[0]].purchases().first() == Some(&Purchase::Spot)
    };
    match rule_of(scenario, stage) {
        // Ten is the most that either service allows.
        Some(ScalingRule::AwsBatch(_)) if requeues => vec![("aws.batch.maxSpotAttempts", "10")],
        Some(ScalingRule::PerTask(_)) if is_spot() && requeues => {
            vec![("google.batch.spot", "true"), ("google.batch.maxSpotAttempts", "10")]
        }
        Some(ScalingRule::PerTask(_)) if is_spot() => vec![("google.batch.spot", "true")],
        _ => Vec::new(),
    }
}

/// What the file cannot hold.
fn notes(scenario: &Scenario, workload: &Workload, usual: &Stage) -> Vec<&'static str> {
    let any = |holds: &dyn Fn(&Stage) -> bool| workload.stages.iter().any(holds);
    let moves =
        |stage: &Stage| stage.destination != usual.destination || stage.failure.fallback.is_some();
    let moves_unseen = |Failure { fallback, free, .. }: &Failure| {
        fallback
            .as_ref()
            .is_some_and(|fallback| fallback.after.is_some() || free.contains(&Cause::Preempted))
    };
    let notes = [
        (
            any(&|stage| stage.failure.grow_memory > 1.0),
            "Memory that grows after a kill needs Nextflow 24.10 or later. It grows only where it is set below.",
        ),
        (
            any(&|stage| moves_unseen(&stage.failure)),
            "The scenario's fallback also counts time, or restarts by the executor; `task.attempt` counts neither.",
        ),
        (
            matches!(rule_of(scenario, usual), Some(ScalingRule::PerTask(_))) && any(&moves),
            "The scenario moves some tasks off spot, but `google.batch.spot` holds for the whole run.",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect()
}

/// `withName` takes a regular expression.
fn selector(name: &str) -> String {
    let is_special = |letter: &char| letter.is_ascii_punctuation() && !matches!(letter, '_' | ':');
    name.chars()
        .flat_map(|letter| [is_special(&letter).then_some('\\'), Some(letter)])
        .flatten()
        .collect()
}

/// In single quotes, Groovy expands nothing.
fn string(text: &str) -> String {
    format!("'{}'", crate::error::printable(text).replace('\\', "\\\\").replace('\'', "\\'"))
}
