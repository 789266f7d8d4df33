//! AWS Batch: a pool for each compute environment, and a provisioner for each queue.

use indexmap::IndexMap;

use crate::error::{Error, Result, quoted};
use crate::formats::catalog::{InstanceType, Purchase};
use crate::formats::settings::aws_batch::{BatchSettings, Environment, JobQueue};
use crate::formats::settings::short_name;
use crate::inputs::{Inputs, Recorded};
use crate::note::{Code, Note};
use crate::platforms::Platform;
use crate::platforms::catalog_pool::{CatalogPool, set_per_pool};
use crate::platforms::offers::Offers;
use crate::platforms::outline::{CopySetting, Outline, from};
use crate::platforms::routes::{self, Taker};
use crate::platforms::site::{RunsOn, Site, WideJobs};
use crate::scenario::Origin;

/// For an environment that gives no maximum.
pub(crate) const ASSUMED_CPUS: u32 = 256;

/// The queues that are enabled come first.
pub(crate) fn sites(
    outline: &mut Outline,
    inputs: &Inputs,
    history: Option<&Recorded>,
) -> Result<Vec<Site>> {
    let batch = &inputs.aws_batch;
    if batch.is_empty() {
        return Ok(Vec::new());
    }
    let offers = Offers::open(inputs, "aws", outline)?;
    // By the name of its environment, each pool's own name and its most CPUs.
    let mut pools: IndexMap<String, (String, u32)> = IndexMap::new();
    let mut sites = Vec::new();
    for queue in queues(batch) {
        let mut names: Vec<&String> =
            queue.environments.iter().filter(|name| !batch.left_out.contains(name)).collect();
        names.dedup();
        if names.iter().any(|name| pools.contains_key(*name)) {
            outline.warn(Note::new(
                Code::NotModelled,
                format!(
                    "{}: it shares an environment, and the queues' priority is not modelled",
                    subject(&queue)
                ),
            ));
        }
        let mut environments = Vec::new();
        for name in &names {
            if !pools.contains_key(*name) {
                let environment = find(batch, name, &queue, outline);
                let pool = add_pool(outline, inputs, &offers, &environment);
                pools.insert((*name).clone(), (pool.clone(), max_cpus(outline, &environment)));
                environments.push((pool, environment));
            }
        }
        add_provisioner(outline, &queue, &environments, &pools);
        let (names, cpus): (Vec<String>, Vec<u32>) =
            names.iter().map(|name| pools[*name].clone()).unzip();
        if !names.is_empty() {
            sites.push(Site::new(
                &queue.name,
                RunsOn::Pools(names),
                cpus.into_iter().map(f64::from).sum(),
            ));
        }
    }
    if sites.is_empty() {
        let error = Error::new("no compute environment here has EC2 instances that Batch manages");
        return Err(error.help(
            "Fargate and unmanaged environments are not modelled: add one of type EC2 or SPOT",
        ));
    }
    let takers: Vec<Taker> = sites.iter().map(|site| Taker::named(&site.name)).collect();
    let parts = routes::split(outline, history, &takers, "job queue");
    let platform = Some(Platform::AwsBatch);
    let complete = |(site, part)| Site { part, platform, wide_jobs: WideJobs::AsRecorded, ..site };
    Ok(sites.into_iter().zip(parts).map(complete).collect())
}

/// What one environment says, as the pool and the autoscaler `name`.
pub(crate) fn alone(environment: &Environment, offers: &Offers, name: &str) -> Outline {
    let mut outline = Outline::new([]);
    let environment = Environment { name: name.to_owned(), ..environment.clone() };
    let pool = add_pool(&mut outline, &Inputs::default(), offers, &environment);
    let pools = [(name.to_owned(), (pool.clone(), max_cpus(&mut outline, &environment)))].into();
    let queue = own_queue(&environment);
    add_provisioner(&mut outline, &queue, &[(pool, environment)], &pools);
    outline
}

fn own_queue(environment: &Environment) -> JobQueue {
    JobQueue {
        name: environment.name.clone(),
        file: environment.file.clone(),
        is_enabled: environment.is_enabled,
        environments: vec![environment.name.clone()],
    }
}

fn subject(queue: &JobQueue) -> String {
    format!("{}, queue {}", short_name(&queue.file), quoted(&queue.name))
}

/// An environment that no queue lists gets a queue of its own.
fn queues(batch: &BatchSettings) -> Vec<JobQueue> {
    let is_listed =
        |name: &String| batch.queues.iter().any(|queue| queue.environments.contains(name));
    let own = batch
        .environments
        .iter()
        .filter(|environment| !is_listed(&environment.name))
        .map(own_queue);
    let mut queues: Vec<JobQueue> = batch.queues.iter().cloned().chain(own).collect();
    queues.sort_by_key(|queue| !queue.is_enabled);
    queues
}

fn find(batch: &BatchSettings, name: &str, queue: &JobQueue, outline: &mut Outline) -> Environment {
    batch.environments.iter().find(|environment| environment.name == name).cloned().unwrap_or_else(
        || {
            outline.warn(Note::new(
                Code::ObjectMissing,
                format!(
                    "{}: the environment {} is in none of the files, so it is assumed",
                    subject(queue),
                    quoted(name)
                ),
            ));
            Environment {
                name: name.to_owned(),
                file: queue.file.clone(),
                ..Environment::default()
            }
        },
    )
}

fn max_cpus(outline: &mut Outline, environment: &Environment) -> u32 {
    let given = environment.max_cpus.as_ref().map(|cpus| cpus.value);
    if given == Some(0) {
        let file = short_name(&environment.file);
        outline.warn(Note::new(
            Code::SettingChanged,
            format!(
                "{file}: maxvCpus is 0, so no job would ever run; the scenario has {ASSUMED_CPUS}"
            ),
        ));
    }
    given.filter(|cpus| *cpus > 0).unwrap_or(ASSUMED_CPUS)
}

/// Returns its name.
fn add_pool(
    outline: &mut Outline,
    inputs: &Inputs,
    offers: &Offers,
    environment: &Environment,
) -> String {
    let (wanted, warning) = offers.replace_missing(&named_types(environment));
    if let Some(warning) = warning {
        outline.warn(Note::new(
            Code::NotInCatalog,
            format!(
                "{}, environment {}: {warning}",
                short_name(&environment.file),
                quoted(&environment.name)
            ),
        ));
    }
    let is_wanted = |it: &&InstanceType| wanted.contains(&it.name) || wanted.contains(&it.family);
    let is_spot = environment.is_spot.as_ref().is_some_and(|is_spot| is_spot.value);
    let pool = CatalogPool {
        types: offers.types().into_iter().filter(is_wanted).collect(),
        purchase: vec![if is_spot { Purchase::Spot } else { Purchase::OnDemand }],
        reserved: "ecs",
        boot: "uniform(2m, 3m)",
    };
    let name = outline.new_name("pools", &environment.name);
    let table = outline.table("pools", &name);
    offers.set_catalog(table, inputs);
    table.copy_as("purchase", &environment.is_spot, |_| pool.purchase_names());
    table.assume("purchase", pool.purchase_names(), "");
    let zones = offers.zones(&pool.types);
    if (1..zones.len()).contains(&environment.subnets) {
        table.assume("zones", zones[..environment.subnets].to_vec(), "one for each subnet");
    }
    let origin = if environment.instance_types.is_empty() {
        "no instanceTypes, so as `optimal`"
    } else {
        "instanceTypes"
    };
    pool.write(outline, inputs, offers, &name, &environment.file, origin);
    name
}

/// With the families that Batch's own words stand for.
fn named_types(environment: &Environment) -> Vec<String> {
    fn expand(name: &str) -> Vec<&str> {
        match name {
            "optimal" | "default_x86_64" => vec!["m6i", "c6i", "r6i", "c7i"],
            "default_arm64" => vec!["m6g", "c6g", "r6g", "c7g"],
            _ => vec![name],
        }
    }
    let names = environment.instance_types.iter().map(String::as_str);
    names
        .chain(environment.instance_types.is_empty().then_some("optimal"))
        .flat_map(expand)
        .map(str::to_owned)
        .collect()
}

/// Each of `environments` comes with the name of its pool.
fn add_provisioner(
    outline: &mut Outline,
    queue: &JobQueue,
    environments: &[(String, Environment)],
    pools: &IndexMap<String, (String, u32)>,
) {
    let Some((_, first)) = environments.first() else { return };
    let name = outline.new_name("autoscalers", &queue.name);
    let table = outline.table("autoscalers", &name);
    table.set("kind", "aws_batch", from(&first.file, "a compute environment"));
    table.set(
        "pools",
        Vec::from_iter(environments.iter().map(|(pool, _)| pool.as_str())),
        from(&queue.file, "in order"),
    );
    let per_pool = |count: &dyn Fn(&Environment) -> u32| -> Vec<(&str, u32)> {
        environments.iter().map(|(pool, environment)| (pool.as_str(), count(environment))).collect()
    };
    let is_given =
        environments.iter().all(|(_, it)| it.max_cpus.as_ref().is_some_and(|cpus| cpus.value > 0));
    let origin = if is_given {
        from(&first.file, "maxvCpus")
    } else {
        Origin::Assumed("assumed where there is no maxvCpus".into())
    };
    set_per_pool(
        table,
        "max_slots",
        &per_pool(&|it| pools[&it.name].1),
        environments.len(),
        origin,
    );
    let least = per_pool(&|it| it.min_cpus.as_ref().map_or(0, |cpus| cpus.value));
    if least.iter().any(|(_, cpus)| *cpus > 0) {
        set_per_pool(table, "min_slots", &least, environments.len(), from(&first.file, "minvCpus"));
    }
    table.copy("strategy", &first.strategy);
    table.copy_as("idle_for", &first.idle_minutes, |minutes| format!("{minutes}m"));
    let rules = |it: &Environment| {
        (
            it.strategy.as_ref().map_or("best_fit", |it| it.value),
            it.idle_minutes.as_ref().map(|it| it.value),
        )
    };
    if environments.iter().any(|(_, other)| rules(other) != rules(first)) {
        let first = quoted(&first.name);
        outline.warn(Note::new(
            Code::FirstOfSeveral,
            format!(
                "{}: all its environments get the allocation strategy and idle time of {first}",
                subject(queue)
            ),
        ));
    }
}
