//! Catalog pools and provisioners, on cases worked out on paper from the vendors' rules.

mod aws_batch;
mod bad_input;
mod consolidation;
mod launching;
mod offerings;
mod per_task;

use super::{Scenario, Tweak, example};
use crate::support::Sandbox;

/// Three sizes in one zone.
const SIZES: &str =
    "type,slots,memory,price,spot_price\nS,2,8GiB,10,4\nM,4,16GiB,20,7\nL,8,32GiB,40,15\n";

/// A scenario beside the files that it names.
struct Case {
    folder: Sandbox,
}

impl Case {
    /// `catalog` is the file `c.csv`.
    fn new(catalog: &str) -> Self {
        let folder = Sandbox::new();
        folder.write("c.csv", catalog);
        Self { folder }
    }

    #[track_caller]
    fn open(&self, text: &str) -> Scenario {
        self.folder.write("s.toml", format!("replications = 1\n{text}"));
        Scenario::open(self.folder.path("s.toml").to_str().unwrap())
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// One on-demand pool `p` under Karpenter `k` with no budget, and evictable tasks that outlast
    /// the run.
    /// Each of `tasks` is its slots, and any more keys.
    #[track_caller]
    fn karpenter(&self, tasks: &[(u32, &str)]) -> Scenario {
        let workload = |(index, (slots, more)): (usize, &(u32, &str))| {
            let duration = if more.contains("duration") { "" } else { "duration = '9h'" };
            let more = more.replace(", ", "\n");
            format!(
                "[workloads.w{index}]\nslots = {slots}\nmemory = '1GiB'\nevictable = true\nfailure.free = ['evicted', 'preempted']\n{duration}\n{more}\n"
            )
        };
        let workloads: String = tasks.iter().enumerate().map(workload).collect();
        self.open(&format!(
            "horizon = '2h'
            pools.p = {{ catalog = 'c.csv', purchase = 'on_demand', boot = '30s' }}
            autoscalers.k = {{ kind = 'karpenter', budget = '100%' }}
            {workloads}"
        ))
    }
}

/// The price of an hour of the nodes that are there in the end.
#[track_caller]
fn final_price(scenario: &Scenario) -> f64 {
    (scenario.with("warmup=1h; horizon=2h").figures().mean("cost") * 1e6).round() / 1e6
}
