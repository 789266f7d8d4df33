use super::{EVERYTHING, SMALL, resolved};

#[test]
fn a_small_scenario_is_printed_with_its_defaults() {
    resolved(SMALL, "").has(
        r#"
        name = "s"
        replications = 100
        seed = 1
        horizon = absent
        start_time = "2025-01-06T00:00:00Z"
        scheduler = { placement = "spread", policy = "first_fit" }
        pools.spot.price = "0/h"
        pools.spot.health = absent
        workloads.w.count = 1
        workloads.w.pools = ["spot"]
        workloads.w.checkpoint = absent
        workloads.w.failure.free = ["preempted", "scale_down", "health_check"]
        workloads.w.failure.retries = 0
        "#,
    );
}

#[test]
fn each_kind_of_autoscaler_has_its_own_interval() {
    resolved(EVERYTHING, "").has(
        r#"
        autoscalers.main.interval = "1m"
        autoscalers.azure.interval = "15m"
        autoscalers.in-time.interval = "10m"
        autoscalers.nodes.interval = "10s"
        "#,
    );
}

#[test]
fn runner_defaults_follow_the_controller_and_other_keys() {
    for (setting, expected) in [
        (
            "controller=arc-0.21",
            "runners.ci.cache = '9m50s'\nrunners.ci.reservation = absent\nrunners.ci.min = 1",
        ),
        ("interval=5m", "runners.ci.cache = '4m50s'"),
        ("interval=10s", "runners.ci.cache = '10m'"),
        ("controller=arc-0.22", "runners.ci.cache = '60s'"),
        (
            "controller=scale-set",
            "runners.ci.cache = absent\nrunners.ci.interval = '50s'\nrunners.ci.min = 0",
        ),
        ("metric=webhook", "runners.ci.reservation = '10m'"),
    ] {
        resolved(
            EVERYTHING,
            &format!("--variant base --set runners.ci.min=default --set runners.ci.{setting}"),
        )
        .has(expected);
    }
}

#[test]
fn no_loss_is_free_on_runners() {
    resolved(EVERYTHING, "").has("workloads.etl.stages.test.failure.free = []");
}

#[test]
fn deadline_met_is_shown_only_with_a_deadline() {
    let shows_it =
        |flags| resolved(SMALL, flags).get("show").unwrap().to_string().contains("deadline_met");
    assert!(shows_it("--set workloads.w.deadline=1h") && !shows_it(""));
}

#[test]
fn pools_keep_the_order_of_the_file() {
    let scenario = "[pools.z.health]\nunusable_for = '1m'\n[pools.m]\n[pools.z]\n[pools.a]\n[workloads.w]\nduration = '1m'";
    resolved(scenario, "").has("workloads.w.pools = ['z', 'm', 'a']");
}

#[test]
fn a_table_may_be_called_default() {
    let scenario =
        format!("{SMALL}runners = 'default'\n[runners.default]\ncontroller = 'scale-set'\nmax = 2");
    resolved(&scenario, "").has("workloads.w.failure.free = []\nworkloads.w.pools = absent");
}
