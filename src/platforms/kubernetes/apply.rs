//! Karpenter's NodePools: a merge patch for each of the user's, and whole ones for the others.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::draft::{ARCH, PURCHASE, TYPE, TYPE_LABELS, ZONES, picks_types, picks_types_unseen};
use crate::error::quoted;
use crate::formats::settings::Remarks;
use crate::formats::settings::objects::{ObjectKind, SettingsObject};
use crate::platforms::apply::{
    Described, Instruction, OwnSettings, Revision, Types, kubernetes_name, note_of_shared_cap,
    whole_slots, zones,
};
use crate::platforms::azure_batch::vm_size_of;
use crate::scenario::Scenario;
use crate::scenario::spec::{
    Consolidation, DisruptionBudget, KarpenterRule, Pool, Purchase, ScalingRule, Strategy,
};
use crate::units::Span;

const REQUIREMENTS: &str = "/spec/template/spec/requirements";
const AUTO_MODE: &str = "eks.amazonaws.com";

/// One of Karpenter's pools.
#[derive(Clone, Copy)]
struct RankedPool<'a> {
    pool: &'a Pool,
    rule: &'a KarpenterRule,
    /// Among the rule's pools.
    place: usize,
}

fn all_placed(scenario: &Scenario) -> Vec<RankedPool<'_>> {
    let mut all = Vec::new();
    for scaler in &scenario.autoscalers {
        let ScalingRule::Karpenter(rule) = &scaler.rule else { continue };
        let pools = rule.provisioner.pools.iter().enumerate();
        all.extend(pools.map(|(place, pool)| RankedPool {
            pool: &scenario.pools[*pool],
            rule,
            place,
        }));
    }
    all
}

/// The name of the NodePool that the pool `table` is.
pub(crate) fn node_pool_name(own: &OwnSettings, table: &str) -> String {
    own.behind(ObjectKind::NodePool, table)
        .map_or_else(|| kubernetes_name(table), |it| it.name.clone())
}

pub(in crate::platforms) fn implied(scenario: &Scenario) -> Vec<Described> {
    let describe = |placed: RankedPool| {
        let table = &placed.pool.name;
        Described::implied(ObjectKind::NodePool, &kubernetes_name(table), placed.whole(), table)
    };
    all_placed(scenario).into_iter().map(describe).collect()
}

pub(in crate::platforms) fn instructions(revision: &Revision) -> Vec<Instruction> {
    let (today, advised) = (all_placed(revision.today), all_placed(revision.advised));
    let own = |placed: &RankedPool| revision.own.behind(ObjectKind::NodePool, &placed.pool.name);
    let weight =
        |placed: &RankedPool| own(placed).and_then(|it| it.body["spec"]["weight"].as_u64());
    // A new pool comes last, so the others need a weight above none.
    let needs_weights = revision.adds_pool()
        && advised.iter().any(|placed| own(placed).is_some() && weight(placed).unwrap_or(0) == 0);
    let mut instructions = Vec::new();
    for new in &advised {
        let old = today.iter().find(|old| old.pool.name == new.pool.name);
        let file = format!("{}-nodepool.yaml", new.pool.name);
        let like = old.or(today.first()).and_then(|like| Some((like, own(like)?)));
        let (instruction, body) = match like {
            Some((like, object)) => {
                let mut body =
                    new.changed_from(like, object, revision.own.fixes_types_of(&like.pool.name));
                if needs_weights || old.is_none() {
                    body["spec"]["weight"] = json!(new.weight().filter(|_| needs_weights));
                }
                let instruction = match old {
                    Some(_) => patch(file, object, &body),
                    None => Some(copy(file, new, object, &body)),
                };
                (instruction, body)
            }
            None => {
                let body = new.whole();
                let is_same = old.is_some_and(|old| old.whole() == body);
                ((!is_same).then(|| whole(file, new, &body, old.is_some())), body)
            }
        };
        instructions.extend(instruction.map(|it| it.notes(new.notes(old, &body))));
    }
    instructions
}

fn patch(file: String, object: &SettingsObject, body: &Value) -> Option<Instruction> {
    let drifts = object.body.pointer(REQUIREMENTS) != body.pointer(REQUIREMENTS);
    let drift = "Karpenter replaces running nodes that no longer meet the requirements, and evicts their pods unless those are marked `do-not-disrupt`. Apply it when little runs.";
    Some(
        Instruction::merge_patch(file, &object.name, &object.body, body)?
            .notes(drifts.then(|| drift.to_owned())),
    )
}

/// A new NodePool with the node class, labels and taints of `like`.
fn copy(file: String, new: &RankedPool, like: &SettingsObject, body: &Value) -> Instruction {
    let name = kubernetes_name(&new.pool.name);
    let mut object =
        json!({"apiVersion": body["apiVersion"], "kind": "NodePool", "metadata": {"name": name}});
    // This leaves out the keys that are null.
    json_patch::merge(&mut object, &json!({"spec": body["spec"]}));
    let title = format!("A new NodePool {}, made like {}", quoted(&name), quoted(&like.name));
    Instruction::created(file, title, &[object])
}

fn whole(file: String, new: &RankedPool, body: &Value, exists: bool) -> Instruction {
    let title = format!("A whole NodePool {}", quoted(&kubernetes_name(&new.pool.name)));
    let first = if exists {
        "No file describes today's NodePool. Give yours to `poolsim advise` for a patch that keeps its other settings."
    } else {
        "It needs a cluster that runs Karpenter. Remove today's nodes once work runs on the new ones."
    };
    Instruction::created(file, title, std::slice::from_ref(body))
        .note(first)
        .note("Name your own node class in `nodeClassRef`, and add your taints and labels.")
}

/// The key of a requirement on types that no catalog can answer.
pub(in crate::platforms) fn unseen_requirement(node_pool: &Value) -> Option<&str> {
    let all = node_pool.pointer(REQUIREMENTS)?.as_array()?;
    all.iter().filter_map(|it| it["key"].as_str()).find(|key| picks_types_unseen(key))
}

impl RankedPool<'_> {
    fn limit(&self) -> Option<u64> {
        whole_slots(&self.rule.provisioner.max_slots, self.place)
    }

    fn weight(&self) -> Option<usize> {
        let pools = self.rule.provisioner.pools.len();
        (pools > 1).then(|| (pools - self.place).min(100))
    }

    fn whole(&self) -> Value {
        let (group, kind) = node_class(self.pool);
        let mut requirements = Vec::new();
        if self.pool.catalog.is_some() {
            requirements = vec![self.purchase(), self.arch(), self.types(group)];
            requirements.extend(self.zones());
        }
        let mut spec = json!({
            "template": {"spec": {
                "nodeClassRef": {"group": group, "kind": kind, "name": "default"},
                "requirements": requirements,
                "expireAfter": self.expiry(),
            }},
            "disruption": {"consolidationPolicy": self.policy(false), "consolidateAfter": self.delay()},
        });
        if self.rule.consolidation != Consolidation::Never {
            spec["disruption"]["budgets"] = json!([{"nodes": self.budget()}]);
        }
        if let Some(cpus) = self.limit() {
            spec["limits"] = json!({"cpu": cpus});
        }
        if let Some(weight) = self.weight() {
            spec["weight"] = json!(weight);
        }
        let metadata = json!({"name": kubernetes_name(&self.pool.name)});
        json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": spec})
    }

    /// The body of `own`, which is `old`, with what differs in this one.
    fn changed_from(&self, old: &Self, own: &SettingsObject, keeps_types: bool) -> Value {
        let mut body = own.body.clone();
        let mut set = |patch: Value| json_patch::merge(&mut body, &json!({"spec": patch}));
        if let Some(requirements) = self.changed_requirements(old, &own.body, keeps_types) {
            set(json!({"template": {"spec": {"requirements": requirements}}}));
        }
        if self.limit() != old.limit() {
            set(json!({"limits": {"cpu": self.limit()}}));
        }
        let is_beta = own.body["apiVersion"] == "karpenter.sh/v1beta1";
        if self.rule.consolidation != old.rule.consolidation || self.delay() != old.delay() {
            // v1beta1 takes no delay with this policy, and v1 needs one with any.
            let has_no_delay =
                is_beta && self.rule.consolidation == Consolidation::WhenUnderutilized;
            let has_delay = own.body["spec"]["disruption"]["consolidateAfter"].is_string();
            if self.delay() != old.delay() || has_no_delay || !has_delay {
                set(
                    json!({"disruption": {"consolidateAfter": (!has_no_delay).then(|| self.delay())}}),
                );
            }
        }
        if self.rule.consolidation != old.rule.consolidation {
            set(json!({"disruption": {"consolidationPolicy": self.policy(is_beta)}}));
        }
        if let Some(budgets) = self.changed_budgets(old, own) {
            set(json!({"disruption": {"budgets": budgets}}));
        }
        if self.expiry() != old.expiry() {
            let expiry = json!({"expireAfter": self.expiry()});
            set(if is_beta {
                json!({"disruption": expiry})
            } else {
                json!({"template": {"spec": expiry}})
            });
        }
        body
    }

    /// The user's list, with new entries in the place of those that the change is about.
    fn changed_requirements(
        &self,
        old: &Self,
        own: &Value,
        keeps_types: bool,
    ) -> Option<Vec<Value>> {
        let given =
            own.pointer(REQUIREMENTS).and_then(Value::as_array).cloned().unwrap_or_default();
        let mut all = given.clone();
        let mut replace = |is_about: &dyn Fn(&str) -> bool, entry: Option<Value>| {
            let is_replaced = |entry: &Value| entry["key"].as_str().is_some_and(is_about);
            let place = all.iter().position(is_replaced).unwrap_or(all.len());
            all.retain(|entry| !is_replaced(entry));
            all.splice(place..place, entry);
        };
        if self.purchase() != old.purchase() {
            replace(&|key| key == PURCHASE, Some(self.purchase()));
        }
        if self.has_other_types_than(old) && !keeps_types {
            let group = own["spec"]["template"]["spec"]["nodeClassRef"]["group"].as_str();
            replace(&picks_types, Some(self.types(group.unwrap_or(node_class(self.pool).0))));
            if self.arch() != old.arch() {
                replace(&|key| key == ARCH, Some(self.arch()));
            }
        }
        // Today's zones may only stand in for those of another region, so only their filter counts.
        let filter = |pool: &Pool| pool.catalog.as_ref().map(|it| it.filters().zones.clone());
        if filter(self.pool) != filter(old.pool) {
            replace(&|key| ZONES.contains(&key), self.zones());
        }
        (all != given).then_some(all)
    }

    fn has_other_types_than(&self, old: &Self) -> bool {
        Types::of(self.pool).all != Types::of(old.pool).all
    }

    /// Budgets with a schedule, or for other reasons, stay as they are.
    fn changed_budgets(&self, old: &Self, own: &SettingsObject) -> Option<Vec<Value>> {
        let turns_on = old.rule.consolidation == Consolidation::Never;
        if self.rule.consolidation == Consolidation::Never
            || !(turns_on || self.budget() != old.budget())
        {
            return None;
        }
        let always_holds = |budget: &Value| {
            let shut = json!([{"nodes": "0", "reasons": budget["reasons"], "schedule": budget["schedule"], "duration": budget["duration"]}]);
            let body = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": {"disruption": {"budgets": shut}}});
            let alone = SettingsObject { body, ..own.clone() }.node_pool(&Remarks::default());
            alone.is_ok_and(|pool| pool.disruption.consolidation.is_some())
        };
        let given = own.body["spec"]["disruption"]["budgets"].as_array();
        let mut budgets = given.cloned().unwrap_or_default();
        if !budgets.iter().any(always_holds) && (given.is_some() || self.budget() != old.budget()) {
            budgets.push(json!({}));
        }
        for budget in budgets.iter_mut().filter(|budget| budget.is_object() && always_holds(budget))
        {
            budget["nodes"] = json!(self.budget());
        }
        (!budgets.is_empty()).then_some(budgets)
    }

    fn purchase(&self) -> Value {
        let name = |it: &Purchase| if *it == Purchase::Spot { "spot" } else { "on-demand" };
        one_of(PURCHASE, self.pool.purchases().iter().map(name).collect())
    }

    fn arch(&self) -> Value {
        let chosen = Types::of(self.pool).all;
        let listed = self.pool.catalog.iter().flat_map(|choice| choice.catalog().types());
        let types = listed.filter(|listed| chosen.contains(&listed.name.as_str()));
        one_of(ARCH, json!(BTreeSet::from_iter(types.map(|listed| listed.arch.name()))))
    }

    /// `group` is that of its node class. Only those of AWS have a label for families.
    fn types(&self, group: &str) -> Value {
        let types = Types::of(self.pool);
        match TYPE_LABELS.iter().find(|label| label.starts_with(group)) {
            Some(label) if types.others.is_empty() => {
                one_of(&format!("{label}family"), json!(types.whole_families))
            }
            _ => one_of(TYPE, json!(types.all)),
        }
    }

    fn zones(&self) -> Option<Value> {
        let zones = zones(self.pool)?;
        // Such as `use1-az1`.
        let are_ids = zones
            .iter()
            .all(|zone| zone.rsplit('-').next().is_some_and(|end| end.starts_with("az")));
        Some(one_of(ZONES[usize::from(are_ids)], json!(zones)))
    }

    fn policy(&self, is_beta: bool) -> &'static str {
        match self.rule.consolidation {
            Consolidation::WhenUnderutilized if is_beta => "WhenUnderutilized",
            Consolidation::WhenUnderutilized => "WhenEmptyOrUnderutilized",
            Consolidation::WhenEmpty | Consolidation::Never => "WhenEmpty",
        }
    }

    fn delay(&self) -> String {
        let is_off = self.rule.consolidation == Consolidation::Never;
        go_duration((!is_off).then_some(self.rule.consolidate_after))
    }

    fn expiry(&self) -> String {
        go_duration(self.rule.expire_after)
    }

    fn budget(&self) -> String {
        match self.rule.budget {
            DisruptionBudget::Nodes(nodes) => nodes.to_string(),
            DisruptionBudget::Share(share) => format!("{}%", (share.0 * 100.0).round()),
        }
    }

    fn notes(&self, old: Option<&Self>, body: &Value) -> Vec<String> {
        let mut notes = Vec::new();
        let group = &body["spec"]["template"]["spec"]["nodeClassRef"]["group"];
        let is_on_aws = node_class(self.pool).1 == "EC2NodeClass";
        if self.pool.is_spot()
            && !old.is_some_and(|old| old.pool.is_spot())
            && is_on_aws
            && group != AUTO_MODE
        {
            notes.push("Spot needs an interruption queue: without the controller's `settings.interruptionQueue`, Karpenter does not act on the notice before a node is lost.".to_owned());
        }
        if let Some(key) = unseen_requirement(body)
            .filter(|_| old.is_some_and(|old| self.has_other_types_than(old)))
        {
            notes.push(format!("The types stay as they are, since the advised ones may not meet your requirement on {}.", quoted(key)));
        }
        let is_raised = old.is_some_and(|old| old.limit().is_some() && self.limit() > old.limit());
        if is_raised && !body["spec"]["limits"]["memory"].is_null() {
            notes.push("Your `limits.memory` stays. Check that it allows as many nodes as the new `limits.cpu`.".to_owned());
        }
        if self.place == 0 {
            let provisioner = &self.rule.provisioner;
            notes.extend(note_of_shared_cap(provisioner, provisioner.pools.len()));
            if self.rule.spot_to_spot {
                notes.push(
                    "It needs the controller's feature gate `SpotToSpotConsolidation`.".to_owned(),
                );
            }
            if provisioner.strategy != Strategy::PriceCapacity {
                notes.push("Karpenter cannot be given the scenario's `strategy`: it weighs price and capacity.".to_owned());
            }
        }
        notes
    }
}

/// The group and kind of its cloud's node classes. Only Google's names of types have no dot and
/// are not Azure's.
fn node_class(pool: &Pool) -> (&'static str, &'static str) {
    if vm_size_of(pool).is_some() {
        ("karpenter.azure.com", "AKSNodeClass")
    } else if pool.catalog.is_some() && !pool.offerings[0].instance_type.contains('.') {
        ("karpenter.k8s.gcp", "GCENodeClass")
    } else {
        ("karpenter.k8s.aws", "EC2NodeClass")
    }
}

fn one_of(key: &str, values: Value) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}

/// Karpenter knows no days, and no parts of a second.
fn go_duration(span: Option<Span>) -> String {
    match span.map(|span| span.secs().ceil() as u64) {
        None => "Never".to_owned(),
        Some(0) => "0s".to_owned(),
        Some(seconds) if seconds % 3_600 == 0 => format!("{}h", seconds / 3_600),
        Some(seconds) if seconds % 60 == 0 => format!("{}m", seconds / 60),
        Some(seconds) => format!("{seconds}s"),
    }
}
