use super::{Scenario, Tweak, scenario};
use crate::support::{Sandbox, shared_data};

fn replay(sandbox: &Sandbox, table: &str) -> Scenario {
    sandbox.write("tasks.csv", table);
    scenario(&format!(
        "pools.p = {{ nodes = 1, slots = 8 }}\nworkloads.w.trace = '{}'",
        sandbox.path("tasks.csv").display()
    ))
}

#[test]
fn each_mode_releases_rows_when_it_says() {
    let sandbox = Sandbox::new();
    let history = replay(&sandbox, "task,workflow,submit_s,start_s,run_s\na,w,0,0,100\nb,w,110,110,100\n")
        .with("pools.p.speed=2");
    for (mode, makespan) in [("times", 160.0), ("dependencies", 110.0), ("batch", 50.0)] {
        history
            .with(&format!("workloads.w.replay={mode}"))
            .figures()
            .are(&[("makespan_s", makespan), ("workflows_submitted", 1.0)]);
    }
}

#[test]
fn a_preempted_row_is_not_replayed_but_its_needs_hold() {
    let sandbox = Sandbox::new();
    let history = replay(
        &sandbox,
        "task,workflow,run_s,outcome,needs\na,w,10,failed,\nb,w,500,preempted,a\nc,w,20,succeeded,b\n",
    );
    history.figures().are(&[("makespan_s", 30.0), ("tasks_succeeded", 2.0), ("tasks_submitted", 2.0)]);
}

#[test]
fn ties_keep_the_order_of_the_file_across_workflows() {
    let sandbox = Sandbox::new();
    let history = replay(&sandbox, "workflow,submit_s,run_s,slots\nx,0,1,8\ny,10,100,8\nx,10,5,8\n");
    history.figures().are(&[("wait_max_s", 100.0)]);
}

#[test]
fn load_resamples_workflows_over_the_same_period() {
    let sandbox = Sandbox::new();
    let rows: String = (0..100).map(|row| format!("{},{}\n", row * 60, 1 + row % 2)).collect();
    let history = replay(&sandbox, &format!("submit_s,run_s\n{rows}")).with("replications=50; pools.p.price=8/s");
    let more = history.with("workloads.w.load=1.5").figures();
    more.are(&[("workflows_submitted", 150.0), ("makespan_s", 5942.0)]).agrees("cost_useful", 225.0);
    history.with("workloads.w.load=0.25").figures().are(&[("workflows_submitted", 25.0)]);
}

#[test]
#[ignore = "needs the shared data"]
fn the_nasa_log_gives_its_first_come_first_served_figures() {
    let log = shared_data("swf/NASA-iPSC-1993-3.1-cln.swf.gz");
    let figures = scenario(&format!(
        "scheduler.overtake = false\npools.p = {{ nodes = 1, slots = 128 }}\nworkloads.w.trace = '{log}'"
    ))
    .figures();
    figures.are(&[("tasks_succeeded", 18_066.0), ("makespan_s", 7_949_022.0)]);
    assert_eq!(format!("{:.4} {:.6}", figures.mean("wait_mean_s"), figures.mean("utilization")), "8.0813 0.466093");
}
