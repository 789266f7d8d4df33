//! ARC manifests and Helm values.

use super::{Drafted, JOBS, init_from};

const RUNNERS: &str = "apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: { name: linux }
spec:
  template:
    metadata:
      annotations: { cluster-autoscaler.kubernetes.io/safe-to-evict: 'true' }
    spec:
      organization: example
      ephemeral: false
      image: example/runner
      resources: { requests: { cpu: 1500m, memory: 3Gi }, limits: { cpu: 4 } }
      dockerdContainerResources: { limits: { cpu: 1, memory: 1Gi } }
";

const BUSY: &str =
    "{ type: PercentageRunnersBusy, scaleUpThreshold: '0.7', scaleDownFactor: '0.5' }";
const QUEUE: &str = "{ type: TotalNumberOfQueuedAndInProgressWorkflowRuns }";

/// `more` is further keys of the spec.
fn autoscaler(more: &str) -> String {
    let head = "apiVersion: actions.summerwind.dev/v1alpha1\nkind: HorizontalRunnerAutoscaler\nmetadata: { name: auto }";
    format!(
        "{head}\nspec:\n  scaleTargetRef: {{ name: linux }}\n  minReplicas: 2\n  maxReplicas: 9\n  {more}\n"
    )
}

#[test]
fn an_autoscaler_joins_its_runners_and_their_controller_across_files() {
    let autoscaler = autoscaler(&format!(
        "metrics: [{BUSY}, {QUEUE}]\n  scaleDownDelaySecondsAfterScaleOut: 90"
    ));
    let controller = "syncPeriod: 2m\nimage: { tag: v0.21.1 }\n";
    let drafted =
        Drafted::from(&[("a.yaml", &autoscaler), ("r.yaml", RUNNERS), ("c.yaml", controller)]);
    drafted.has(
        "[runners.linux]
         controller = 'arc-0.21'\ninterval = '2m'\nmin = 2\nmax = 9\nslots = 2.5\nmemory = '4GiB'
         evictable = true\nsingle_use = false\nmetric = 'busy_then_queue'
         scale_up_threshold = '70%'\nscale_down_factor = 0.5\nscale_down_delay = '1m30s'",
    );
    drafted.warns(&["needs repositoryNames"]);
    assert!(
        drafted.text.contains("spec.template.spec.image")
            && drafted.text.contains("spec.resources.limits")
    );
}

#[test]
fn runners_with_no_autoscaler_keep_their_replicas_and_grow_to_fit_the_history() {
    let runners = RUNNERS.replace("spec:\n  template", "spec:\n  replicas: 3\n  template");
    Drafted::from(&[("r.yaml", &runners), ("jobs.csv", JOBS)])
        .has("runners.linux = { min = 3, max = 3, slots = 4 }\nworkloads.history.runners = 'linux'")
        .warns(&["the pod's cpu is 2.5; the scenario has 4"]);
}

#[test]
fn overrides_become_a_schedule_in_utc() {
    let more = "scaleUpTriggers: [{ githubEvent: { workflowJob: {} }, duration: 30m }]
  scheduledOverrides:
    - { startTime: '2025-01-11T00:00:00+02:00', endTime: '2025-01-12T12:00:00+02:00', minReplicas: 0,
        recurrenceRule: { frequency: Weekly } }
    - { startTime: '2025-01-01T08:00:00Z', endTime: '2025-01-01T17:30:00Z', minReplicas: 5,
        recurrenceRule: { frequency: Daily } }
    - { startTime: '2025-12-24T00:00:00Z', endTime: '2025-12-27T00:00:00Z', minReplicas: 0 }";
    let drafted = Drafted::from(&[("r.yaml", &format!("{RUNNERS}---\n{}", autoscaler(more)))]);
    drafted
        .has("runners.linux = { metric = 'webhook', reservation = '30m' }")
        .warns(&["override 3 is left out"]);
    let schedule = r#"{ "fri 22:00-24:00" = 0, "sat 00:00-24:00" = 0, "sun 00:00-10:00" = 0, "08:00-17:30" = 5, otherwise = 2 }"#;
    assert!(drafted.text.contains(schedule), "{}", drafted.text);
}

#[test]
fn a_scale_set_reads_alike_wherever_its_values_are() {
    let values = r#"{"githubConfigUrl": "u", "runnerScaleSetName": "big", "minRunners": 1, "maxRunners": "7"}"#;
    let object = |kind: &str, spec: &str| {
        format!(r#"{{"apiVersion": "v1", "kind": "{kind}", "spec": {spec}}}"#)
    };
    let rendered = object("AutoscalingRunnerSet", values);
    let forms = [
        values.to_owned(),
        format!("apiVersion: v1\nkind: List\nitems:\n  - {rendered}\n"),
        object("HelmRelease", &format!(r#"{{"values": {values}}}"#)),
        object(
            "Application",
            &format!(r#"{{"source": {{"helm": {{"valuesObject": {values}}}}}}}"#),
        ),
        "base: &base\n  minRunners: 1\n<<: *base\nmaxRunners: 7\nrunnerScaleSetName: big\n"
            .to_owned(),
        rendered,
    ];
    for form in forms {
        Drafted::from(&[("v.yaml", &form)])
            .has("runners.big = { controller = 'scale-set', min = 1, max = 7 }");
    }
}

#[test]
fn a_placeholder_is_reported_and_taken_as_unset() {
    let drafted = Drafted::from(&[("v.yaml", "minRunners: 1\nmaxRunners: ${MAX}\n")]);
    drafted.has("runners.v.max = 50").warns(&["maxRunners is the unfilled placeholder `${MAX}`"]);
}

#[test]
fn a_trigger_of_no_duration_has_arcs_default() {
    let autoscaler =
        autoscaler("scaleUpTriggers: [{ githubEvent: { workflowJob: {} }, duration: 0s }]");
    Drafted::from(&[("a.yaml", &autoscaler)]).has("runners.linux.reservation = '10m'");
}

#[test]
fn a_fleet_that_cannot_leave_zero_is_reported() {
    let stuck =
        autoscaler(&format!("metrics: [{BUSY}]")).replace("minReplicas: 2", "minReplicas: 0");
    let stderr = init_from(&[("a.yaml", &stuck)]).1.ok().stderr;
    assert!(
        stderr.contains("never scales up from 0")
            && stderr.contains("`linux` are in none of the files")
    );
}

#[test]
fn wrong_settings_are_refused_with_their_line() {
    let refused = |text: &str, words: &[&str]| init_from(&[("m.yaml", text)]).1.refused(words);
    refused("minRunners: 1\nmaxRunners: lots\n", &["maxRunners", "m.yaml:2"]);
    refused("maxRunners: 1\nminRunners: 2\n", &["2 is above maxRunners", "m.yaml:2"]);
    refused("maxRunners: 1\n  minRunners: [\n", &["bad YAML", "m.yaml:2"]);
    refused(&autoscaler(&format!("metrics: [{QUEUE}, {BUSY}]")), &["does not allow", "m.yaml:8"]);
    refused("maxRunners: 1\n---\nsyncPeriod: 0s\n", &["syncPeriod", "above zero", "m.yaml:3"]);
    refused("apiVersion: v1\nkind: Secret\n", &["no runners"]);
}

#[test]
fn deep_nesting_and_multiplying_aliases_are_refused() {
    let levels = (1..30)
        .map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let aliases = format!("a0: &a0 [x]\n{}", levels.collect::<String>());
    for rest in
        [aliases, format!("a: {}", "[".repeat(100_000)), format!("a:\n{}x", "- ".repeat(100_000))]
    {
        init_from(&[("m.yaml", &format!("maxRunners: 1\n{rest}"))])
            .1
            .refused(&["bad YAML", "64 levels"]);
    }
}

#[test]
fn numbers_that_arc_takes_and_a_scenario_does_not_are_changed_with_a_warning() {
    for (given, written, warning) in [
        (
            "scaleUpFactor: '0.5'",
            "scale_up_factor = 1.0",
            "scaleUpFactor is 0.5, so the runners can never scale up",
        ),
        ("scaleUpThreshold: '75'", "scale_up_factor = 1.0", "can never scale up"),
        ("scaleDownFactor: '4.5'", "scale_down_factor = 1.0", "scaleDownFactor is 4.5"),
    ] {
        let autoscaler =
            autoscaler(&format!("metrics: [{{ type: PercentageRunnersBusy, {given} }}]"));
        Drafted::from(&[("a.yaml", &autoscaler)])
            .has(&format!("runners.linux.{written}"))
            .warns(&[warning]);
    }
    Drafted::from(&[("v.yaml", "maxRunners: 0\n")])
        .warns(&["maxRunners is 0, so no job would ever run"]);
}

#[test]
fn the_controllers_delay_holds_where_an_autoscaler_gives_none() {
    Drafted::from(&[("a.yaml", &autoscaler("")), ("c.yaml", "defaultScaleDownDelay: 3m\n")])
        .has("runners.linux.scale_down_delay = '3m'");
}

#[test]
fn the_newer_charts_values_and_long_comments_read() {
    let comments = "  # a line of the chart's own notes\n".repeat(3_000);
    let values = format!(
        "auth:\n{comments}  url: u\nscaleset:\n{comments}  name: big\n  minRunners: 3\n  maxRunners: 6
runner:
  mode: dind
  container: {{ resources: {{ requests: {{ cpu: 500m }} }} }}
  dind: {{ container: {{ resources: {{ requests: {{ cpu: 250m }} }} }} }}\n"
    );
    Drafted::from(&[("v.yaml", &values)]).has("runners.big = { min = 3, max = 6, slots = 0.75 }");
}

#[test]
fn a_pod_requests_what_kubernetes_and_arc_would_count() {
    let cpu = |cpus: u32| format!("{{ requests: {{ cpu: {cpus} }} }}");
    let container = |name: &str, cpus: u32| format!("{{ name: {name}, resources: {} }}", cpu(cpus));
    let shorthand = format!("resources: {}, dockerdContainerResources: {}", cpu(1), cpu(2));
    let sidecar = format!("{{ restartPolicy: Always, resources: {} }}", cpu(1));
    let main = format!("containers: [{}]", container("runner", 2));
    for (kind, spec, slots) in [
        ("RunnerDeployment", shorthand.clone(), 3),
        ("RunnerDeployment", format!("{shorthand}, dockerdWithinRunnerContainer: true"), 1),
        ("RunnerDeployment", format!("{shorthand}, dockerEnabled: false"), 1),
        ("RunnerDeployment", format!("{shorthand}, containers: [{}]", container("runner", 5)), 5),
        (
            "RunnerDeployment",
            format!("{shorthand}, containers: [{}, {{ name: docker }}]", container("runner", 5)),
            7,
        ),
        ("RunnerSet", format!("{main}, resources: {}", cpu(6)), 6),
        ("RunnerSet", format!("{main}, initContainers: [{sidecar}, {}]", container("setup", 1)), 3),
        ("RunnerSet", format!("{main}, initContainers: [{sidecar}, {}]", container("setup", 4)), 5),
    ] {
        let manifest = format!(
            "apiVersion: v1\nkind: {kind}\nspec: {{ template: {{ spec: {{ {spec} }} }} }}\n"
        );
        Drafted::from(&[("r.yaml", &manifest)]).has(&format!("runners.r.slots = {slots}"));
    }
}

#[test]
fn a_pod_is_not_put_on_a_node_that_it_fills_exactly() {
    let values = |requests: &str| {
        format!(
            "maxRunners: 6\ntemplate: {{ spec: {{ containers: [{{ resources: {{ requests: {requests} }} }}] }} }}"
        )
    };
    // Of 16 CPUs the kubelet takes 60 + 10 + 2 x 5 + 12 x 2.5 thousandths;
    // of 8, three pods of 2 fit.
    Drafted::from(&[("v.yaml", &values("{ cpu: 8 }"))]).has("pools.nodes.slots = 15.89");
    Drafted::from(&[("v.yaml", &values("{ cpu: 2 }"))])
        .has("pools.nodes.slots = 7.91\nautoscalers.nodes.max = 2");
    Drafted::from(&[("v.yaml", &values("{ cpu: 1, memory: 64Gi }"))])
        .has("pools.nodes.slots = 15.89");
}

#[test]
fn a_setting_that_changes_the_answer_and_is_not_modelled_gets_a_warning() {
    let values = "maxRunners: 2\ncontainerMode: { type: kubernetes }
template: { spec: { activeDeadlineSeconds: 60, containers: [{ resources: { limits: { nvidia.com/gpu: 1 } } }] } }";
    let warnings = [
        "a second pod",
        "activeDeadlineSeconds is not modelled",
        "`nvidia.com/gpu` is not modelled",
    ];
    Drafted::from(&[("v.yaml", values)]).warns(&warnings);
}

#[test]
fn jobs_that_state_no_size_run_in_a_pod_of_under_one_cpu() {
    let values = "maxRunners: 2\ntemplate: { spec: { containers: [{ resources: { requests: { cpu: 300m } } }] } }";
    Drafted::from(&[("v.yaml", values), ("jobs.csv", "task,run_s\na,60\n")])
        .has("runners.v.slots = 0.3");
}

/// One set of runners, with `spec` as further keys of its autoscaler.
fn autoscaled(spec: &str) -> String {
    format!(
        "apiVersion: actions.summerwind.dev/v1alpha1\nkind: HorizontalRunnerAutoscaler\nmetadata: {{ name: h }}
spec: {{ scaleTargetRef: {{ name: ci }}, minReplicas: 2, maxReplicas: 30, {spec} }}\n"
    )
}

#[test]
fn adjustments_stand_in_place_of_factors() {
    let metric =
        |keys: &str| autoscaled(&format!("metrics: [{{ type: PercentageRunnersBusy, {keys} }}]"));
    let drafted =
        Drafted::from(&[("h.yaml", &metric("scaleUpAdjustment: 5, scaleDownAdjustment: 1"))]);
    drafted.has("runners.ci = { scale_up_adjustment = 5, scale_down_adjustment = 1 }");
    let both = metric("scaleUpAdjustment: 5, scaleUpFactor: '2'");
    init_from(&[("h.yaml", &both)]).1.refused(&["h.yaml:4", "beside scaleUpFactor"]);
}

#[test]
fn from_version_23_an_autoscaler_with_no_metric_keeps_its_minimum() {
    let controller = "syncPeriod: 1m\ndefaultScaleDownDelay: 3m\nimage: { tag: v0.26.0 }";
    let jobs = format!("submit_s,run_s\n{}", "0,3600\n".repeat(6));
    let drafted =
        Drafted::from(&[("h.yaml", &autoscaled("")), ("c.yaml", controller), ("j.csv", &jobs)]);
    drafted.has("runners.ci = { controller = 'arc-0.23', scale_down_delay = '3m' }");
    assert!(!drafted.stderr.contains("0.26"), "{}", drafted.stderr);
    // Three rounds of two jobs.
    let run = drafted.sandbox.poolsim("run s.toml --reps 1 --json").ok().json();
    assert!(run["points"][0]["metrics"]["makespan_s"]["mean"].as_f64().unwrap() > 3.0 * 3_600.0);
}
