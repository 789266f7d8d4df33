use super::{EVERYTHING, SMALL, check};

#[test]
fn a_sound_scenario_has_no_warning() {
    let output = check(EVERYTHING, "").ok();
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);
}

#[test]
fn likely_mistakes_are_allowed_with_a_warning() {
    let formula =
        "[autoscalers.a]\nkind = 'azure_formula'\ndedicated = 'spot'\nformula = '$TargetDedicated_Nodes = 3;'";
    for (lines, flags, words) in [
        ("[variants.v]\npools.sopt.price = '1/h'", "", "in the variant `v`: pools.sopt never has a node"),
        ("", "--set pools.spot.nodes=0", "workloads.w can run only on pools that never have a node"),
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
