use super::{SMALL, check};

/// Each case is lines to add to `SMALL`, of which the last is at fault, and words of the message.
#[track_caller]
fn refused_on_the_last_line(cases: &[(&str, &str)]) {
    for (lines, words) in cases {
        let place = format!("s.toml:{}:", SMALL.lines().count() + lines.lines().count());
        check(&format!("{SMALL}{lines}"), "").refused(&[&place, words, "help: "]);
    }
}

#[test]
fn bad_keys() {
    refused_on_the_last_line(&[
        ("setpu = '1m'", "did you mean `setup`?"),
        ("retries = 3", "did you mean `failure.retries`?"),
        ("horizon = '1h'", "above the first table"),
        ("[pool.more]", "did you mean `pools`?"),
        ("[[pools.more]]", "single brackets"),
        ("[faults]\neffect = 'preempt'", "[faults.NAME]"),
        ("[pools.'my pool']", "is not a name"),
        ("[variants.base]", "reserved"),
        ("[variants.v]\npools.spot.ndoes = 1", "did you mean `nodes`?"),
        ("duration = '6m'", "once"),
    ]);
}

#[test]
fn bad_values() {
    refused_on_the_last_line(&[
        ("setup = 5", "has no unit"),
        ("setup = 5m", "go in quotes"),
        ("setup = “5m”", "straight quotes"),
        ("setup = '-5m'", "negative"),
        ("setup = ['5m']", "a list"),
        ("setup = 'uniform(2m, 1m)'", "MIN above its MAX"),
        ("count = -1", "negative"),
        ("count = 1.5", "whole number"),
        ("failure.grow_memory = nan", "a number from 1"),
        ("failure.grow_memory = inf", "a number from 1"),
        ("failure.retries = 'many'", "unlimited"),
        ("failure.then = 'ignroe'", "did you mean `ignore`?"),
        ("failure.fatal = ['oom',\n'eror']", "did you mean `error`?"),
        ("error_chance = '101%'", "above 100%"),
        ("error_chance = 0.1", "has no unit"),
        ("arrivals = 'every 0s'", "above zero"),
        ("arrivals = { 'mon-fry' = '1/h' }", "part of the week"),
        ("at = '2h'\nuntil = '1h'", "before they begin"),
        ("setup = 'samples(none.txt)'", "no file `none.txt`"),
        ("[pools.b]\nspeed = 0", "a number from"),
        ("[pools.b]\nhealth = { after_failures = 1, interval = '0s' }", "above zero"),
        ("[apis.a]\nlimit = '0.5/s'", "whole number"),
    ]);
}

#[test]
fn names_of_nothing() {
    refused_on_the_last_line(&[
        ("pools = ['sopt']", "did you mean `spot`?"),
        ("pools = []", "empty"),
        ("pools = ['spot', 'spot']", "twice"),
        ("runners = 'ci'", "[runners.NAME]"),
        ("stages.a.needs = ['b']", "not among the stages"),
        ("[faults.f]\nat = '1h'\neffect = 'preempt'\npools = ['x']", "not among the pools"),
        ("[monitors.m]\nworkload = 'x'", "not among the workloads"),
        ("[monitors.m]\nworkload = 'w'\napi = 'x'", "[apis.NAME]"),
        ("[autoscalers.a]\nkind = 'queue'\nmax = { spot = 1, sopt = 2 }", "did you mean `spot`?"),
    ]);
}

#[test]
fn keys_that_exclude_or_need_each_other() {
    refused_on_the_last_line(&[
        ("arrivals = '1/h'\nin_flight = 2", "together with `arrivals`"),
        ("replay = 'batch'", "without a `trace`"),
        ("failure.fallback.pools = ['spot']", "when to move"),
        ("processes.p.spike = '1GB'", "`spike_lasts` is missing"),
        ("[pools.b]\npreemption.rate = '1%/h'\npreemption.lifetime = '1h'", "together with `rate`"),
        ("[pools.b]\nhealth.action = 'reboot'", "when to act"),
        ("[faults.f]\neffect = 'preempt'\nat = '1h'\nchance = '5%'", "without `on`"),
        ("[faults.f]\neffect = 'unusable'\nat = '1h'\nafter = '5s'", "fail_tasks"),
        ("[faults.f]", "`effect` is missing"),
    ]);
}

#[test]
fn work_that_fits_nowhere() {
    refused_on_the_last_line(&[
        ("slots = 5", "fits no node"),
        ("slots = 'uniform(1, 5)'", "fits no node"),
        ("memory = '9GB'", "raise pools.spot.memory"),
        (
            "[pools.tall]\nmemory = '64GB'\n[workloads.x]\nduration = '1m'\nslots = 2\nmemory = '9GB'",
            "fits no node",
        ),
        (
            "[pools.b]\n[workloads.x]\nduration = '1m'\nfailure.fallback = { after = '1h', pools = ['b'] }\nslots = 2",
            "`b`",
        ),
        ("[runners.r]\ncontroller = 'scale-set'\nmax = 1\nslots = 5", "a pod asks for 5 slots"),
        (
            "[runners.r]\ncontroller = 'scale-set'\nmax = 1\n[workloads.x]\nduration = '1m'\nrunners = 'r'\nslots = 2",
            "no runner",
        ),
    ]);
    check(SMALL, "--set 'workloads.w.memory=lognormal(6GB, 60GB)'").ok();
}

#[test]
fn stages_in_a_cycle_or_out_of_step() {
    refused_on_the_last_line(&[
        ("stages.a.needs = ['a']", "a needs a"),
        (
            "stages = { x.needs = ['a'], a.needs = ['b'], b.needs_each = ['c'], c.needs = ['a'] }",
            ": a needs b needs c needs a",
        ),
        (
            "stages.a.tasks = 3\nstages.b = { needs_each = ['a'], tasks = 4 }",
            "as many tasks as `a`",
        ),
        (
            "tasks = 'uniform(1, 9)'\nstages.a = {}\nstages.b = {}\nstages.c.needs_each = ['a', 'b']",
            "may differ",
        ),
    ]);
    check(
        &format!(
            "{SMALL}tasks = 'uniform(1, 9)'\nstages = {{ a = {{}}, b.needs_each = 'a', c.needs_each = ['a', 'b'] }}"
        ),
        "",
    )
    .ok();
}

#[test]
fn bad_controllers() {
    let deadline = "[pools.b]\n[autoscalers.a]\nkind = 'deadline'\npolicy = 'greedy'\nspot = 'spot'\ndedicated = 'b'\nworkload = 'w'";
    let formula = "[autoscalers.a]\nkind = 'azure_formula'\nspot = 'spot'\n";
    refused_on_the_last_line(&[
        ("[autoscalers.a]\nkind = 'queue'\nmax = 1\nmin = 2", "above the `max`"),
        ("[pools.b]\n[autoscalers.a]\nkind = 'queue'\nmax = { spot = 1 }", "`b` has no `max`"),
        (
            "[autoscalers]\na = { kind = 'queue', max = 1 }\nb = { kind = 'queue', max = 1 }",
            "already sized by autoscalers.a",
        ),
        (deadline, "has no deadline"),
        (&format!("{formula}interval = '4m'"), "5m to 168h"),
        (&format!("{formula}interval = '169h'"), "5m to 168h"),
        (&format!("{formula}formula = '''\na = 1;\nb = (2 +;'''"), "b = (2 +;"),
        ("[runners.r]\ncontroller = 'arc-0.20'\nmax = 1\nmin = { sat = 2 }", "above the `max`"),
        (
            "[runners.r]\ncontroller = 'scale-set'\nmax = 1\nmetric = 'busy'",
            "arc-0.20, arc-0.21, arc-0.22",
        ),
        ("[runners.r]\ncontroller = 'scale-set'\nmax = 1\nsingle_use = false", "arc-0.20"),
    ]);
}

#[test]
fn runs_that_would_not_end_or_not_fit() {
    refused_on_the_last_line(&[
        ("arrivals = '10/h'", "never stop"),
        ("in_flight = 2", "never stop"),
        ("count = 5\narrivals = '0/h'", "longer than the limit"),
        ("tasks = 2001\ncount = 1000", "2001000 tasks at once"),
        ("until = '2h'\narrivals = '1e10/h'", "20000000000 tasks"),
        ("[pools.b]\nnodes = 999_999", "1000001 nodes"),
        ("[pools.b]\nnodes = 1_000_001", "above the limit"),
        (
            "at = '1h'\n[autoscalers.a]\nkind = 'queue'\nmax = 1\ninterval = '1us'",
            "3900000000 rounds",
        ),
        ("at = '1h'\n[faults.f]\neffect = 'preempt'\nevery = '1us'", "rounds"),
        ("[monitors.m]\nworkload = 'w'\ninterval = '1us'", "rounds"),
    ]);
    let pools: String = (0..1000).map(|number| format!("[pools.p{number}]\n")).collect();
    check(&format!("{SMALL}{pools}"), "").refused(&["limit of 1000"]);
}

#[test]
fn bad_settings_of_the_top_level() {
    for (line, words) in [
        ("format = 3\nnovelty = 1", "newer"),
        ("warmup = '2h'\nhorizon = '1h'", "shorter than `horizon`"),
        ("replications = 0", "from 1"),
        ("start_time = 'Monday'", "2025-01-06"),
        ("show = ['cots']", "did you mean `cost`?"),
        ("require = ['wait_p95_s = 2m']", "<="),
    ] {
        check(&format!("{line}\n{SMALL}"), "").refused(&["s.toml:1:", words]);
    }
    check("", "").refused(&["no pool"]);
    check("[pools.a]", "").refused(&["no workload"]);
}

#[test]
fn a_file_that_would_fill_the_memory_is_refused_unparsed() {
    check(&format!("a = [{}]", "1,".repeat(1 << 19)), "")
        .refused(&["larger than the limit of 1MiB"]);
    let tables: String =
        (0..5_000).map(|number| format!("t{number}{} = 1\n", ".a".repeat(10))).collect();
    check(&tables, "").refused(&["s.toml:2501:", "25000 dots and opening brackets"]);
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let key = ["a"; 79].join(".");
    let dotted_in_braces = format!("{}a = 1{}", format!("{key} = {{").repeat(79), "}".repeat(79));
    for scenario in
        [format!("a = {}", "[".repeat(20_000)), "a.".repeat(20_000) + "a = 1", dotted_in_braces]
    {
        check(&scenario, "").refused(&["nested deeper"]);
    }
    check(SMALL, &format!("--set show={}x{}", "[".repeat(5000), "]".repeat(5000)))
        .refused(&["nested deeper"]);
}
