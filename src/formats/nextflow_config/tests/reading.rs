use super::*;
use crate::units::Span;

const SOURCE: &str = r#"
/* A site's
   settings. */
params { site = 'west'; max_memory = '128.GB'; max_cpus = 16 }
def queues = [spot: "spot-${params.site}"]
process.executor = 'awsbatch' // not 'local'
process {
    queue = queues.spot
    resourceLimits = [
        cpus: 32,
        memory: 256.GB,
        time: 48.h,
    ]
    publishDir = [path: { "${params.outdir}/${task.process.tokenize(':')[-1]}" },
        saveAs: { it =~ /'}/ }]
    withLabel:big { cpus = { check_max( 6 * task.attempt, 'cpus' ) } }
    withName: '.*:QC\\.v2' {
        memory = {
            check_max( 36.GB * task.attempt, 'memory' )
        }
    }
}
executor { queueSize = 200; $slurm { queueSize = 50 } }
aws { region = 'eu-west-1'; batch.maxSpotAttempts = 5 }
def check_max(obj, type) {
    try { return obj } catch (all) { println "'${type}' is not valid" }
}
"#;

const PRINTED: &str = r"params {
   site = 'west'
   max_memory = '128.GB'
   max_cpus = 16
}

process {
   executor = 'awsbatch'
   queue = 'spot-west'
   resourceLimits = [cpus:32, memory:'256 GB', time:'2d']
   beforeScript = '
module load java
'
   withLabel:big {
      cpus = { check_max( 6 * task.attempt, 'cpus' ) }
   }
   withName:'.*:QC\.v2' {
      memory = { check_max( 36.GB * task.attempt, 'memory' ) }
   }
}

executor {
   queueSize = 200
   $slurm {
      queueSize = 50
   }
}

aws {
   region = 'eu-west-1'
   batch {
      maxSpotAttempts = 5
   }
}
";

const FLAT: &str = r"params.max_memory = '128.GB'
params.max_cpus = 16
process.executor = 'awsbatch'
process.queue = 'spot-west'
process.resourceLimits = ['cpus':32, 'memory':'256 GB', 'time':'2d']
process.'withLabel:big'.cpus = { check_max( 6 * task.attempt, 'cpus' ) }
process.'withName:.*:QC\.v2'.memory = {
    check_max( 36.GB * task.attempt, 'memory' )
}
executor.queueSize = 200
executor.$slurm.queueSize = 50
aws.region = 'eu-west-1'
aws.batch.maxSpotAttempts = 5
";

#[test]
fn a_file_and_both_printed_forms_give_the_same_record() {
    let big = ProcessDirectives {
        cpus: Some(CpuRequest::PerAttempt { each: 6, cap: Some(16) }),
        ..Default::default()
    };
    let qc = ProcessDirectives {
        memory: Some(MemoryRequest::PerAttempt { each: gib(36), cap: Some(gib(128)) }),
        ..Default::default()
    };
    let expected = NextflowConfig {
        queue_size: Some(200),
        queue_size_by_executor: [("slurm".to_owned(), 50)].into(),
        aws_region: Some("eu-west-1".to_owned()),
        aws_max_spot_attempts: Some(5),
        process: ProcessDirectives {
            executor: Some("awsbatch".to_owned()),
            queue: fixed("spot-west"),
            resource_limits: Some(ResourceLimits {
                cpus: Some(32),
                memory: Some(gib(256)),
                others: [("time".to_owned(), GroovyLiteral::Text("2d".to_owned()))].into(),
            }),
            ..Default::default()
        },
        selectors: vec![
            (ProcessSelector::with_label("big"), big),
            (ProcessSelector::with_name(r".*:QC\.v2"), qc),
        ],
        ..Default::default()
    };
    for text in [SOURCE, PRINTED, FLAT, &format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"))] {
        assert!(recognises(text));
        assert_eq!(parse(text), expected, "{text}");
    }
    assert_eq!(expected.executor(), Some("awsbatch"));
    assert_eq!(["slurm", "k8s"].map(|name| expected.queue_size_of(name)), [Some(50), Some(200)]);
}

#[test]
fn reads_googles_settings_and_azures_pools() {
    let config = parse(
        r#"executor = 'azurebatch'
        google.batch { spot = true; maxSpotAttempts = '3' }
        azure.batch {
            autoPoolMode = false
            allowPoolCreation = true
            pools {
                'spot-a' {
                    vmType = 'Standard_E8d_v5'; vmCount = 2; maxVmCount = 4 * 5
                    autoScale = true; lowPriority = true; scaleInterval = '1h 30min'
                    scaleFormula = """\$TargetLowPriorityNodes = ${2 + 1};"""
                }
                other.sku = 'batch.node.ubuntu 22.04'
            }
        }"#,
    );
    let spot = NextflowPool {
        vm_type: Some("Standard_E8d_v5".to_owned()),
        vm_count: Some(2),
        max_vm_count: Some(20),
        auto_scale: Some(true),
        low_priority: Some(true),
        scale_formula: Some("$TargetLowPriorityNodes = 3;".to_owned()),
        scale_interval: Some(Span::from_secs(5_400)),
    };
    let expected = NextflowConfig {
        executor_name: Some("azurebatch".to_owned()),
        google_spot: Some(true),
        google_max_spot_attempts: Some(3),
        azure_auto_pool_mode: Some(false),
        azure_allow_pool_creation: Some(true),
        azure_pools: [("spot-a".to_owned(), spot), ("other".to_owned(), Default::default())].into(),
        ..Default::default()
    };
    assert_eq!(config, expected);
}

#[test]
fn a_request_is_known_by_what_it_gives_however_it_is_written() {
    use MemoryRequest::{Fixed, GrowsOnKill, PerAttempt};
    for (text, expected) in [
        ("'7.5 GB'", Fixed(Bytes(7_680 << 20))),
        ("'512M'", Fixed(Bytes(512 << 20))),
        ("{ 1.5.GB }", Fixed(Bytes(1_536 << 20))),
        ("{ [8.GB * task.attempt, 4.GB].min() }", Fixed(gib(4))),
        ("{ task.attempt * 2.Gb }", PerAttempt { each: gib(2), cap: None }),
        ("{ 2.GB + 2.GB * (task.attempt - 1) }", PerAttempt { each: gib(2), cap: None }),
        ("{ \"${3 * task.attempt} GB\" }", PerAttempt { each: gib(3), cap: None }),
        ("{ Math.min(3 * task.attempt, 7).GB }", PerAttempt { each: gib(3), cap: Some(gib(7)) }),
        (
            "{ task.attempt == 1 ? 900.MB : (task.previousTrace.memory * \
             (task.exitStatus == 137 ? 1.1 : 1)) as long }",
            GrowsOnKill { first: Bytes(900 << 20), factor: 1.1 },
        ),
    ] {
        assert_eq!(process(&format!("memory = {text}")).memory, Some(expected), "{text}");
    }
}

#[test]
fn a_closure_of_another_form_is_listed_and_not_approximated() {
    let property = |name: &str| UnreadReason::TaskProperty(name.to_owned());
    for (text, reason) in [
        ("memory = { 2.GB * 2 ** task.attempt }", UnreadReason::Form),
        ("memory = { 8.GB + 2.GB * task.attempt }", UnreadReason::Form),
        // It grows after a lost node too.
        (
            "memory = { task.attempt > 1 ? task.previousTrace.memory * 2 : 8.GB }",
            UnreadReason::Form,
        ),
        ("memory = { reads.size() * 3 }", property("reads")),
        ("memory = { 2.GB * task.cpus }", property("task.cpus")),
        ("cpus = { slowly(task.attempt) }", UnreadReason::Code),
        ("queue = { task.memory > 200.GB ? 'big' : 'small' }", property("task.memory")),
        ("queue = { task.attempt == 2 ? 'b' : 'a' }", UnreadReason::Form),
        ("errorStrategy = { task.attempt % 2 ? 'retry' : 'ignore' }", UnreadReason::Form),
        ("errorStrategy = { while (true) { }; 'retry' }", UnreadReason::Code),
        ("errorStrategy { 'retry' }", UnreadReason::Code),
        ("cpus 4", UnreadReason::Code),
    ] {
        let config = parse(&format!("process {{ {text} }}"));
        let name = DirectiveName::of(text.split(' ').next().unwrap()).unwrap();
        assert_eq!(unread(&config), [(1, &*format!("process.{}", name.key()), reason)], "{text}");
        assert_eq!(
            config.process,
            ProcessDirectives { unknown: [name].into(), ..Default::default() }
        );
    }
}

#[test]
fn a_queue_may_change_after_some_attempts() {
    for (test, after) in [("> 2", 2), (">= 2", 1), ("> 700", 700)] {
        let queue = process(&format!("queue = {{ task.attempt {test} ? 'firm' : 'spot' }}")).queue;
        let (first, later) = ("spot".to_owned(), "firm".to_owned());
        assert_eq!(queue, Some(ByAttempt::Switches { first, after, later }));
    }
}

#[test]
fn a_value_sees_the_parameters_so_far_and_a_closure_sees_the_last() {
    let config = parse(
        "params.n = 2
         process { cpus = params.n; memory = { 1.GB * params.n }; queue = params.late }
         params.n = 3; params.late = 'q'
         if (params.n > 5) process.maxRetries = 9
         else if (params.n == 3) { process.maxRetries = 4 } else { process.maxRetries = 7 }",
    );
    assert_eq!(config.process.cpus, Some(CpuRequest::Fixed(2)));
    assert_eq!(config.process.memory, Some(MemoryRequest::Fixed(gib(3))));
    assert_eq!(config.process.max_retries, Some(4));
    assert_eq!(
        unread(&config),
        [(2, "process.queue", UnreadReason::Parameter("params.late".into()))]
    );
}

#[test]
fn a_closure_does_not_take_a_variable_from_another_block() {
    let config = parse(
        "process {
            withName: A { def base = 1.GB; memory = { base } }
            withName: B { def base = 9.GB; memory = base }
        }",
    );
    assert_eq!(unread(&config), [(2, "process.withName:A.memory", UnreadReason::Code)]);
    assert_eq!(config.directives_for("B").memory, Some(MemoryRequest::Fixed(gib(9))));
}

#[test]
fn lists_what_would_matter_and_never_its_value() {
    let config = parse(
        r#"includeConfig "https://user:SECRET@example.org/site.config"
        aws.secretKey = System.getenv('SECRET')
        aws.region = System.getenv('SECRET') ?: 'SECRET'
        process.queue = "SECRET-$USER"
        process.cpus = 2
        if ('hostname'.execute().text == 'SECRET') { process.cpus = 64; docker.enabled = true }
        try { includeConfig 'SECRET' } catch (Exception e) { System.err.println('SECRET') }
        process.memory = { check_max(2.GB * task.attempt, 'memory') }
        process.maxErrors = 3
        profiles {
            docker { docker.enabled = true }
            cloud { process.executor = 'SECRET'; process.queue = 'SECRET' }
        }
        process { withName: '(?!QC).*' { cpus = 3 } }"#,
    );
    assert_eq!(
        unread(&config),
        [
            (1, "includeConfig", UnreadReason::Include),
            (3, "aws.region", UnreadReason::Environment),
            (4, "process.queue", UnreadReason::Environment),
            (6, "process.cpus", UnreadReason::Condition),
            (7, "includeConfig", UnreadReason::Include),
            (8, "check_max", UnreadReason::Parameter("params.max_memory".to_owned())),
            (9, "process.maxErrors", UnreadReason::NotModelled),
            (12, "profiles.cloud", UnreadReason::Profile),
            (14, "process.withName:(?!QC).*", UnreadReason::Pattern),
        ]
    );
    assert_eq!((config.process.cpus, config.executor()), (None, None));
    let lasting = config.unread.iter().filter(|each| !each.reason.is_resolved_by_nextflow());
    assert_eq!(Vec::from_iter(lasting.map(|each| each.line)), [9, 14]);
    assert!(!format!("{config:?}").contains("SECRET"));
    assert_eq!(
        config.unread[1].to_string(),
        "nextflow.config:3: `aws.region` is not read: it depends on the environment"
    );
}

#[test]
fn a_pod_list_is_written_back_whole_with_a_label_added() {
    let mut directives = process(
        "pod = [[volumeClaim: 'work', mountPath: '/work'], [nodeSelector: 'disk=ssd, team=bio'],
                [toleration: [key: 'gpu', tolerationSeconds: 30]],
                [annotation: 'a/b', value: 'true']]",
    );
    let Some(ByAttempt::Fixed(options)) = &mut directives.pod else { panic!("{directives:?}") };
    assert_eq!(options[3], PodOption::Annotation { name: "a/b".into(), value: "true".into() });
    PodOption::require_label(options, "karpenter.sh/nodepool", "spot");
    assert_eq!(
        NextflowConfig { process: directives, ..Default::default() }.to_groovy(&[]),
        "process {\n    pod = [[volumeClaim: 'work', mountPath: '/work'], \
         [nodeSelector: [disk: 'ssd', team: 'bio', 'karpenter.sh/nodepool': 'spot']], \
         [toleration: [key: 'gpu', tolerationSeconds: 30]], \
         [annotation: 'a/b', value: 'true']]\n}\n"
    );
}

#[test]
fn does_not_claim_other_kinds_of_file() {
    for text in [
        "",
        "task_id\tprocess\tscript\n1\tA\t\nprocess {\n",
        "process,cpus\nA,1\n",
        "kind: ConfigMap\ndata:\n  nextflow.config: |\n    process {\n      cpus = 1\n    }\n",
        "{\n\"process\": {\"cpus\": 1}\n}",
        "// A formula\ntasks = $PendingTasks.GetSample(1);\n$TargetDedicatedNodes = tasks;",
        "horizon = \"1d\"\n[pools.aws]\nnodes = 1\n",
        "params.reads = null\nprocess ALIGN {\n  cpus 2\n}\n",
        "/*\nprocess {\n*/\nx = 1",
    ] {
        assert!(!recognises(text), "{text}");
    }
    assert!(recognises("/* cut */ process {\n cpus = 'never closed"));
}
