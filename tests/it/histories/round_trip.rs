//! The table that `import` writes stands for its source.

use super::*;

#[test]
fn importing_the_table_changes_nothing() {
    for text in EVERY_FORMAT {
        let table = import(text).ok().stdout;
        assert_eq!(import(&table).ok().stdout, table);
    }
}

#[test]
fn the_table_replays_like_its_source() {
    for text in EVERY_FORMAT {
        let table = import(text).ok().stdout;
        for flags in
            ["", "--set workloads.w.replay=dependencies", "--set pools.p.preemption.rate=5%/h"]
        {
            let figures = |history| {
                replay_of(history, 8).poolsim(&format!("run s.toml --json {flags}")).ok().json()["points"].take()
            };
            assert_eq!(figures(&table), figures(text), "{flags} {text}");
        }
    }
}

#[test]
fn names_that_a_spreadsheet_would_run_are_escaped_and_restored() {
    let table =
        import("task,run_s,needs\n=1+1,1,\n\"a;b\",1,=1+1\n\u{1b}[2J,1,a\\;b\ntwin,1,\ntwin,1,\n")
            .ok();
    assert_eq!(
        table.task_rows(),
        [
            "'=1+1,,,,,1,,,succeeded,,,0",
            "\"a;b\",,,,,1,,,succeeded,,'=1+1,0",
            "\u{fffd}[2J,,,,,1,,,succeeded,,\"a\\;b\",0",
            "twin,,,,,1,,,succeeded,,,0",
            "twin#2,,,,,1,,,succeeded,,,0",
        ]
    );
    assert_eq!(import(&table.stdout).stdout, table.stdout);
}

#[test]
fn with_slots_to_spare_a_graph_takes_its_critical_path() {
    let summary = replay_of(WFFORMAT, 100).poolsim("run s.toml --json").ok().json();
    assert_eq!(summary["points"][0]["metrics"]["makespan_s"]["mean"], 45.5);
}

#[test]
fn inferred_needs_let_a_faster_pool_shorten_the_run() {
    // The second row follows the first after 5 s, and the third, of no length, is submitted as the
    // second ends.
    let sandbox = replay_of(
        "submit_s,run_s,outcome\n0,100,ok\n0,102,preempted\n105,100,ok\n205,0,ok\n205,0,ok\n",
        4,
    );
    let summary = sandbox
        .poolsim("run s.toml --json --set workloads.w.replay=dependencies --set pools.p.speed=2")
        .ok()
        .json();
    assert_eq!(summary["points"][0]["metrics"]["makespan_s"]["mean"], 50.0 + 5.0 + 50.0);
}
