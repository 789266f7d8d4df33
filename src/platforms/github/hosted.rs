//! GitHub's own runners: for the jobs that ran there, and as a variant for the others.

use indexmap::IndexSet;

use crate::note::{Code, Note};
use crate::platforms::outline::Outline;
use crate::platforms::site::{RunsOn, SiteRoute};
use crate::scenario::{KeyPath, Origin, Tree};
use crate::units::Slots;

/// One kind of GitHub's runners.
#[derive(Clone, Copy)]
pub(crate) struct HostedRunner {
    system: &'static str,
    cpus: u32,
    /// The list price in US dollars.
    per_minute: f64,
}

/// The standard runner, and then the larger ones, on x64.
const LINUX: [HostedRunner; 7] = [
    linux(2, 0.006),
    linux(4, 0.012),
    linux(8, 0.022),
    linux(16, 0.042),
    linux(32, 0.082),
    linux(64, 0.162),
    linux(96, 0.252),
];
const WINDOWS: HostedRunner = HostedRunner { system: "windows", cpus: 2, per_minute: 0.01 };
const MACOS: HostedRunner = HostedRunner { system: "macos", cpus: 3, per_minute: 0.062 };

const fn linux(cpus: u32, per_minute: f64) -> HostedRunner {
    HostedRunner { system: "linux", cpus, per_minute }
}

/// The keys of a workload or a rule that belong to the place where it runs.
const KEYS_OF_A_SITE: [&str; 4] = ["runners", "evictable", "failure", "slots"];

impl HostedRunner {
    /// The standard runner that a label such as `ubuntu-24.04` asks for.
    pub(crate) fn named(label: &str) -> Option<Self> {
        let (system, version) = label.split_once('-')?;
        let is_standard =
            version == "latest" || version.chars().all(|c| c.is_ascii_digit() || c == '.');
        let systems = [("ubuntu", LINUX[0]), ("windows", WINDOWS), ("macos", MACOS)];
        systems
            .into_iter()
            .find(|(name, _)| is_standard && name.eq_ignore_ascii_case(system))
            .map(|it| it.1)
    }

    fn pool(self) -> String {
        format!("github-{}-{}", self.system, self.cpus)
    }

    /// Adds its pool, to the base or to a variant, and returns the pool's name.
    pub(crate) fn describe(self, outline: &mut Outline, variant: Option<&str>) -> String {
        let table = layer(outline, variant).table_mut(&KeyPath::pool(&self.pool()));
        table.set("slots", self.cpus, by_github("the runner's CPUs"));
        table.assume(
            "price",
            format!("{}/1m", self.per_minute),
            "GitHub's list price, with no free minutes",
        );
        table.set("billing.increment", "1m", by_github("each job is rounded up"));
        self.pool()
    }
}

pub(crate) fn add_provisioner(
    outline: &mut Outline,
    variant: Option<&str>,
    pools: IndexSet<String>,
) {
    if !pools.is_empty() {
        let key = KeyPath::autoscaler(&outline.new_name("autoscalers", "github"));
        let table = layer(outline, variant).table_mut(&key);
        table.set("kind", "per_task", by_github("a fresh machine for each job"));
        table.set("pools", Vec::from_iter(pools), Origin::measured("above", ""));
        table.assume("max", 1_000, "your plan may allow fewer at once");
    }
}

/// The base, or a variant.
fn layer<'a>(outline: &'a mut Outline, variant: Option<&str>) -> &'a mut Tree {
    match variant {
        Some(variant) => outline.table("variants", variant),
        None => &mut outline.tree,
    }
}

fn by_github(detail: &str) -> Origin {
    Origin::measured("GitHub", detail)
}

/// Each route's jobs get the smallest Linux runner that is as large as their own.
/// All other tables are unset.
pub(crate) fn add_variant(outline: &mut Outline, routes: &[SiteRoute]) {
    let needed = |route: &SiteRoute| {
        route.site.part.iter().map(|it| it.largest_job.slots).fold(route.site.pod_slots, Slots::max)
    };
    if routes.iter().all(|route| machine_of(route).is_some()) {
        return;
    }
    let smallest = |slots| LINUX.into_iter().find(|machine| Slots::whole(machine.cpus) >= slots);
    let machines: Option<Vec<_>> =
        routes.iter().map(|route| machine_of(route).or(smallest(needed(route)))).collect();
    let Some(machines) = machines else {
        return outline.warn(Note::new(
            Code::NoHostedVariant,
            "there is no variant `hosted`: a job needs more CPUs than GitHub's runners have",
        ));
    };
    let sorts = ["pools", "autoscalers", "runners"].map(KeyPath::new);
    let mut unset = Vec::from_iter(sorts.iter().flat_map(|sort| outline.tree.keys_of(sort)));
    let name = outline.new_name("variants", "hosted");
    let pools: IndexSet<String> =
        machines.iter().map(|machine| machine.describe(outline, Some(&name))).collect();
    unset.retain(|table| !pools.iter().any(|pool| KeyPath::pool(pool) == *table));
    add_provisioner(outline, Some(&name), pools);
    for (route, machine) in routes.iter().zip(machines) {
        let origin = Origin::measured("the base", "as large as the job's own runner");
        outline.table("variants", &name).table_mut(&route.table).set(
            "pools",
            vec![machine.pool()],
            origin,
        );
        let keys = outline.tree.keys_of(&route.table).into_iter();
        unset.extend(keys.filter(|key| KEYS_OF_A_SITE.contains(&key.name())));
    }
    for key in unset {
        let origin = Origin::measured("the base, and not needed here", "");
        outline.table("variants", &name).set_at(&key, Tree::unset(), origin);
    }
}

/// The runner of GitHub's that a route's jobs have in the base already.
fn machine_of(route: &SiteRoute) -> Option<HostedRunner> {
    let (label, _) = route.site.part.as_ref()?.labels.first()?;
    let is_its_pool = |machine: &HostedRunner| matches!(&route.site.runs_on, RunsOn::Pools(it) if *it == [machine.pool()]);
    HostedRunner::named(label).filter(is_its_pool)
}
