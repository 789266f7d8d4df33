use super::{EVERYTHING, SMALL, check, resolved};

#[test]
fn settings_win_over_variants_and_later_variants_over_earlier() {
    let scenario = format!(
        "{SMALL}[variants.a]\npools.spot = {{ nodes = 3, slots = 5 }}\nseed = 7\n[variants.b]\nseed = 8"
    );
    resolved(&scenario, "--set pools.spot.nodes=9 --variant a --variant b")
        .has("pools.spot.nodes = 9\npools.spot.slots = 5\npools.spot.memory = '8GB'\nseed = 8");
}

#[test]
fn default_unsets_a_key_or_a_table() {
    resolved(EVERYTHING, "--variant calm --set pools.spot.nodes=default")
        .has("pools.spot.preemption.rate = absent\nfaults = absent\npools.spot.nodes = 0");
}

#[test]
fn lists_replace() {
    resolved(EVERYTHING, "--set 'workloads.etl.pools=[batch]'")
        .has("workloads.etl.pools = ['batch']");
}

#[test]
fn a_new_kind_drops_only_the_keys_that_it_lacks() {
    let scenario =
        format!("{SMALL}[autoscalers.a]\nkind = 'queue'\nmax = 5\nspare = 1\ninterval = '30s'");
    resolved(&scenario, "--set autoscalers.a.kind=cluster_autoscaler")
        .has("autoscalers.a.spare = absent\nautoscalers.a.max = 5\nautoscalers.a.interval = '30s'");
    check(&scenario, "--set 'autoscalers.a={kind = cluster_autoscaler, spare = 2}'")
        .refused(&["`spare`", "queue"]);
}

#[test]
fn quotes_are_optional_at_any_depth() {
    let expected =
        "pools.spot.preemption.rate = '10%/h'\npools.spot.preemption.outage = 'uniform(1m, 2m)'";
    for flags in [
        r#"--set 'pools.spot.preemption={ rate = "10%/h", outage = "uniform(1m, 2m)" }'"#,
        "--set 'pools.spot.preemption={rate=10%/h,outage=uniform(1m, 2m)}'",
        "--set 'pools.spot={preemption.rate=10%/h, preemption.outage=uniform(1m, 2m)}'",
        r#"--set pools.spot.preemption.rate=10%/h --set 'pools.spot.preemption.outage="uniform(1m, 2m)"'"#,
    ] {
        resolved(SMALL, flags).has(expected);
    }
    resolved(SMALL, "--set name=1.10 --set 'require=[p95(makespan_s) <= 8h, lost_oom == 0]'")
        .has("name = '1.10'\nrequire = ['p95(makespan_s) <= 8h', 'lost_oom == 0']");
}

#[test]
fn a_part_of_a_schedule_can_be_set() {
    resolved(EVERYTHING, r#"--set 'workloads.etl.arrivals."mon-fri 09:00-17:00"=9/h'"#)
        .has("workloads.etl.arrivals = { 'mon-fri 09:00-17:00' = '9/h', otherwise = '1/h' }");
}

#[test]
fn a_table_is_added_whole_or_as_the_first_of_its_sort() {
    resolved(
        SMALL,
        "--set 'pools.extra={nodes=1}' --set faults.wave.at=1m --set faults.wave.effect=preempt",
    )
    .has("faults.wave.pools = ['spot', 'extra']");
}

#[test]
fn a_bad_setting_is_named_with_its_flag() {
    for (setting, words) in [
        ("pools.sopt.nodes=3", "did you mean `spot`?"),
        ("pools.sopt=default", "did you mean `spot`?"),
        ("pools.spot.nodse=3", "did you mean `nodes`?"),
        ("pools.spot.boot=5", "has no unit"),
        ("pools.spot.nodes.most=3", "takes a value"),
        ("pools.spot.preemption=10%/h", "must be a table"),
        ("workloads.w.pools=[spot", "is not closed"),
        ("variants.a.seed=2", "cannot be set"),
    ] {
        check(SMALL, &format!("--set '{setting}'"))
            .refused(&[&format!("--> --set {setting}"), words]);
    }
}

#[test]
fn an_unknown_variant_is_refused_with_the_nearest() {
    check(EVERYTHING, "--variant clam").refused(&["did you mean `calm`?"]);
}

#[test]
fn check_finds_the_fault_of_a_variant_that_was_not_asked_for() {
    check(&format!("{SMALL}[variants.big]\nworkloads.w.slots = 5"), "")
        .refused(&["variant `big`", "s.toml:8:"]);
}

#[test]
fn a_printed_scenario_gives_the_same_points() {
    let printed = check(EVERYTHING, "--set workloads.etl.failure.retries=1").ok().stdout;
    for variant in ["base", "scale-set", "calm", "waves"] {
        let original = resolved(
            EVERYTHING,
            &format!("--variant {variant} --set workloads.etl.failure.retries=1"),
        );
        assert_eq!(resolved(&printed, &format!("--variant {variant}")), original, "{variant}");
    }
}
