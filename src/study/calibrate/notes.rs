//! What a calibration leaves open, and which run would settle it.

use super::RunFit;
use super::runs::FitSubject;
use crate::note::{Code, Note};
use crate::scenario::Scenario;
use crate::study::backtest::{TOLERANCE, TOLERANCE_S};
use crate::units::counted;

/// The next run should be this many times the size of the only one, or that many times smaller.
const APART: u64 = 4;

pub(super) fn about(runs: &[RunFit], calibrated: &Scenario, subject: &FitSubject) -> Vec<Note> {
    let poor = runs.iter().filter(|run| is_poor(run)).map(|run| {
        format!(
            "The scenario still misses {} by over {}%. Check the pool's nodes, slots and memory, or let --fit find \
             one; a pool that was shared with other work may not fit at all.",
            run.name,
            TOLERANCE * 100.0
        )
    });
    let cap = calibrated
        .workloads
        .iter()
        .filter(|it| it.trace().is_some())
        .find_map(|it| it.max_parallel);
    let cap = cap.map(|cap| {
        format!(
            "At most {cap} tasks are under way at once (`max_parallel`). The `wait_` metrics include the time that \
             this holds tasks back; the executor's own waits are `queued_mean_s` and `queued_p95_s`."
        )
    });
    let circular = "These errors are on the runs that were fitted, so they flatter the scenario. \
                    Test it on another run with `poolsim backtest --against FILE`.";
    poor.map(|details| Note::new(Code::FitPoor, details))
        .chain(cap.map(|details| Note::new(Code::ExecutorCap, details)))
        .chain([Note::new(Code::Circular, circular)])
        .chain(next_run(calibrated, subject).map(|details| Note::new(Code::NextRun, details)))
        .collect()
}

fn is_poor(run: &RunFit) -> bool {
    let is_off = |(recorded, after): (&Option<f64>, &Option<f64>)| {
        recorded.is_some_and(|it| {
            after.is_none_or(|after| (after - it).abs() > (TOLERANCE * it).max(TOLERANCE_S))
        })
    };
    run.recorded.iter().zip(&run.after).take(2).any(is_off)
}

fn next_run(calibrated: &Scenario, subject: &FitSubject) -> Option<String> {
    let least = *calibrated.calibrated_slots.iter().min()?;
    let most = *calibrated.calibrated_slots.iter().max()?;
    let pool =
        calibrated.pools.iter().find(|pool| subject.pools == [format!("pools.{}", pool.name)]);
    let size = |slots: u64| match pool {
        Some(pool) => {
            counted((slots as f64 / pool.room().slots.as_f64()).round().max(1.0) as u64, "node")
        }
        None => counted(slots.max(1), "slot"),
    };
    if least < most {
        return Some(format!(
            "Answers are surest from {} to {}. To ask beyond them, make the next run there, and add it with --with.",
            size(least),
            size(most)
        ));
    }
    let smaller = Some(size(least / APART)).filter(|smaller| *smaller != size(least));
    Some(format!(
        "One run, or runs of one size, cannot show contention: whether tasks slow each other down on shared storage or \
         a network. Make the next run on {}{}, whichever side you will ask about, and add it with --with FILE=NODES.",
        size(least * APART),
        smaller.map_or(", or on more".to_owned(), |smaller| format!(" or on {smaller}"))
    ))
}
