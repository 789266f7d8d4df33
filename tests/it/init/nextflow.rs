//! A trace with Nextflow's configuration, and the rules of each executor.

use super::*;

/// Two tasks of each of two processes, all at once. `ALIGN` asks for 2 CPUs and 12 GiB.
fn trace(native_id: &str, queue: &str) -> String {
    let mut text =
        "native_id\tprocess\ttag\tstatus\tsubmit\tstart\trealtime\tcpus\tmemory\tpeak_rss\tqueue\n"
            .to_owned();
    for (process, sizes) in [("MAIN:ALIGN", "2\t12 GB\t5 GB"), ("MAIN:QC", "1\t2 GB\t1 GB")] {
        for tag in ["a", "b"] {
            let times = "2025-03-03 09:00:00\t2025-03-03 09:00:01\t10m";
            text +=
                &format!("{native_id}\t{process}\t{tag}\tCOMPLETED\t{times}\t{sizes}\t{queue}\n");
        }
    }
    text
}

const AWS: &str = "0a1b2c3d-1111-2222-3333-444455556666";
const AZURE: &str = "job-7/nf-0123456789abcdef0123456789abcdef";
const GOOGLE: &str = "nf-0a1b2c3d-1700000000000/0/nf-0a1b2c3d-170000-1a2b";

fn configured(native_id: &str, config: &str) -> Drafted {
    Drafted::from(&[("trace.txt", &trace(native_id, "-")), ("nextflow.config", config)])
}

#[test]
fn requests_and_retries_come_from_the_configuration() {
    configured(
        AWS,
        "aws.batch.maxSpotAttempts = 3
        executor.queueSize = 50
        process {
            maxRetries = 4
            errorStrategy = { task.exitStatus != 1 ? 'retry' : 'finish' }
            withName: ALIGN { cpus = 12; memory = 3.GB * 2; resourceLimits = [cpus: 8] }
        }",
    )
    .has(
        "pools.main.slots = 8
        [workloads.history]
        max_parallel = 50
        failure = { retries = 4, error_retries = 0, free = ['preempted'], free_limit = 2 }
        rules.ALIGN = { stage = ['MAIN:ALIGN'], slots = 8, memory = '6GiB', memory_enforced = true }",
    );
}

#[test]
fn a_plain_request_loses_to_the_trace_and_a_label_gives_its_growth() {
    let drafted = configured(
        "4711",
        "process {
            memory = { 1.GB * task.attempt }
            errorStrategy = { task.exitStatus in 130..145 ? 'retry' : 'finish' }
            maxRetries = 2
            withLabel: low { memory = { 2.GB * task.attempt } }
        }",
    );
    drafted.has("workloads.history.rules.QC = { memory = '2GiB', failure = { grow_memory = 2.0, max_memory = '6GiB' } }");
    assert!(!drafted.text.contains("MAIN:ALIGN"), "{}", drafted.text);
    drafted.warns(&["`withLabel` is not applied", "doubles after a kill"]);
}

#[test]
fn what_cannot_be_resolved_or_matched_is_listed() {
    let drafted = configured(
        AWS,
        "includeConfig 'base.config'
        process {
            withName: ALIGM { cpus = 1 }
            withName: QC { memory = params.qc_memory }
        }",
    );
    drafted.warns(&[
        "nextflow.config:1",
        "the file does not set `params.qc_memory`",
        "`nextflow config -profile",
        "did you mean `ALIGN`?",
    ]);
    assert!(!drafted.text.contains("rules"), "{}", drafted.text);
    Drafted::from(&[("nextflow.config", "process.cpus = 2")]).warns(&["only beside a trace"]);
    let broken = [("trace.txt", &*trace(AWS, "-")), ("nextflow.config", "process.cpus = 'many'")];
    init_from(&broken).1.refused(&["nextflow.config:1", "CPUs"]);
}

#[test]
fn on_azure_a_node_is_a_whole_vm_and_memory_takes_slots() {
    let drafted = Drafted::from(&[("trace.txt", &trace(AZURE, "-"))]);
    drafted.has("workloads.history.slots_cover_memory = true");
    let scenario: toml::Table = drafted.text.parse().unwrap();
    let slots = scenario["pools"]["main"]["slots"].as_integer().unwrap();
    assert!([2, 4, 8].contains(&slots), "{}", drafted.text);
    // There are enough of them for all four tasks at once, as in the trace.
    let run = drafted.sandbox.poolsim("run s.toml --reps 1 --json").ok().json();
    assert!(run["points"][0]["metrics"]["makespan_s"]["mean"].as_f64().unwrap() < 900.0);

    let pool = r#"{"id": "p", "vmSize": "Standard_D8s_v3", "taskSlotsPerNode": 4, "targetDedicatedNodes": 2}"#;
    Drafted::from(&[("trace.txt", &trace(AZURE, "-")), ("pool.json", pool)])
        .warns(&["Nextflow refuses a pool whose slots are not its cores"]);
}

#[test]
fn each_azure_pool_of_the_configuration_takes_its_processes() {
    configured(
        AZURE,
        "azure.batch.pools {
            small { vmType = 'Standard_D2s_v3'; vmCount = 2 }
            big { vmType = 'standard_e4s_v3'; autoScale = true; maxVmCount = 5; lowPriority = true }
        }
        process { queue = 'big'; withName: QC { queue = 'small' } }",
    )
    .has(
        "pools.main = { purchase = ['spot'] }
        pools.small = { types = ['Standard_D2s_v3'], nodes = 2 }
        autoscalers.main-formula = { kind = 'azure_formula', spot = 'main', interval = '5m' }
        workloads.history = { pools = ['main'], rules.QC.pools = ['small'] }",
    )
    .warns(&["the catalog has no `standard_e4s_v3`, so Standard_E4"]);
}

#[test]
fn google_starts_a_node_of_the_named_types_for_each_task() {
    let config = "google.batch.spot = true
        google.batch.maxSpotAttempts = 5
        process { machineType = 'n2-*'; withName: QC { machineType = 'e2-standard-2' } }";
    configured(GOOGLE, config).has(
        "pools.main = { catalog = 'gcp', types = ['n2-*'], purchase = ['spot'] }
        autoscalers.per_task = { kind = 'per_task', pools = ['main', 'e2-standard-2'] }
        workloads.history.failure = { free = ['preempted'], free_limit = 5 }",
    );
    configured(GOOGLE, "process.machineType = 'z9-*'").warns(&["`machineType` `z9-*` is left out"]);
}

#[test]
fn the_executor_tells_the_platform_where_the_trace_does_not() {
    configured("-", "process.executor = 'azurebatch'")
        .has("workloads.history.slots_cover_memory = true");
    configured("-", "process.executor = 'k8s'").has("workloads.history.failure.free = []");
}
