//! Draws valid scenarios that use every mechanism and controller. Round times make ties common.

use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const DATA_FILES: u64 = 8;
const SHORT: &[&str] = &["0s", "10s", "1m", "uniform(0s, 2m)", "exponential(40s)"];
const LONG: &[&str] = &["5m", "20m", "uniform(1m, 30m)", "exponential(10m)", "lognormal(5m, 20m)", "weibull(10m, 0.8)"];
const PERIODS: &[&str] = &["1m", "5m", "10m", "7m"];

struct Drawer {
    rng: Xoshiro256PlusPlus,
    text: String,
}

impl Drawer {
    fn new(seed: u64) -> Self {
        Self { rng: Xoshiro256PlusPlus::seed_from_u64(seed), text: String::new() }
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.random_ratio(1, n)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.random_range(0..options.len())]
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    /// Sets a key to one of the options, quoted unless it is a number, a boolean, a list or a table.
    fn set<'a>(&mut self, key: &str, options: &[&'a str]) -> &'a str {
        let value = self.pick(options);
        let is_bare = value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok() || value.starts_with(['[', '{']);
        self.line(if is_bare { format!("{key} = {value}") } else { format!("{key} = '{value}'") });
        value
    }

    /// Sets each key one time in `n`.
    fn maybe(&mut self, n: u32, keys: &[(&str, &[&str])]) {
        for (key, options) in keys {
            if self.one_in(n) {
                self.set(key, options);
            }
        }
    }

    fn data_file(&mut self, folder: &Path, kind: &str) -> String {
        folder.join(format!("{kind}-{}", self.rng.random_range(0..DATA_FILES))).display().to_string()
    }

    fn pools(&mut self, key: &str) {
        self.set(key, &["['a']", "['b']", "['a', 'b']", "['b', 'a']"]);
    }
}

pub(super) fn write_data_files(folder: &Path) {
    for file in 0..DATA_FILES {
        let write = |kind: &str, text: String| std::fs::write(folder.join(format!("{kind}-{file}")), text).unwrap();
        let mut draw = Drawer::new(file);
        let ticks: Vec<u32> = (0..12).map(|_| draw.pick(&[0, 1, 2, 4, 4, 6])).collect();
        write(
            "capacity",
            format!(r#"{{"metadata": {{"gap_seconds": {}}}, "data": {ticks:?}}}"#, draw.pick(&[60, 600])),
        );
        for factor in [1.0, 2.0] {
            let step = |minute: u64| {
                let price = factor * (1 + (minute + file) % 7) as f64 / 8.0;
                format!(
                    r#"{{"Timestamp": "2025-01-01T00:{minute:02}:00Z", "AvailabilityZone": "z", "InstanceType": "t", "ProductDescription": "p", "SpotPrice": "{price}"}}"#
                )
            };
            write(
                &format!("prices-x{factor}"),
                format!(r#"{{"SpotPriceHistory": [{}]}}"#, [0, 5, 20, 45].map(step).join(",")),
            );
        }
        draw.line("task,workflow,submit_s,run_s,slots,outcome,needs,delay_s");
        for row in 0..24 {
            let needs =
                if row >= 3 && file % 2 == 0 && draw.one_in(2) { format!("t{}", row - 3) } else { String::new() };
            let (submit, run) = (row * 120 + draw.pick(&[0, 120, 300]), draw.pick(&[0, 60, 120, 900]));
            let (slots, outcome) =
                (draw.pick(&[1, 1, 2]), draw.pick(&["succeeded", "succeeded", "failed", "preempted"]));
            let delay = if file % 2 == 0 { draw.pick(&["0", "30"]) } else { "" };
            draw.line(format!("t{row},w{},{submit},{run},{slots},{outcome},{needs},{delay}", row % 3));
        }
        write("history", draw.text);
    }
}

/// The same seed gives the same scenario, but for its prices, at any `price_factor`.
pub(super) fn scenario(seed: u64, price_factor: f64, folder: &Path) -> String {
    let mut draw = Drawer::new(seed);
    draw.line(format!("seed = {seed}"));
    let has_runners = draw.one_in(3);
    let has_horizon = has_runners || !draw.one_in(5);
    if has_horizon {
        draw.set("horizon", &["1h", "2h", "4h"]);
    }
    draw.maybe(
        3,
        &[
            ("warmup", &["10m", "30m"]),
            ("scheduler.placement", &["pack", "random"]),
            ("scheduler.overtake", &["false"]),
        ],
    );
    for name in ["a", "b"] {
        pool(&mut draw, name, price_factor, folder);
    }
    draw.line("[apis.api]");
    draw.set("limit", &["5000/h", "60/10m"]);
    let scaler = draw.pick(&["none", "none", "queue", "azure_formula", "cluster_autoscaler", "deadline"]);
    autoscaler(&mut draw, scaler);
    if has_runners {
        runners(&mut draw);
    }
    for index in 0..draw.pick(&[1, 2]) {
        workload(&mut draw, index, has_runners, folder);
    }
    for index in 0..draw.pick(&[0, 0, 1, 3]) {
        fault(&mut draw, index);
    }
    if draw.one_in(3) {
        draw.line("[monitors.m]\nworkload = 'w0'");
        draw.set("interval", &["30s", "2m"]);
        draw.maybe(
            2,
            &[("wait_for", &["['running']", "['queued', 'running', 'completed']"]), ("method", &["reached", "counts"])],
        );
        draw.maybe(2, &[("batch", &["1", "3"]), ("latency", SHORT), ("timeout", PERIODS), ("api", &["api"])]);
    }
    draw.text
}

fn pool(draw: &mut Drawer, name: &str, price_factor: f64, folder: &Path) {
    draw.line(format!("[pools.{name}]"));
    draw.set("nodes", &["1", "2", "3", "6"]);
    draw.set("slots", &["2", "4", "7"]);
    let price = match draw.one_in(4) {
        true => format!("{{ file = '{}' }}", draw.data_file(folder, &format!("prices-x{price_factor}"))),
        false => format!("{}/h", 0.31 * price_factor),
    };
    draw.set("price", &[&price]);
    draw.maybe(
        2,
        &[
            ("boot", SHORT),
            ("memory", &["4GB", "6GB"]),
            ("preemption.notice", &["30s", "2m"]),
            ("preemption.outage", LONG),
        ],
    );
    draw.maybe(
        3,
        &[
            ("cold_start", &["true"]),
            ("speed", &["0.7", "2"]),
            ("oom", &["all_tasks"]),
            ("preemption.then", &["replace"]),
        ],
    );
    draw.maybe(
        5,
        &[("max_tasks", &["1", "5"]), ("preemption.max_lifetime", &["40m", "1h"]), ("billing.minimum", PERIODS)],
    );
    draw.maybe(5, &[("billing.increment", PERIODS), ("billing.free_if_preempted_within", &["10m", "1h"])]);
    let (key, options) = draw
        .pick(&[("preemption.rate", &["30%/h", "80%/h"][..]), ("preemption.lifetime", &["30m", "exponential(1h)"])]);
    draw.maybe(2, &[(key, options)]);
    if draw.one_in(4) {
        let file = draw.data_file(folder, "capacity");
        draw.set("preemption.trace", &[&file]);
        draw.maybe(2, &[("preemption.trace_start", &["0s", "7m"]), ("preemption.trace_scale", &["0.5", "2"])]);
    }
    if draw.one_in(3) {
        draw.set("health.after_failures", &["1", "3"]);
        draw.maybe(
            2,
            &[
                ("health.unusable_for", PERIODS),
                ("health.action", &["reboot", "exclude"]),
                ("health.max_share", &["30%"]),
            ],
        );
    }
}

fn autoscaler(draw: &mut Drawer, kind: &str) {
    if kind == "none" {
        return;
    }
    draw.line(format!("[autoscalers.s]\nkind = '{kind}'"));
    draw.maybe(2, &[("lag", &["30s", "5m", "12m"])]);
    draw.set("interval", if kind == "azure_formula" { &["5m", "15m"] } else { PERIODS });
    match kind {
        "azure_formula" => {
            let signal = draw.pick(&[
                "$ActiveTasks.GetSample(1)",
                "$PendingTasks.GetSample(TimeInterval_Minute * 3)",
                "rand() * 6",
            ]);
            let removal = draw.pick(&["requeue", "terminate", "taskcompletion", "retaineddata"]);
            draw.line(format!("dedicated = 'a'\nspot = 'b'\nformula = '''n = min(6, max(0, {signal}));"));
            draw.line(format!(
                "$TargetDedicatedNodes = n; $TargetLowPriorityNodes = n / 2; $NodeDeallocationOption = {removal}'''"
            ));
        }
        "deadline" => {
            draw.set("policy", &["greedy", "uniform_progress"]);
            draw.line(
                "workload = 'job'\nspot = 'a'\ndedicated = 'b'\n[workloads.job]\npools = ['a', 'b']\ndeadline = '90m'",
            );
            draw.set("duration", &["50m", "uniform(20m, 1h)"]);
            draw.maybe(2, &[("tasks", &["5"]), ("checkpoint.every", &["0s", "10m"])]);
        }
        _ => {
            draw.pools("pools");
            draw.set("max", &["2", "6"]);
            draw.maybe(2, &[("min", &["1"])]);
            if kind == "queue" {
                draw.maybe(
                    3,
                    &[
                        ("spare", &["1"]),
                        ("idle_for", PERIODS),
                        ("counts", &["queued"]),
                        ("counts_booting", &["false"]),
                    ],
                );
                draw.set("removal", &["drain", "requeue", "terminate"]);
            } else {
                draw.maybe(
                    1,
                    &[("unneeded_for", PERIODS), ("delay_after_add", PERIODS), ("provision_timeout", PERIODS)],
                );
                draw.set("utilization_threshold", &["50%", "100%"]);
            }
        }
    }
}

fn runners(draw: &mut Drawer) {
    draw.line("[runners.r]");
    let controller = draw.set("controller", &["arc-0.20", "arc-0.20", "arc-0.21", "arc-0.22", "scale-set"]);
    draw.pools("pools");
    draw.set("max", &["4", "12"]);
    draw.maybe(
        1,
        &[("boot", SHORT), ("register", SHORT), ("stop_delay", SHORT), ("lag", SHORT), ("interval", PERIODS)],
    );
    draw.maybe(
        2,
        &[("min", &["0", "3", "{ '00:30-01:00' = 4, otherwise = 1 }"]), ("api", &["api"]), ("evictable", &["true"])],
    );
    draw.maybe(2, &[("offline_chance", &["20%"]), ("memory", &["1GB"]), ("slots", &["2", "750m"])]);
    if controller != "scale-set" {
        draw.maybe(3, &[("single_use", &["false"]), ("stateful_set", &["true"]), ("cache", PERIODS)]);
        draw.set("scale_down_delay", &["0s", "5m"]);
        if draw.set("metric", &["queue", "busy", "busy_then_queue", "webhook"]) == "webhook" {
            draw.maybe(2, &[("reservation", PERIODS), ("event_loss", &["20%"])]);
        }
    }
}

fn workload(draw: &mut Drawer, index: u32, has_runners: bool, folder: &Path) {
    draw.line(format!("[workloads.w{index}]"));
    draw.maybe(
        3,
        &[("at", PERIODS), ("deadline", &["20m", "1h"]), ("priority", &["-1", "2"]), ("max_parallel", &["1", "4"])],
    );
    let on_runners = has_runners && (index == 0 || draw.one_in(2));
    task_keys(draw, on_runners);
    if !on_runners && draw.one_in(6) {
        let file = draw.data_file(folder, "history");
        draw.set("trace", &[&file]);
        draw.maybe(2, &[("replay", &["times", "dependencies", "batch"]), ("load", &["0.5", "1.5", "2"])]);
        return;
    }
    match draw.pick(&["at once", "in flight", "arrivals", "arrivals"]) {
        "at once" => draw.set("count", &["1", "6"]),
        kind => {
            let arrivals = ["12/h", "30/h", "every 5m", "{ 'mon 00:20-00:50' = '60/h', otherwise = '0/h' }"];
            if kind == "in flight" {
                draw.set("in_flight", &["1", "4"])
            } else {
                draw.set("arrivals", &arrivals)
            };
            draw.set("count", &["20", "60"]);
            draw.set("until", &["1h", "3h"])
        }
    };
    draw.set("duration", LONG);
    draw.maybe(2, &[("tasks", &["4", "uniform(1, 6)"])]);
    if draw.one_in(3) {
        let needs = [&["[]"][..], &["[]", "['s0']"], &["['s0']", "['s1']", "['s0', 's1']"]];
        for (stage, needs) in needs.iter().enumerate() {
            draw.line(format!("[workloads.w{index}.stages.s{stage}]"));
            let key = if stage == 1 && draw.one_in(2) { "needs_each" } else { "needs" };
            draw.set(key, needs);
            draw.maybe(2, &[("duration", SHORT), ("failure.then", &["ignore", "finish", "terminate"])]);
        }
    }
}

fn task_keys(draw: &mut Drawer, on_runners: bool) {
    if on_runners {
        draw.line("runners = 'r'");
    } else {
        draw.pools("pools");
        draw.maybe(
            3,
            &[
                ("slots", &["2", "uniform(1, 2)", "exponential(2)", "0.5", "uniform(100m, 2)"]),
                ("memory", &["1GB", "uniform(1GB, 3GB)", "exponential(2GB)"]),
            ],
        );
        if draw.one_in(4) {
            let (key, options) =
                draw.pick(&[("failure.fallback.after_attempts", &["1", "2"][..]), ("failure.fallback.after", PERIODS)]);
            draw.set(key, options);
            draw.pools("failure.fallback.pools");
        }
    }
    draw.maybe(
        3,
        &[
            ("setup", SHORT),
            ("error_chance", &["10%", "40%"]),
            ("failure.delay", SHORT),
            ("failure.avoid_node", &["true"]),
        ],
    );
    draw.maybe(5, &[("timeout", &["5m", "25m"]), ("bug_chance", &["10%"]), ("failure.grow_memory", &["2"])]);
    draw.maybe(
        5,
        &[
            ("failure.free", &["[]", "['preempted', 'evicted']"]),
            ("failure.fatal", &["['error']", "['preempted', 'oom']"]),
        ],
    );
    draw.maybe(2, &[("failure.retries", &["1", "3"]), ("failure.then", &["ignore", "finish", "terminate"])]);
    if draw.one_in(3) {
        draw.set("checkpoint.every", &["0s", "2m", "5m"]);
        draw.maybe(
            2,
            &[
                ("checkpoint.save", &["10s", "1m"]),
                ("checkpoint.restore", &["30s"]),
                ("checkpoint.on_notice", &["true"]),
            ],
        );
    }
    if draw.one_in(4) {
        draw.set("processes.main.base", &["500MB", "uniform(1GB, 2GB)"]);
        draw.set(
            "processes.helper",
            &["{ base = '100MB', spike = '2GB', spike_lasts = '20s', spike_every = 'exponential(4m)' }"],
        );
    }
}

fn fault(draw: &mut Drawer, index: u32) {
    draw.line(format!("[faults.f{index}]"));
    draw.pools("pools");
    let effect = draw.set("effect", &["preempt", "fail_tasks", "hang_tasks", "unusable", "no_capacity"]);
    let (key, options) = draw.pick(&[("at", PERIODS), ("every", LONG), ("on", &["boot", "return"])]);
    if key == "on" && effect == "no_capacity" {
        draw.set("at", PERIODS);
    } else {
        draw.set(key, options);
    }
    if effect != "no_capacity" {
        if key == "on" {
            draw.set("chance", &["20%", "60%"])
        } else {
            draw.set("nodes", &["1", "50%", "100%"])
        };
    }
    if effect == "fail_tasks" {
        draw.maybe(2, &[("after", SHORT)]);
    }
    if effect != "preempt" {
        draw.maybe(2, &[("lasts", LONG)]);
    }
}
