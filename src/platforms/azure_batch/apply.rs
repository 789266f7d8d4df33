//! Azure Batch pools: the keys that change in each of the user's, and whole ones for the others.

use serde_json::{Value, json};

use super::draft::TARGET_VARIABLES;
use super::vm_size_of;
use crate::error::quoted;
use crate::formats::settings::objects::{ObjectKind, SettingsObject};
use crate::platforms::apply::{
    Described, Instruction, OwnSettings, Revision, difference, json_text, pool_names, shell,
};
use crate::scenario::spec::{Autoscaler, FormulaRule, Placement, Pool, ScalingRule};
use crate::scenario::{KeyPath, Resolved, Tree};

const DEDICATED: &str = "targetDedicatedNodes";
const SPOT: &str = "targetLowPriorityNodes";
const FORMULA: &str = "autoScaleFormula";
const INTERVAL: &str = "autoScaleEvaluationInterval";
/// What a pool keeps for as long as it exists.
const FIXED: [&str; 3] = ["vmSize", "taskSlotsPerNode", "taskSchedulingPolicy"];

/// For each pool that no file describes, or each two that one formula sizes.
pub(in crate::platforms) fn implied(scenario: &Resolved, own: &OwnSettings) -> Vec<Described> {
    let mut all: Vec<Described> = Vec::new();
    for pool in scenario.pools.iter().filter(|pool| !pool.is_provisioned()) {
        let is_described = own.behind(ObjectKind::AzurePool, &pool.name).is_some();
        if is_described || all.iter().any(|known| known.tables.contains(&pool.name)) {
            continue;
        }
        let tables = match formula_of(scenario, pool) {
            Some((_, rule)) => {
                pool_names(scenario, &Vec::from_iter(rule.dedicated.into_iter().chain(rule.spot)))
            }
            None => vec![pool.name.clone()],
        };
        let body = describe(scenario, &pool.name, &tables);
        all.push(Described {
            tables,
            ..Described::implied(ObjectKind::AzurePool, &pool.name, body, "")
        });
    }
    all
}

/// Whether the advised `pool` is an Azure Batch pool, or a half of one.
pub(in crate::platforms) fn is_batch_pool(revision: &Revision, pool: &Pool) -> bool {
    let is_own = revision.own.behind(ObjectKind::AzurePool, &pool.name).is_some();
    match revision.advised.scaler_of(pool) {
        Some(scaler) => matches!(scaler.rule, ScalingRule::AzureFormula(_)),
        None => is_own || vm_size_of(pool).is_some(),
    }
}

/// The same, unless Nextflow's configuration describes it.
pub(in crate::platforms) fn has_file(revision: &Revision, pool: &Pool) -> bool {
    let is_own = revision.own.behind(ObjectKind::AzurePool, &pool.name).is_some();
    is_batch_pool(revision, pool) && (is_own || !revision.is_nextflow())
}

pub(in crate::platforms) fn instructions(revision: &Revision) -> Vec<Instruction> {
    let Revision { today, advised, own, .. } = revision;
    let implied = implied(today, own);
    let all = own.of_kind(ObjectKind::AzurePool).map(|it| (it, true));
    let mut instructions = Vec::new();
    for (Described { object, tables }, is_own) in all.chain(implied.iter().map(|it| (it, false))) {
        let has_file = |name: &String| advised.pool(name).is_some_and(|it| has_file(revision, it));
        if tables.is_empty() || !tables.iter().all(has_file) {
            continue;
        }
        let [mut old, mut new] =
            [today, advised].map(|scenario| describe(scenario, &object.name, tables));
        if is_own && old[FORMULA] != new[FORMULA] {
            hold_other_half(&mut new, advised, today, tables);
            hold_other_half(&mut old, today, advised, tables);
        }
        let Some(changes) = difference(&old, &new) else { continue };
        let stem = if tables.len() == 1 && !is_own { &tables[0] } else { &file_stem(&object.name) };
        let file = format!("{stem}-pool.json");
        instructions.push(if is_own {
            patch(file, object, &old, &new, &changes)
        } else {
            whole(file, new)
        });
    }
    instructions
}

fn file_stem(id: &str) -> String {
    Tree::empty().unused_name(&KeyPath::default(), id)
}

fn formula_of<'a>(
    scenario: &'a Resolved,
    pool: &Pool,
) -> Option<(&'a Autoscaler, &'a FormulaRule)> {
    let scaler = scenario.scaler_of(pool)?;
    if let ScalingRule::AzureFormula(rule) = &scaler.rule { Some((scaler, rule)) } else { None }
}

/// What the scenario says of the Azure pool whose halves are `tables`.
fn describe(scenario: &Resolved, id: &str, tables: &[String]) -> Value {
    let pools = Vec::from_iter(tables.iter().filter_map(|name| scenario.pool(name)));
    let mut body = json!({"id": id});
    let Some(first) = pools.first() else { return body };
    if let Some(size) = pools.iter().find_map(|pool| vm_size_of(pool)) {
        body["vmSize"] = json!(size);
    }
    body["taskSlotsPerNode"] = json!(first.room().slots.rounded_up());
    let fill = if scenario.scheduler.placement == Placement::Pack { "pack" } else { "spread" };
    body["taskSchedulingPolicy"] = json!({"nodeFillType": fill});
    let fixed = Vec::from_iter(pools.iter().filter(|pool| scenario.scaler_of(pool).is_none()));
    let nodes = |is_spot: bool| -> u32 {
        fixed.iter().filter(|pool| pool.is_spot() == is_spot).map(|pool| pool.nodes).sum()
    };
    if let Some((scaler, rule)) = pools.iter().find_map(|pool| formula_of(scenario, pool)) {
        body["enableAutoScale"] = json!(true);
        body[FORMULA] = json!(rule.formula.text());
        body[INTERVAL] = json!(format!("PT{}S", scaler.interval.secs().round()));
    } else if !fixed.is_empty() {
        body[DEDICATED] = json!(nodes(false));
        body[SPOT] = json!(nodes(true));
    }
    body
}

/// A target that a formula does not set stays what it was in `from`. So the formula of `body`, which
/// describes `to`, starts by setting it.
fn hold_other_half(body: &mut Value, to: &Resolved, from: &Resolved, tables: &[String]) {
    let pools = || tables.iter().filter_map(|name| to.pool(name));
    let Some((_, rule)) = pools().find_map(|pool| formula_of(to, pool)) else { return };
    let is_spot = rule.formula.sets_dedicated();
    let had_it = tables.iter().filter_map(|name| from.pool(name)).any(|it| it.is_spot() == is_spot);
    if had_it && rule.formula.sets_dedicated() != rule.formula.sets_spot() {
        let nodes: u32 = pools().filter(|it| it.is_spot() == is_spot).map(|it| it.nodes).sum();
        let target = TARGET_VARIABLES[usize::from(is_spot)];
        body[FORMULA] = json!(format!("{target} = {nodes};\n{}", rule.formula.text()));
    }
}

fn patch(
    file: String,
    own: &SettingsObject,
    old: &Value,
    new: &Value,
    changes: &Value,
) -> Instruction {
    let has_any = |keys: &[&str]| keys.iter().any(|key| changes.get(key).is_some());
    let mut patch = json!({"id": own.name});
    // Each of these makes sense only as a whole.
    let groups: [&[&str]; 3] =
        [&FIXED[..2], &FIXED[2..], &[DEDICATED, SPOT, "enableAutoScale", FORMULA, INTERVAL]];
    for key in
        groups.into_iter().filter(|keys| has_any(keys)).flatten().filter(|key| !new[key].is_null())
    {
        patch[key] = new[key].clone();
    }
    let title = format!("The keys that change in your Azure Batch pool {}", quoted(&own.name));
    let instruction = Instruction::new((file.clone(), json_text(&patch)), title);
    let pool = format!("--pool-id {}", shell(&own.name));
    if has_any(&FIXED) {
        return replacement(instruction, &file, &own.name, new);
    }
    let [forth, back] =
        [(old, new), (new, old)].map(|(from, to)| scaling_commands(&pool, from, to));
    let instruction = forth.into_iter().fold(instruction, Instruction::run);
    back.into_iter().fold(instruction, Instruction::back)
}

fn scaling_commands(pool: &str, from: &Value, to: &Value) -> Vec<String> {
    if let Some(formula) = to[FORMULA].as_str() {
        let text = crate::formula::without_comments(formula);
        let one_line = Vec::from_iter(text.split_whitespace()).join(" ");
        let interval = to[INTERVAL].as_str().unwrap_or_default();
        return vec![format!(
            "az batch pool autoscale enable {pool} --auto-scale-evaluation-interval {interval} --auto-scale-formula {}",
            shell(&one_line)
        )];
    }
    let disable =
        from[FORMULA].is_string().then(|| format!("az batch pool autoscale disable {pool}"));
    let resize = format!(
        "az batch pool resize {pool} --target-dedicated-nodes {} --target-low-priority-nodes {} --node-deallocation-option taskcompletion",
        to[DEDICATED], to[SPOT]
    );
    disable.into_iter().chain([resize]).collect()
}

/// The commands copy the live pool, so that its start task and secrets need not pass through here.
fn replacement(instruction: Instruction, file: &str, id: &str, new: &Value) -> Instruction {
    let new_id = format!("{id}-2");
    let unused = if new[FORMULA].is_string() {
        format!(".{DEDICATED}, .{SPOT}, .resizeTimeout")
    } else {
        format!(".enableAutoScale, .{FORMULA}, .{INTERVAL}")
    };
    let merge = format!(".[0] * .[1] | .id = $id | del({unused}) | del(.. | nulls)");
    instruction
        .note(format!(
            "The size, the slots and the fill type of a live pool cannot be changed. These commands make a copy, {}, with the changes.",
            quoted(&new_id)
        ))
        .note("`az batch pool show` leaves out passwords and keys. Put them into `new-pool.json` before you create it.")
        .note(format!("Send your jobs to the copy, and scale {} to no nodes once its tasks have ended. Until then you pay for both.", quoted(id)))
        .run(format!("az batch pool show --pool-id {} > ../old-pool.json", shell(id)))
        .run(format!("jq --slurp --arg id {} {} ../old-pool.json {file} > ../new-pool.json", shell(&new_id), shell(&merge)))
        .run("az batch pool create --json-file ../new-pool.json".to_owned())
        .back_in_words(format!("Scale {} up again, send your jobs to it, and delete the copy.", quoted(id)))
        .back(format!("az batch pool delete --pool-id {}", shell(&new_id)))
}

fn whole(file: String, mut body: Value) -> Instruction {
    let id = body["id"].as_str().unwrap_or_default().to_owned();
    let has_size = body.get("vmSize").is_some();
    if !has_size {
        body["vmSize"] = json!("${VM_SIZE}");
    }
    body["virtualMachineConfiguration"] = json!({
        "imageReference": {"publisher": "microsoft-dsvm", "offer": "ubuntu-hpc", "sku": "2204"},
        "nodeAgentSKUId": "batch.node.ubuntu 22.04",
    });
    Instruction::new((file.clone(), json_text(&body)), format!("A whole Azure Batch pool {}", quoted(&id)))
        .note("No file describes today's pool. Give what `az batch pool show` prints to `poolsim advise`, for only the keys that change.")
        .note("Put in your own image, start task and network. Send your jobs to this pool, and then scale today's to no nodes.")
        .notes((!has_size).then(|| "Put in your `vmSize`.".to_owned()))
        .run(format!("az batch pool create --json-file {file}"))
        .back(format!("az batch pool delete --pool-id {}", shell(&id)))
}
