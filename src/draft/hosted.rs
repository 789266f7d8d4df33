//! GitHub's own runners: for the jobs that ran there, and as a variant for the others.

use indexmap::IndexSet;

use super::replay::{Route, WORKLOAD};
use super::sheet::Sheet;
use super::site::RunsOn;
use crate::note::{Code, Note};
use crate::units::Slots;

/// One kind of GitHub's runners.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    system: &'static str,
    cpus: u32,
    /// The list price in US dollars.
    per_minute: f64,
}

/// The standard runner, and then the larger ones, on x64.
const LINUX: [Machine; 7] = [
    linux(2, 0.006),
    linux(4, 0.012),
    linux(8, 0.022),
    linux(16, 0.042),
    linux(32, 0.082),
    linux(64, 0.162),
    linux(96, 0.252),
];
const WINDOWS: Machine = Machine { system: "windows", cpus: 2, per_minute: 0.01 };
const MACOS: Machine = Machine { system: "macos", cpus: 3, per_minute: 0.062 };

const fn linux(cpus: u32, per_minute: f64) -> Machine {
    Machine { system: "linux", cpus, per_minute }
}

/// The keys of a workload or a rule that belong to the place where it runs.
const KEYS_OF_A_SITE: [&str; 4] = ["runners", "evictable", "failure", "slots"];

impl Machine {
    /// The standard runner that a label such as `ubuntu-24.04` asks for.
    pub(super) fn named(label: &str) -> Option<Self> {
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
    pub(super) fn describe(self, sheet: &mut Sheet, variant: Option<&str>) -> String {
        let header = format!("pools.{}", self.pool());
        let mut set = |key, value, comment| set(sheet, variant, &header, key, value, comment);
        set("slots", self.cpus.into(), "from GitHub: the runner's CPUs");
        set(
            "price",
            format!("{}/1m", self.per_minute).into(),
            "assumed: GitHub's list price, with no free minutes",
        );
        set("billing.increment", "1m".into(), "from GitHub: each job is rounded up");
        self.pool()
    }
}

pub(super) fn add_provisioner(sheet: &mut Sheet, variant: Option<&str>, pools: IndexSet<String>) {
    if !pools.is_empty() {
        let header = format!("autoscalers.{}", sheet.new_name("autoscalers", "github"));
        let mut set = |key, value, comment| set(sheet, variant, &header, key, value, comment);
        set("kind", "per_task".into(), "from GitHub: a fresh machine for each job");
        set("pools", Vec::from_iter(pools).into(), "from above");
        set("max", 1_000.into(), "assumed: your plan may allow fewer at once");
    }
}

fn set(
    sheet: &mut Sheet,
    variant: Option<&str>,
    header: &str,
    key: &str,
    value: toml::Value,
    comment: &str,
) {
    match variant {
        Some(variant) => {
            sheet.table("variants", variant).set(&format!("{header}.{key}"), value, comment)
        }
        None => sheet.at(header).set(key, value, comment),
    }
}

/// Each route's jobs get the smallest Linux runner that is as large as their own.
/// All other tables are unset.
pub(super) fn add_variant(sheet: &mut Sheet, routes: &[Route]) {
    let needed = |route: &Route| {
        route.site.part.iter().map(|it| it.largest_job.slots).fold(route.site.pod_slots, Slots::max)
    };
    if routes.iter().all(|route| machine_of(route).is_some()) {
        return;
    }
    let smallest = |slots| LINUX.into_iter().find(|machine| Slots::whole(machine.cpus) >= slots);
    let machines: Option<Vec<_>> =
        routes.iter().map(|route| machine_of(route).or(smallest(needed(route)))).collect();
    let Some(machines) = machines else {
        return sheet.warn(Note::new(
            Code::NoHostedVariant,
            "there is no variant `hosted`: a job needs more CPUs than GitHub's runners have",
        ));
    };
    let mut unset = sheet.headers();
    unset.retain(|header| !header.starts_with(WORKLOAD) && !header.starts_with("variants."));
    let name = sheet.new_name("variants", "hosted");
    let pools: IndexSet<String> =
        machines.iter().map(|machine| machine.describe(sheet, Some(&name))).collect();
    unset.retain(|header| header.strip_prefix("pools.").is_none_or(|pool| !pools.contains(pool)));
    add_provisioner(sheet, Some(&name), pools);
    for (route, machine) in routes.iter().zip(machines) {
        let origin = "from the base: as large as the job's own runner";
        set(sheet, Some(&name), &route.header, "pools", vec![machine.pool()].into(), origin);
        let keys = sheet.at(&route.header).keys();
        let keys = keys.iter().filter(|key| KEYS_OF_A_SITE.contains(&key.as_str()));
        unset.extend(keys.map(|key| format!("{}.{key}", route.header)));
    }
    for path in unset {
        sheet.table("variants", &name).set(&path, "default", "from the base, and not needed here");
    }
}

/// The runner of GitHub's that a route's jobs have in the base already.
fn machine_of(route: &Route) -> Option<Machine> {
    let (label, _) = route.site.part.as_ref()?.labels.first()?;
    let is_its_pool = |machine: &Machine| matches!(&route.site.runs_on, RunsOn::Pools(it) if *it == [machine.pool()]);
    Machine::named(label).filter(is_its_pool)
}
