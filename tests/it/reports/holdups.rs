//! `explain` lays waiting and idle time at what held the pool back, and its advice helps.

use serde_json::Value;

use crate::support::Sandbox;

/// One replication of a scenario, explained.
struct Explained {
    sandbox: Sandbox,
    account: Value,
}

fn explained(scenario: &str) -> Explained {
    let sandbox = Sandbox::with(scenario);
    let account = sandbox.poolsim("explain s.toml --json").ok().json();
    Explained { sandbox, account }
}

#[track_caller]
fn assert_tells(text: &str, phrases: &[&str]) {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no `{phrase}` in:\n{text}"));
}

impl Explained {
    #[track_caller]
    fn finding(&self, kind: &str) -> &Value {
        let found = self.account["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["kind"] == kind);
        found.unwrap_or_else(|| panic!("no {kind} in {:#}", self.account["findings"]))
    }

    #[track_caller]
    fn tells(&self, kind: &str, phrases: &[&str]) -> &Self {
        assert_tells(&self.finding(kind).to_string(), phrases);
        self
    }

    /// The first finding is of this kind, and the first screen has these phrases.
    #[track_caller]
    fn leads_with(&self, kind: &str, phrases: &[&str]) -> &Self {
        assert_eq!(self.account["findings"][0]["kind"], kind, "{:#}", self.account["findings"]);
        let text = self.sandbox.poolsim("explain s.toml").ok().stdout;
        assert_tells(&text.lines().take(24).collect::<Vec<_>>().join(" "), phrases);
        self
    }

    /// The first finding advises a change of `key`, and `run` finds `metric` lower under each thing
    /// that it advises.
    #[track_caller]
    fn advises(&self, key: &str, metric: &str) -> &Self {
        let advice = self.account["findings"][0]["try"].as_array().unwrap();
        let flags = |advice: &Value| -> String {
            advice["set"]
                .as_array()
                .unwrap()
                .iter()
                .map(|setting| format!(" --set {setting}"))
                .collect()
        };
        assert!(
            advice.iter().any(|advice| flags(advice).contains(&format!("{key}="))),
            "{advice:#?}"
        );
        let mean = |flags: &str| {
            let summary =
                self.sandbox.poolsim(&format!("run s.toml --reps 3 --json{flags}")).ok().json();
            summary["points"][0]["metrics"][metric]["mean"].as_f64().unwrap()
        };
        let before = mean("");
        advice.iter().for_each(|advice| assert!(mean(&flags(advice)) < 0.9 * before, "{advice:#}"));
        self
    }

    /// Neither the account nor a warning speaks of these.
    #[track_caller]
    fn is_silent_on(&self, phrases: &[&str]) -> &Self {
        let text = self.account.to_string();
        phrases.iter().for_each(|phrase| {
            assert!(!text.contains(phrase), "`{phrase}` in:\n{:#}", self.account)
        });
        self
    }

    #[track_caller]
    fn is_foreseen_by_check(&self, phrases: &[&str]) {
        assert_tells(&self.sandbox.poolsim("check s.toml").ok().stderr, phrases);
    }

    /// The minutes that a finding lays at each cause, each of which is known by a phrase.
    /// It has no others.
    #[track_caller]
    fn accounts(&self, kind: &str, expected: &[(&str, f64)]) -> &Self {
        let parts = self.finding(kind)["parts"].as_array().unwrap();
        assert_eq!(parts.len(), expected.len(), "{parts:#?}");
        for (phrase, minutes) in expected {
            let part = parts.iter().find(|part| part["cause"].as_str().unwrap().contains(phrase));
            let seconds = part.unwrap_or_else(|| panic!("no {phrase} in {parts:#?}"))["seconds"]
                .as_f64()
                .unwrap();
            assert!((seconds / 60.0 - minutes).abs() < 1e-6, "{phrase}: {parts:#?}");
        }
        self
    }
}

#[test]
fn waiting_and_idle_time_are_shared_out_as_on_paper() {
    // Three tasks come at 1m and are seen at 4m.
    // Two nodes are up at 6m, and the third task runs from 16m to 26m.
    // The looks at 16m and 28m want fewer nodes, which go 8 minutes later.
    explained(
        "horizon = '1h'
        pools.p.boot = '2m'
        autoscalers.a = { kind = 'queue', max = 2, interval = '4m', idle_for = '8m' }
        workloads.w = { at = '1m', tasks = 3, duration = '10m' }",
    )
    .accounts(
        "queue",
        &[("`interval` = 4m", 9.0), ("`pools.p.boot`", 6.0), ("`autoscalers.a.max`", 10.0)],
    )
    .accounts("idle_nodes", &[("`autoscalers.a.idle_for`", 16.0), ("`interval` = 4m", 2.0)]);
}

#[test]
fn a_cap_that_is_not_the_limit_gets_neither_blame_nor_advice() {
    explained(
        "pools.p = { nodes = 2, dispatch = '1m' }
        workloads.w = { tasks = 3, duration = '9m', max_parallel = 1 }",
    )
    .accounts("queue", &[("`workloads.w.max_parallel`", 30.0), ("`pools.p.dispatch`", 3.0)])
    .advises("workloads.w.max_parallel", "wait_mean_s");
}

#[test]
fn the_parts_add_up_to_the_waits_that_the_metrics_count() {
    for scenario in [
        "spot-vs-dedicated --set pools.spot.nodes=2",
        "azure-formula",
        "unusable-nodes",
        "runner-scale-down --set horizon=6h",
    ] {
        let account = Sandbox::new()
            .poolsim(&format!("explain {scenario} --set warmup=0s --json"))
            .ok()
            .json();
        let queue = account["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == "queue")
            .expect(scenario);
        let told: f64 = queue["parts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["seconds"].as_f64().unwrap())
            .sum();
        let metric = |name: &str| account["metrics"][name].as_f64().unwrap();
        let counted = metric("wait_mean_s") * metric("tasks_submitted");
        assert!((told / counted - 1.0).abs() < 0.001, "{scenario}: {told} of {counted}");
    }
}

#[test]
fn tasks_that_waited_at_a_cap_do_not_turn_the_clock_back() {
    // One node at a time: the tasks start after 1, 12 and 23 minutes.
    let explained = explained(
        "pools.p.boot = '1m'
        autoscalers.a = { kind = 'per_task', max = 1 }
        workloads.w = { tasks = 3, duration = '10m' }",
    );
    explained.accounts("queue", &[("`autoscalers.a.max`", 30.0), ("`pools.p.boot`", 6.0)]);
    assert_eq!(explained.account["metrics"]["makespan_s"], 33.0 * 60.0);
}

#[test]
fn a_boot_that_outlasts_the_provision_timeout() {
    explained(
        "horizon = '2h'
        pools.windows.boot = '11m'
        autoscalers.k8s = { kind = 'cluster_autoscaler', max = 3, provision_timeout = '10m' }
        workloads.build = { tasks = 3, duration = '5m' }",
    )
    .leads_with(
        "boot_timeout",
        &["`provision_timeout` of 10m is too short for `pools.windows.boot`"],
    )
    .advises("autoscalers.k8s.provision_timeout", "wait_mean_s")
    .is_silent_on(&["k8s.max", "more nodes"])
    .is_foreseen_by_check(&["provision_timeout is 10m, less than pools.windows.boot"]);
}

#[test]
fn back_offs_that_end_before_the_other_pools_have_timed_out() {
    explained(
        "horizon = '5h'
        pools = { x.boot = '1m', y.boot = '1m', z.boot = '1m', last.boot = '1m' }
        faults.sold_out = { pools = ['x', 'y', 'z'], at = '0s', effect = 'no_capacity' }
        autoscalers.k8s = { kind = 'cluster_autoscaler', max = 4, shortage_seen_after = 'never' }
        workloads.build = { tasks = 2, duration = '5m' }",
    )
    .leads_with("backoff", &["never from `last`", "`backoff` ended before", "`provision_timeout`"])
    .advises("autoscalers.k8s.backoff", "wait_mean_s")
    .is_foreseen_by_check(&["never tries `last`"]);
}

/// A fleet with room for all its pods, and the settings that the reports differ in.
fn fleet(runners: &str, jobs: &str) -> Explained {
    explained(&format!(
        "horizon = '2h'
        pools.p = {{ nodes = 1, slots = 100 }}
        runners.gh = {{ {runners} }}
        workloads.w = {{ runners = 'gh', at = '12m', {jobs} }}"
    ))
}

#[test]
fn a_metric_that_cannot_move() {
    fleet(
        "controller = 'arc-0.21', metric = 'busy', min = 0, max = 9",
        "tasks = 3, duration = '4m'",
    )
    .leads_with("metric_stuck", &["could not leave 0 runners", "`metric` is busy", "`min` is 0"])
    .advises("runners.gh.min", "wait_mean_s")
    .is_silent_on(&["gh.max"])
    .is_foreseen_by_check(&["cannot leave 0 runners"]);
    fleet("controller = 'arc-0.23', max = 9", "tasks = 6, duration = '9m'")
        .leads_with("metric_stuck", &["has no `metric`"])
        .advises("runners.gh.metric", "wait_mean_s")
        .is_foreseen_by_check(&["stays at its `min`"]);
}

#[test]
fn reservations_that_compound_with_the_busy_metric() {
    fleet(
        "controller = 'arc-0.23', metric = 'busy', reservation = '20m', max = 90",
        "tasks = 6, duration = '15m'",
    )
    .leads_with(
        "runaway",
        &["for at most 6 jobs at once", "`reservation` compounds with its busy `metric`"],
    )
    .advises("runners.gh.metric", "runners.gh.idle_hours")
    .is_foreseen_by_check(&["far past its jobs"]);
}

#[test]
fn finished_runners_that_are_not_replaced() {
    fleet(
        "controller = 'arc-0.23', metric = 'webhook', reservation = '1h', max = 3",
        "tasks = 9, duration = '1m'",
    )
    .leads_with(
        "runners_not_replaced",
        &["6 tasks were queued, and it had 0 runners under a target of 3"],
    )
    .advises("runners.gh.single_use", "wait_mean_s")
    .is_foreseen_by_check(&["unreplaced for up to 10m"]);
}

#[test]
fn a_task_longer_than_a_node_may_live() {
    explained(
        "pools.capped = { nodes = 1, preemption.max_lifetime = '24h' }
        pools.lasting.nodes = 1
        [workloads.call]
        duration = '30h'
        pools = ['capped']
        failure.fallback = { after_attempts = 4, pools = ['lasting'] }",
    )
    .leads_with(
        "preempted",
        &["longer than the 1d", "`pools.capped.preemption.max_lifetime`", "can never end"],
    )
    .advises("workloads.call.checkpoint.every", "makespan_s")
    .is_silent_on(&["the same node"])
    .is_foreseen_by_check(&["can never end within the 1d"]);
}

#[test]
fn a_task_that_fits_no_node_and_keeps_one_up() {
    let explained = explained(
        "horizon = '3h'
        scheduler.unfit = 'queue'
        pools.p = { slots = 4, price = '2/h' }
        workloads.w = { slots = 6, duration = '1m' }
        [autoscalers.a]
        kind = 'azure_formula'
        dedicated = 'p'
        formula = '$TargetDedicatedNodes = max($PendingTasks.GetSample(1))'",
    );
    explained
        .leads_with(
            "unfit",
            &["asked for 6 slots", "only 4 slots (`pools.p.slots`)", "up and empty for 2h45m"],
        )
        .advises("pools.p.slots", "wait_mean_s");
    assert_eq!(explained.account["metrics"]["cost"], 5.5);
}

#[test]
fn the_node_whose_loss_ended_a_wide_task() {
    // Of the task's two nodes, the newer one goes when the capacity falls.
    let sandbox = Sandbox::with(
        "pools.p = { nodes = 2, preemption = { trace = 'c.json', trace_start = '0s' } }
        workloads.w = { nodes = 2, duration = '90m' }",
    );
    sandbox.write("c.json", r#"{"metadata": {"gap_seconds": 3600}, "data": [2, 1, 2, 2, 2]}"#);
    let told = |flags: &str| sandbox.poolsim(&format!("explain s.toml {flags}")).ok().stdout;
    assert_tells(&told(""), &["the loss of p-1 at 1h ended task 0 on all of its 2 nodes"]);
    assert_tells(
        &told("--task 0"),
        &["attempt 1 on p-0 and 1 other node", "it was p-1 that was lost"],
    );
    assert_tells(&told("--node p-1"), &["It started 2 attempts"]);
}

#[test]
fn the_task_that_backfill_kept_nodes_free_for() {
    // The wide task waits from 1m to 10m. The late one would delay it, and so waits from 2m to 15m.
    explained(
        "scheduler.policy = 'backfill'
        pools.p.nodes = 2
        workloads.first.duration = '10m'
        workloads.wide = { at = '1m', nodes = 2, duration = '5m' }
        workloads.late = { at = '2m', duration = '30m' }",
    )
    .accounts(
        "queue",
        &[("only part of a task", 9.0), ("kept free for an earlier task", 8.0), ("was full", 5.0)],
    )
    .tells(
        "kept_free",
        &["the longest for task 1", "room for it by 10m", "kept for 8m, and it got 2 nodes at 10m"],
    );
}

#[test]
fn the_time_that_contention_takes() {
    // Four at once each take 1 + 4 / 4 times their work.
    explained(
        "pools.p.nodes = 4\nworkloads.w = { tasks = 4, duration = '10m', contention = 0.25 }",
    )
    .leads_with(
        "contention",
        &["`workloads.w.contention`", "50% of their running time", "for 40m more"],
    );
}

#[test]
fn kills_that_rightsizing_brings() {
    let sandbox = Sandbox::with(
        "pools.p = { nodes = 1, slots = 4, memory = '64GB' }
        workloads.w = { trace = 'h.csv', rightsize = { memory = 'p50', headroom = '0%' } }",
    );
    let rows = ["a,sort,60,16e9,2e9", "b,sort,60,16e9,2e9", "c,sort,60,16e9,5e9"].join("\n");
    sandbox.write("h.csv", format!("task,stage,run_s,memory_bytes,memory_used_bytes\n{rows}\n"));
    let phrases = [
        "`workloads.w.rightsize.memory`",
        "`c` of stage `sort`",
        "rightsize.memory=max (lost_oom 1 -> 0",
    ];
    assert_tells(&sandbox.poolsim("explain s.toml").ok().stdout, &phrases);
}

/// Two tasks fill a large node. Once the short one has ended, the other would fit a small node.
fn consolidated(evictable: bool) -> Explained {
    let sandbox = Sandbox::with(&format!(
        "horizon = '3h'
        pools.p = {{ catalog = 'types.csv', purchase = ['on_demand'], boot = '1m' }}
        autoscalers.k.kind = 'karpenter'
        workloads.short = {{ slots = 6, duration = '10m' }}
        workloads.long = {{ slots = 2, duration = '2h', evictable = {evictable}, failure.free = ['evicted'] }}"
    ));
    sandbox.write("types.csv", "type,slots,memory,price\nsmall,2,8GiB,1\nlarge,8,32GiB,4\n");
    let account = sandbox.poolsim("explain s.toml --json").ok().json();
    Explained { sandbox, account }
}

#[test]
fn the_consolidation_that_killed_a_task() {
    consolidated(true)
        .leads_with(
            "evicted",
            &["`autoscalers.k` consolidated nodes that still ran tasks", "drained node p-0"],
        )
        .advises("autoscalers.k.consolidation", "lost_evicted")
        .tells("launches", &["launched 2 nodes of 2 offerings", "small"]);
}

#[test]
fn why_a_type_was_launched_and_why_its_node_stayed() {
    let pinned = consolidated(false);
    pinned
        .tells("idle_nodes", &["work that is not `evictable` kept nodes"])
        .tells("launches", &["launched large"]);
    let story = pinned.sandbox.poolsim("explain s.toml --node p-0").ok().stdout;
    assert_tells(
        &story,
        &["Done: launched large", "under half used for 1h50m: work that is not `evictable`"],
    );
}

#[test]
fn tasks_that_are_stranded_by_a_failed_boot() {
    explained(
        "horizon = '4h'
        pools.p.boot = '1m'
        faults.bad = { on = 'boot', chance = '50%', effect = 'unusable' }
        autoscalers.a = { kind = 'per_task', max = 100, reorder = false }
        workloads.w = { tasks = 20, duration = '5m' }",
    )
    .tells("stranded", &["`autoscalers.a.reorder` is false", "autoscalers.a.reorder=true"]);
}
