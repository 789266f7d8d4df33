//! Changes to AWS Batch's compute environments and job queues.

use indexmap::IndexMap;

use super::matching::{ObjectChange, of_kind};
use super::pools::{self, Launcher, pools_of, set};
use super::rework::{ALONE, Rework};
use super::routes;
use crate::error::{Result, did_you_mean, quoted};
use crate::formats::settings::Remarks;
use crate::formats::settings::objects::{ObjectKind, SettingsObject};
use crate::platforms::apply::labels;
use crate::platforms::aws_batch::draft::alone;
use crate::scenario::spec::{Autoscaler, ScalingRule};
use crate::scenario::{Edit, KeyPath, Resolved};

fn is_batch(scaler: &Autoscaler) -> bool {
    matches!(scaler.rule, ScalingRule::AwsBatch(_))
}

/// A job queue, by the pools that it has.
struct QueuePools<'a> {
    name: &'a str,
    /// None for a new one.
    before: Option<Vec<String>>,
    after: Vec<String>,
}

pub(super) fn carry(rework: &mut Rework, objects: &[ObjectChange]) -> Result<()> {
    let mut environments = of_kind(objects, ObjectKind::Environment);
    let queues = of_kind(objects, ObjectKind::Queue);
    if !environments.iter().chain(&queues).any(|change| change.is_touched) {
        return Ok(());
    }
    check_names(&environments, &queues)?;
    let today = rework.today;
    let is_modelled =
        |object: &SettingsObject| object.environment(&Remarks::default()).map(|it| it.is_some());
    for change in environments.iter().filter(|change| change.is_touched) {
        if !is_modelled(&change.after)? {
            let error = change
                .after
                .refuse("it has no EC2 instances that Batch manages, so it is not modelled");
            return Err(error.help("leave it out of the change"));
        }
    }
    environments.retain(|change| {
        change.is_touched || change.table().is_some_and(|it| today.pool(it).is_some())
    });

    let tables: IndexMap<&str, String> = environments
        .iter()
        .map(|change| (change.after.name.as_str(), table_of(today, change, &environments, &queues)))
        .collect();
    // Where two stand for one pool, the one that the change gives counts.
    environments.sort_by_key(|change| change.is_touched);
    let first = today.autoscalers.iter().find(|scaler| is_batch(scaler));
    let like_new =
        first.map_or_else(|| tables.values().cloned().collect(), |it| pools_of(today, it));
    let like_new = like_new.iter().find_map(|name| today.pool(name)).unwrap_or(&today.pools[0]);
    let mut launchers: IndexMap<String, Launcher> = IndexMap::new();
    for change in &environments {
        let table = tables[change.after.name.as_str()].clone();
        let like = today.pool(&table).unwrap_or(like_new);
        let of_like =
            || environments.iter().find(|it| it.table() == Some(&like.name))?.before.as_ref();
        let offers = rework.offers(like)?;
        let redraft = rework.redraft(
            change.before.as_ref().or_else(of_like),
            &change.after,
            |object, remarks| {
                Ok(alone(&object.environment(remarks)?.unwrap_or_default(), &offers, ALONE))
            },
        )?;
        if change.is_touched && change.before.is_some() && redraft.is_same() {
            rework.note_no_effect(&change.after);
        }
        launchers.insert(table.clone(), Launcher { change, table, like, redraft });
    }

    let mut edits = pools::release(today, &Vec::from_iter(launchers.keys().cloned()), is_batch);
    for launcher in launchers.values() {
        // Only subnets tell of zones, and then only of how many.
        let subnets = |it: &SettingsObject| {
            it.environment(&Remarks::default()).ok().flatten().map_or(0, |it| it.subnets)
        };
        let has_new_zones = launcher
            .change
            .before
            .as_ref()
            .is_some_and(|it| subnets(it) != subnets(&launcher.change.after));
        let keys = ["types", "arch", "purchase", "zones"];
        edits.extend(launcher.edits(rework, &keys[..if has_new_zones { 4 } else { 3 }], "ecs")?);
    }
    let pools_in = |queue: &SettingsObject| {
        let mut pools = Vec::from_iter(
            queue.environment_names().iter().filter_map(|it| tables.get(it.as_str()).cloned()),
        );
        pools.dedup();
        pools
    };
    let mut queues = Vec::from_iter(queues.iter().map(|queue| QueuePools {
        name: &queue.after.name,
        before: queue.before.as_ref().map(pools_in),
        after: pools_in(&queue.after),
    }));
    queues.sort_by_key(|queue| (queue.before.is_none(), queue.name.len()));
    for (name, pools) in provisioners(today, &queues, &launchers) {
        let order = Vec::from_iter(pools.iter().filter_map(|pool| launchers.get(pool)));
        edits.extend(scaler_edits(today, &name, &order));
    }
    edits.extend(reroute(today, &queues, launchers.values().any(Launcher::is_new)));
    rework.edit(&edits)
}

fn check_names(environments: &[&ObjectChange], queues: &[&ObjectChange]) -> Result<()> {
    let known = Vec::from_iter(environments.iter().map(|change| &change.after.name));
    for queue in queues.iter().filter(|queue| queue.is_touched) {
        let old = queue.before.as_ref().map(SettingsObject::environment_names).unwrap_or_default();
        let new = queue.after.environment_names();
        if let Some(name) = new.iter().find(|name| !known.contains(name) && !old.contains(name)) {
            let error =
                queue.after.refuse(&format!("there is no compute environment {}", quoted(name)));
            return Err(error.help(did_you_mean(name, &known)));
        }
    }
    Ok(())
}

/// A new environment that takes another's place in a queue takes its pool too.
fn table_of(
    today: &Resolved,
    change: &ObjectChange,
    all: &[&ObjectChange],
    queues: &[&ObjectChange],
) -> String {
    let name = &change.after.name;
    let in_place_of = |queue: &&ObjectChange| {
        let new = queue.after.environment_names();
        let old = queue.before.as_ref()?.environment_names();
        let gone = old.get(new.iter().position(|it| it == name)?)?;
        let is_listed = queues.iter().any(|queue| queue.after.environment_names().contains(gone));
        all.iter().find(|it| it.after.name == *gone && !is_listed)?.table()
    };
    // Where no file gave the queue, the name tells.
    let succeeded = || {
        let (stem, number) = name.rsplit_once('-')?;
        let is_queued = |it: &str| {
            queues.iter().any(|queue| {
                queue.is_own && queue.after.environment_names().iter().any(|own| own == it)
            })
        };
        number.parse::<u32>().ok()?;
        all.iter().find(|it| it.is_own && it.after.name == stem && !is_queued(stem))?.table()
    };
    let known = change.table().or_else(|| queues.iter().find_map(in_place_of)).or_else(succeeded);
    let known = known.or_else(|| Some(&pools::taken_over(today, name, all, str::to_owned)?.name));
    known.map_or_else(|| today.source().unused_name(&KeyPath::new("pools"), name), str::to_owned)
}

/// The pools of each autoscaler, in order. A new queue joins the autoscaler that has one of its
/// pools, or whose name starts its own.
fn provisioners(
    today: &Resolved,
    queues: &[QueuePools],
    launchers: &IndexMap<String, Launcher>,
) -> IndexMap<String, Vec<String>> {
    let scalers = today.autoscalers.iter().filter(|scaler| is_batch(scaler));
    let mut all = IndexMap::from_iter(scalers.map(|it| (it.name.clone(), pools_of(today, it))));
    let unqueued = launchers.keys().map(|pool| QueuePools {
        name: pool,
        before: None,
        after: vec![pool.clone()],
    });
    for queue in queues.iter().chain(&Vec::from_iter(unqueued)) {
        if let Some(pools) = all.values_mut().find(|pools| queue.before.as_ref() == Some(pools)) {
            pools.sort_by_key(|pool| {
                queue.after.iter().position(|it| it == pool).unwrap_or(usize::MAX)
            });
        }
        let is_taken = |pool: &&String| all.values().any(|pools| pools.contains(pool));
        let free = Vec::from_iter(queue.after.iter().filter(|pool| !is_taken(pool)).cloned());
        if free.is_empty() {
            continue;
        }
        let known = Vec::from_iter(queue.after.iter().chain(queue.before.iter().flatten()));
        let own = all.iter().find(|(name, pools)| {
            known.iter().any(|pool| pools.contains(pool))
                || queue.name.starts_with(&format!("{name}-"))
        });
        let new = || today.source().unused_name(&KeyPath::new("autoscalers"), queue.name);
        let pools = all.entry(own.map_or_else(new, |(name, _)| name.clone())).or_default();
        pools.extend(free);
        if pools.iter().all(|pool| queue.after.contains(pool)) {
            pools.sort_by_key(|pool| queue.after.iter().position(|it| it == pool));
        }
    }
    all
}

fn scaler_edits(today: &Resolved, name: &str, order: &[&Launcher]) -> Vec<Edit> {
    let Some(first) = order.first() else { return Vec::new() };
    let table = KeyPath::autoscaler(name);
    let old = today.autoscalers.iter().find(|scaler| scaler.name == name);
    let rule =
        old.and_then(
            |old| if let ScalingRule::AwsBatch(rule) = &old.rule { Some(rule) } else { None },
        );
    let old_pools = old.map(|old| pools_of(today, old)).unwrap_or_default();
    let mut edits = Vec::new();
    const SHARED: [&str; 2] = ["strategy", "idle_for"];
    if rule.is_some() && old_pools.first() == Some(&first.like.name) {
        edits.extend(first.redraft.edits("autoscalers", name, &SHARED));
    } else {
        edits.push(set(table.at("kind"), "aws_batch"));
        edits.extend(SHARED.map(|key| first.redraft.edit("autoscalers", name, key)));
    }
    // An environment that no file describes has no launcher, and keeps its place.
    if order.iter().any(|it| !old_pools.contains(&it.table))
        || (order.len() == old_pools.len()
            && order.iter().zip(&old_pools).any(|(it, old)| it.table != *old))
    {
        edits.push(set(table.at("pools"), Vec::from_iter(order.iter().map(|it| &it.table))));
    }
    let counts = [
        ("max_slots", rule.map(|it| &it.provisioner.max_slots)),
        ("min_slots", rule.map(|it| &it.min_slots)),
    ];
    for (key, count) in counts {
        edits.extend(pools::count_for_each(
            table.at(key),
            order,
            count.map(|it| (it, &old_pools[..])),
        ));
    }
    edits
}

/// Jobs stay with their queue, and a new queue takes those that ask for it.
fn reroute(today: &Resolved, queues: &[QueuePools], adds_pool: bool) -> Vec<Edit> {
    let mut edits = routes::reroute(today, adds_pool, |pools| {
        if let Some(queue) =
            queues.iter().find(|it| it.before.as_ref() == Some(pools) && !it.after.is_empty())
        {
            pools.clone_from(&queue.after);
        }
    });
    for queue in queues.iter().filter(|queue| queue.before.is_none() && !queue.after.is_empty()) {
        let asking = labels::jobs_by_table(today)
            .into_iter()
            .filter(|jobs| routes::answers(&[queue.name.to_owned()], jobs));
        edits.extend(asking.map(|jobs| set(jobs.table.at("pools"), queue.after.clone())));
    }
    edits
}
