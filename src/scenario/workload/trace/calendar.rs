//! `align`: where dated histories lie on the scenario's calendar.

use jiff::Timestamp;

use super::Align;
use crate::error::{Error, Result};
use crate::limits;
use crate::note::{Code, Note};
use crate::scenario::read::Table;
use crate::scenario::spec::{Scenario, Workload};
use crate::units::{Span, into_week};

/// The date of the first submission of a workload's history.
fn first_date(workload: &Workload) -> Option<Timestamp> {
    let trace = workload.trace().filter(|trace| trace.repeats.is_none())?;
    Timestamp::from_microsecond(trace.history.origin?.micros() as i64).ok()
}

fn aligned_date(workload: &Workload) -> Option<Timestamp> {
    first_date(workload)
        .filter(|_| workload.trace().is_some_and(|trace| trace.align == Align::Calendar))
}

impl Scenario {
    /// The date of time 0, if a history keeps its real dates.
    pub(crate) fn calendar(&self) -> Option<Timestamp> {
        self.workloads.iter().find_map(aligned_date).map(|_| self.start_time)
    }
}

/// Settles `start_time`, and when each aligned workload begins.
pub(in crate::scenario) fn align(scenario: &mut Scenario, top: &Table) -> Result<()> {
    let Some(first) = scenario.workloads.iter().filter_map(aligned_date).min() else {
        return top.field("start_time").map(drop);
    };
    let start: Timestamp = top.field_or("start_time", first).read()?;
    scenario.start_time = start;
    for workload in &mut scenario.workloads {
        let Some(date) = aligned_date(workload) else { continue };
        let name = &workload.name;
        let refuse = |key: &str, cause: String, remedy: &str| {
            Err(top.blame(key, Error::new(cause).help(remedy)))
        };
        let cure = format!("set `start_time` to \"{first}\", or remove it");
        let Ok(micros) = u64::try_from(date.as_microsecond() - start.as_microsecond()) else {
            return refuse(
                "start_time",
                format!("the history of workloads.{name} begins earlier, at {date}"),
                &cure,
            );
        };
        workload.at = Span::from_micros(micros);
        if workload.at > Span::LIMIT {
            return refuse(
                "start_time",
                format!("workloads.{name} begins over {} days later", limits::DAYS),
                &cure,
            );
        }
        if workload.until.is_some_and(|until| until <= workload.at) {
            let cause = format!("arrivals would stop before they begin, at {}", workload.at);
            return refuse(
                &format!("workloads.{name}.until"),
                cause,
                "`until` counts from `start_time`: raise it",
            );
        }
        if date == first && workload.at > Span::WEEK {
            let gap = workload.at.rough();
            top.context.warn(
                Note::new(
                    Code::IdleStart,
                    format!(
                        "the first history begins {gap} after `start_time`, which is billed: {cure}"
                    ),
                )
                .about(format!("workloads.{}", workload.name)),
            );
        }
    }
    Ok(())
}

/// Warns of a dated history that is replayed at another time than a schedule, or another history,
/// expects.
pub(in crate::scenario) fn warn_of_shifts(scenario: &Scenario, top: &Table) {
    let start = scenario.start_time.as_microsecond();
    let shift = |workload: &Workload| {
        Some(first_date(workload)?.as_microsecond() - workload.at.micros() as i64 - start)
    };
    for workload in scenario.workloads.iter().filter(|workload| aligned_date(workload).is_none()) {
        let Some(date) = first_date(workload) else { continue };
        let name = &workload.name;
        let begins = format!(
            "the history of workloads.{name} begins on {}",
            date.strftime("%a %Y-%m-%d at %H:%M UTC")
        );
        let cure = format!("set `workloads.{name}.align = \"calendar\"`");
        let is_apart =
            |other: &&Workload| shift(other).is_some_and(|theirs| Some(theirs) != shift(workload));
        let in_week = Span::from_micros(
            (into_week(scenario.start_time) + workload.at).micros() % Span::WEEK.micros(),
        );
        if let Some(other) = scenario.workloads.iter().find(is_apart) {
            let other = &other.name;
            top.context.warn(Note::new(Code::HistoriesShifted, format!(
                "{begins}, but does not keep its distance from that of workloads.{other}: {cure}"
            )).about(format!("workloads.{}", workload.name)));
        } else if top.context.has_schedule.get() && in_week != into_week(date) {
            top.context.warn(
                Note::new(
                    Code::ScheduleShifted,
                    format!(
                        "{begins}, but meets the schedules at another time of the week: {cure}"
                    ),
                )
                .about(format!("workloads.{}", workload.name)),
            );
        }
    }
}
