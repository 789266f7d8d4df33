//! What is written for a real system reads back to the same settings.

use std::fs;

use tempfile::TempDir;

use crate::draft::from_files;
use crate::formats::Files;
use crate::inputs::Home;
use crate::platforms::apply::{self, File};
use crate::platforms::{Client, Platform, System};
use crate::scenario::{Scenario, Source};

const WORK: &str = "[workloads.w]\nduration = '1m'\n";

fn files(scenario: &Scenario, is_nextflow: bool) -> Vec<File> {
    let client = is_nextflow.then_some(Client::Nextflow);
    apply::files(scenario, System { platform: Platform::Other, client })
}

fn resolved(text: &str) -> Scenario {
    Source::from_text("s.toml", text).unwrap().resolve().unwrap()
}

/// The scenario, and what `init` drafts from its files.
fn there_and_back(text: &str) -> [Scenario; 2] {
    let folder = TempDir::new().unwrap();
    let advised = resolved(text);
    let save = |(name, text): File| {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        path
    };
    let paths: Vec<_> = files(&advised, false).into_iter().map(save).collect();
    [
        advised,
        from_files(&Files::default(), &paths, None, Home::Printed)
            .unwrap()
            .source
            .resolve()
            .unwrap(),
    ]
}

#[track_caller]
fn assert_same_nodes_and_rules(text: &str) {
    let [advised, read] = there_and_back(text).map(|scenario| {
        let pools = scenario.pools.iter();
        let offerings =
            pools.map(|pool| Vec::from_iter(pool.offerings.iter().map(ToString::to_string)));
        (Vec::from_iter(offerings), format!("{:?}", scenario.autoscalers[0].rule))
    });
    assert_eq!(read, advised);
}

#[test]
fn node_pools_read_back() {
    for disruption in [
        "consolidation = 'when_empty'\nconsolidate_after = '90s'\nbudget = 3",
        "consolidation = 'never'",
    ] {
        assert_same_nodes_and_rules(&format!(
            "[pools]
             a = {{ catalog = 'aws', types = ['m6i.*', 'c7g.*'], arch = ['amd64', 'arm64'], purchase = ['spot', 'on_demand'] }}
             b_2 = {{ catalog = 'aws', types = ['r6i.*', 'm5.large'], zones = ['*1b'], purchase = ['on_demand'] }}
             [autoscalers.k]\nkind = 'karpenter'\nmax_slots = {{ a = 64 }}\nexpire_after = '3d'\n{disruption}\n{WORK}"
        ));
    }
}

#[test]
fn compute_environments_read_back() {
    assert_same_nodes_and_rules(&format!(
        "[pools]
         a = {{ catalog = 'aws', types = ['m6i.*', 'c5.xlarge'] }}
         b = {{ catalog = 'aws', types = ['r6i.*'], purchase = ['on_demand'] }}
         [autoscalers.q]\nkind = 'aws_batch'\nmax_slots = {{ a = 64, b = 16 }}\nmin_slots = {{ a = 0, b = 2 }}
         strategy = 'price_capacity'\nidle_for = '30m'\n{WORK}"
    ));
}

#[test]
fn an_azure_pool_reads_back() {
    let pool = format!("{WORK}[pools.p]\ncatalog = 'azure'\ntypes = ['Standard_D4s_v3']\n");
    let [advised, read] = there_and_back(&format!("{pool}nodes = 7"));
    assert_eq!((&*read.pools[0].name, read.pools[0].nodes), ("spot", 7));
    assert_eq!(read.pools[0].room(), advised.pools[0].room());

    let scaler = "[autoscalers.a]\nkind = 'azure_formula'\nspot = 'p'\ninterval = '6m'\nformula = '$TargetLowPriorityNodes = 2;'";
    let [advised, read] =
        there_and_back(&format!("{pool}{scaler}")).map(|it| it.autoscalers[0].clone());
    assert_eq!(
        (read.interval, format!("{:?}", read.rule)),
        (advised.interval, format!("{:?}", advised.rule))
    );
}

#[test]
fn a_fixed_pool_is_told_in_words() {
    let pool = "pools.p = { catalog = 'aws', types = 'm6i.large', purchase = 'spot', nodes = 3 }";
    let [(name, text)] = &files(&resolved(&format!("{pool}\n{WORK}")), false)[..] else { panic!() };
    assert!(name == "nodes.txt" && text.ends_with("p: 3 nodes of m6i.large, on spot\n"), "{text}");
}

#[test]
fn a_node_group_is_told_with_its_bounds() {
    let scaler =
        "autoscalers.a = { kind = 'cluster_autoscaler', min = 1, max = 9, unneeded_for = '2m' }";
    let text = &files(&resolved(&format!("pools.p.slots = 4\n{scaler}\n{WORK}")), false)[0].1;
    assert!(
        text.contains("p: 1 to 9 nodes of 4 slots; remove a node once it has been idle for 2m")
    );
}

#[test]
fn a_node_pool_off_aws_has_none_of_its_labels() {
    let text = format!("pools.p.catalog = 'azure'\nautoscalers.k.kind = 'karpenter'\n{WORK}");
    let text = &files(&resolved(&text), false)[0].1;
    assert!(text.contains("Standard_D4d_v4") && !text.contains("k8s.aws"), "{text}");
}

#[test]
fn a_scale_set_reads_back_and_its_schedule_is_a_note() {
    let text = format!(
        "[pools.p]\ncatalog = 'aws'\n[autoscalers.k]\nkind = 'karpenter'\n{WORK}runners = 'true'
         [runners.true]\ncontroller = 'scale-set'\nmax = 9\nslots = 1.5\nmemory = '3GiB'
         min = {{ 'sun 22:30-06:00' = 4, otherwise = 1 }}"
    );
    let [advised, read] = there_and_back(&text);
    let runners = &read.runners[0];
    assert_eq!((&*runners.name, runners.max, runners.evictable), ("true", 9, false));
    assert_eq!(
        (runners.pod, Vec::from_iter(runners.min.values())),
        (advised.runners[0].pod, vec![1])
    );
    let values = files(&advised, false).remove(1).1.replace("\n# ", " ");
    assert!(values.contains("Mon 06:00 UTC to 1, Sun 22:30 UTC to 4."), "{values}");
}

#[test]
fn each_process_gets_its_request_and_its_queue_and_its_name_stays_text() {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("t.csv");
    let rows = "A:ALIGN,60,8,16GiB,2.5,3GiB\nA:ALIGN,60,8,16GiB,1,2GiB\n!it's (${x}),60,1,1GiB,1,512MiB\nSAME,60,1,1GiB,,\n";
    fs::write(&trace, format!("stage,run_s,slots,memory,slots_used,memory_used\n{rows}")).unwrap();
    let scenario = resolved(&format!(
        "[pools]\nspot.catalog = 'aws'\nsafe = {{ catalog = 'aws', purchase = ['on_demand'] }}
         [autoscalers.q]\nkind = 'aws_batch'
         [workloads.w]\ntrace = {trace:?}\npools = ['spot']\nrightsize = {{ memory = 'max', slots = 'max' }}
         failure = {{ free = [], retries = 3, then = 'terminate', fallback = {{ after_attempts = 2, pools = ['safe'] }} }}
         rules.long = {{ stage = '*ALIGN', pools = ['safe'] }}"
    ));
    let files = files(&scenario, true);
    let expected = r"process {
    errorStrategy = 'retry'
    maxRetries = 3
    queue = { task.attempt > 2 ? 'q-safe' : 'q-spot' }

    withName: '\\!it\\\'s \\(\\$\\{x\\}\\)' {
        memory = 512.MB
    }

    withName: 'A:ALIGN' {
        queue = 'q-safe'
        cpus = 3
        memory = 3072.MB
    }
}
";
    let config = &files.last().unwrap().1;
    assert!(config.ends_with(expected), "{config}");
    assert!(
        ["q-safe-queue.yaml", "q-spot-queue.yaml"]
            .iter()
            .all(|name| files.iter().any(|file| file.0 == *name))
    );
}
