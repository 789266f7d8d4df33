//! The plots of a backtest: the history in black, and the replay in colour.

use crate::report::figure::amount;
use crate::report::plot::palette::{self, Colour};
use crate::report::plot::{Chart, Curve, CurveStyle, Panel, Plot, PlotAxis, Xy};
use crate::scenario::Unit;
use crate::study::backtest::{Activity, Backtest, Level, Topic};

const STEPS: usize = 300;

pub(super) fn charts(backtest: &Backtest) -> Vec<Chart> {
    // The history is drawn last, so that it shows where the two coincide.
    let simulated =
        backtest.simulated.iter().map(|activity| ("simulated", palette::ORANGE, activity));
    let sides: Vec<Side> =
        simulated.chain([("recorded", palette::INK, &backtest.recorded)]).collect();
    let makespan = backtest
        .figures
        .iter()
        .find(|figure| figure.topic == Topic::Makespan)
        .and_then(|it| it.recorded);
    [
        timeline(
            &sides,
            makespan,
            backtest.calendar.map_or_else(PlotAxis::time, PlotAxis::calendar),
        ),
        waits(&sides),
    ]
    .into_iter()
    .flatten()
    .collect()
}

type Side<'a> = (&'static str, Colour, &'a Activity);

fn timeline(sides: &[Side], recorded_makespan: Option<f64>, time: PlotAxis) -> Option<Chart> {
    let end = sides
        .iter()
        .flat_map(|(.., activity)| [activity.running.end(), activity.waiting.end()])
        .max()??;
    let step = end.secs() / STEPS as f64;
    let series = |level: fn(&Activity) -> &Level| -> Vec<Curve> {
        let known = sides.iter().filter(|(.., activity)| {
            level(activity).end().is_some() || !activity.waits.0.is_empty()
        });
        let line = |(name, colour, activity): &Side| {
            // Without the rounding, a level line can flicker between two pixels.
            let means = level(activity)
                .profile(end, STEPS)
                .into_iter()
                .map(|mean| (mean * 1e6).round() / 1e6)
                .chain([0.0]);
            Curve::new(
                *name,
                *colour,
                CurveStyle::Steps,
                means.enumerate().map(|(index, mean)| (index as f64 * step, mean)),
            )
        };
        known.map(line).collect()
    };
    let mut running = series(|activity| &activity.running);
    running.extend(
        recorded_makespan
            .map(|at| Curve::guide("recorded end", palette::SLATE, CurveStyle::Upright(at))),
    );
    let panels = [
        ("Tasks running", running),
        ("Tasks waiting to start", series(|activity| &activity.waiting)),
    ]
    .into_iter()
    .filter(|(_, series)| !series.is_empty())
    .map(|(label, series)| Panel::new(PlotAxis::new(label, Unit::Count), series));
    let note = format!(
        "The replay is replication 0. Each step is the mean over {}.",
        amount(step, Unit::Seconds)
    );
    let plot = Plot::Xy(Xy { x: time, panels: panels.collect() });
    Some(Chart::new("backtest", "Tasks over time, recorded and simulated", note, plot))
}

fn waits(sides: &[Side]) -> Option<Chart> {
    let distribution = |(name, colour, activity): &Side| {
        let groups = activity.waits.0.chunks(activity.waits.0.len().div_ceil(STEPS));
        Curve::distribution(
            *name,
            *colour,
            groups.map(|group| (group[group.len() - 1], group.len() as u64)).collect(),
        )
    };
    let series: Vec<Curve> = sides
        .iter()
        .filter(|(.., activity)| !activity.waits.0.is_empty())
        .map(distribution)
        .collect();
    (series.len() > 1).then(|| {
        let plot = Xy::distributions(
            PlotAxis::new("Wait", Unit::Seconds).log(),
            "Tasks that waited no longer",
            series,
        );
        Chart::new(
            "backtest-waits",
            "Waits, recorded and simulated",
            "The replay is replication 0.",
            Plot::Xy(plot),
        )
    })
}
