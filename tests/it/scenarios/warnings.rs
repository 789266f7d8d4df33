use super::{EVERYTHING, SMALL, check};
use crate::support::Sandbox;

#[test]
fn a_sound_scenario_has_no_warning() {
    let output = check(EVERYTHING, "").ok();
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);
}

#[test]
fn likely_mistakes_are_allowed_with_a_warning() {
    let formula = "[autoscalers.a]\nkind = 'azure_formula'\ndedicated = 'spot'\nformula = '$TargetDedicated_Nodes = 3;'";
    for (lines, flags, words) in [
        (
            "[variants.v]\npools.sopt.price = '1/h'",
            "",
            "in the variant `v`: pools.sopt never has a node",
        ),
        (
            "",
            "--set pools.spot.nodes=0",
            "workloads.w can run only on pools that never have a node",
        ),
        ("at = '2h'", "--set horizon=1h", "begins when the run is over"),
        ("", "--set warmup=1m", "arrives during the warmup"),
        ("checkpoint.save = '1m'", "", "never saves"),
        ("", "--set pools.spot.preemption.trace_scale=2", "no effect without a `trace`"),
        (formula, "", "autoscalers.a: the formula sets no target"),
    ] {
        let output = check(&format!("{SMALL}{lines}"), flags).ok();
        assert!(output.stderr.contains(words), "no `{words}` in:\n{}", output.stderr);
    }
}

#[test]
fn settings_that_a_history_leaves_without_effect_are_named() {
    let sandbox = Sandbox::with("pools.p = { nodes = 2, slots = 4 }\nworkloads.w.trace = 'h.csv'");
    sandbox.write(
        "h.csv",
        "workflow,submit_s,run_s,slots,memory_bytes\nx,0,600,1,1000\ny,60,1140,4,1000\n",
    );
    let told = |flags: &str| sandbox.poolsim(&format!("check s.toml {flags}")).ok().stderr;
    assert!(told("--set workloads.w.count=3").contains("workloads.w.count has no effect"));
    assert!(told("--set workloads.w.slots=2").contains("workloads.w.slots has no effect"));
    assert!(told("--set workloads.w.memory=1GB").contains("workloads.w.memory has no effect"));
    assert!(told("--set horizon=7d").contains("the history ends at 20m"));
    assert!(
        !told("--set horizon=30m --set workloads.w.count=3 --set workloads.w.load=2")
            .contains("warning")
    );

    sandbox.write("saved.toml", sandbox.poolsim("check s.toml").stdout);
    assert!(!sandbox.poolsim("check saved.toml").ok().stderr.contains("warning"));
}
