//! Each recipe of the manual has the effect that the manual says.

use super::{Figures, Scenario, Tweak};
use crate::manual;
use crate::support::Sandbox;

fn recipe(name: &str) -> Scenario {
    let files = manual::blocks(include_str!("../../../docs/recipes.md"));
    let (_, text) = files
        .iter()
        .filter_map(manual::Block::file)
        .find(|file| file.0 == format!("{name}.toml"))
        .unwrap();
    Scenario::from_toml(text).unwrap()
}

fn base_and(name: &str, variant: &str) -> (Figures, Figures) {
    (recipe(name).figures(), recipe(name).variant(variant).unwrap().figures())
}

/// The summary of a command, run among the recipes' files.
fn summary_of(command: &str) -> serde_json::Value {
    let sandbox = Sandbox::new();
    let blocks = manual::blocks(include_str!("../../../docs/recipes.md"));
    blocks
        .iter()
        .filter_map(manual::Block::file)
        .for_each(|(name, text)| sandbox.write(name, text));
    sandbox.poolsim(&format!("{command} --json")).ok().json()
}

fn means<const POINTS: usize>(summary: &serde_json::Value, metric: &str) -> [f64; POINTS] {
    std::array::from_fn(|point| {
        summary["points"][point]["metrics"][metric]["mean"].as_f64().unwrap()
    })
}

#[test]
fn a_long_aligner_is_cheaper_and_sooner_on_demand() {
    let summary = summary_of("compare by-process.toml");
    let [[spot_cost, cost], [spot_time, time]] =
        ["cost", "makespan_s"].map(|metric| means(&summary, metric));
    assert!(cost < spot_cost && time < spot_time / 2.0, "{spot_cost} {cost} {spot_time} {time}");
}

#[test]
fn sizing_to_the_largest_use_saves_and_to_the_median_kills() {
    let summary = summary_of("compare right-size.toml");
    assert_eq!(means(&summary, "lost_oom"), [0.0, 0.0, 1.0]);
    let [base, largest, median] = means(&summary, "cost");
    assert!(largest < median && median < base, "{base} {largest} {median}");
}

#[test]
fn nine_aligners_set_the_peak_and_five_nodes_meet_the_deadline() {
    assert_eq!(means(&summary_of("run quota.toml"), "slots_peak"), [72.0]);
    let plan = "plan quota.toml --vary autoscalers.main.max=1..9 --minimize slots_peak";
    let best = &summary_of(&format!("{plan} --require 'turnaround_p95_s <= 12h'"))["best"];
    assert_eq!(best["metrics"]["slots_peak"]["mean"], 40.0);
}

#[test]
fn each_label_needs_as_many_warm_runners_as_its_burst_has_jobs() {
    let each = |set: &str| {
        format!("--vary runners.{set}.min=0..3 --require 'runners.{set}.wait_p95_s <= 1m'")
    };
    let plan = format!(
        "plan by-label.toml --set start_time=2025-01-08T08:00:00Z {} {}",
        each("small"),
        each("large")
    );
    assert_eq!(summary_of(&plan)["best"]["name"], "runners.small.min=2 runners.large.min=1");
}

#[test]
fn counting_preempted_members_keeps_the_pool_working() {
    let (base, counted) = base_and("preempted-members", "count-them");
    assert!(base.mean("nodes_mean") < 12.0 && counted.mean("nodes_mean") > 19.0);
}

#[test]
fn either_the_signal_or_the_removal_mode_finishes_the_job() {
    let (base, draining) = base_and("own-tasks", "let-them-finish");
    base.are(&[("tasks_succeeded", 0.0)]);
    draining.are(&[("tasks_succeeded", 10.0), ("lost_scale_down", 0.0), ("cost", 5.5)]);
    base_and("own-tasks", "count-running").1.are(&[("tasks_succeeded", 10.0), ("cost", 7.5)]);
}

#[test]
fn a_node_per_task_wastes_nine_node_hours() {
    let (base, by_slots) = base_and("node-per-task", "by-slots");
    base.are(&[("cost", by_slots.mean("cost") + 9.0), ("makespan_s", by_slots.mean("makespan_s"))]);
}

#[test]
fn more_tries_on_spot_are_cheaper_until_the_deadline_is_missed() {
    let tries = [1, 2, 3, 4].map(|n| {
        recipe("spot-first")
            .with(&format!("workloads.job.failure.fallback.after_attempts={n}"))
            .figures()
    });
    assert!(tries.is_sorted_by(|a, b| a.mean("cost") > b.mean("cost")));
    let met = tries.map(|figures| figures.mean("deadline_met"));
    assert_eq!(met.map(|share| share >= 0.9), [true, true, true, false], "{met:?}");
}

#[test]
fn separate_budgets_run_a_bug_once() {
    let (shared, separate) = base_and("one-budget", "separate");
    separate.agrees("lost_error", 50.0).agrees("tasks_failed", 50.0);
    // Of six attempts, the four fifths that are not preempted reach the error.
    shared.agrees("lost_error", 50.0 * 6.0 * 0.8).agrees("tasks_failed", 50.0);
}

#[test]
fn a_short_reservation_strands_jobs() {
    let (short, long) = base_and("reservations", "half-an-hour");
    assert!(short.mean("wait_p95_s") > 3600.0 && long.mean("wait_p95_s") < 2000.0);
}

#[test]
fn warm_runners_trade_money_for_the_wait() {
    let (cold, warm) = base_and("warm-runners", "two-warm");
    assert!(
        cold.mean("wait_p95_s") > 180.0
            && warm.mean("wait_p95_s") < 30.0
            && warm.mean("cost") > cold.mean("cost")
    );
}

#[test]
fn ordering_again_overshoots_by_the_polls_within_a_boot() {
    let (again, counted) = base_and("ordered-again", "counted");
    again.are(&[("nodes_peak", 50.0)]);
    counted.are(&[("nodes_peak", 10.0)]);
}

#[test]
fn one_failed_boot_in_four_strands_a_quarter_of_the_jobs() {
    let (base, reordered) = base_and("stranded", "reorder");
    base.agrees("tasks_unfinished", 50.0);
    reordered.are(&[("tasks_succeeded", 200.0)]);
}
