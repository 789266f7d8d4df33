//! Whether a condition holds.

use super::samples::{STOPPED, Samples};
use super::statistics::{Confidence, unseen_bound};
use super::{Estimator, Interval, Requirement, Verdict};
use crate::scenario::{Comparison, Condition, Statistic, Unit};

/// A verdict, the figure that led to it, and what that figure does not say.
type Finding = (Verdict, Option<Interval>, Option<String>);

pub(super) fn judge(condition: &Condition, samples: &Samples, confidence: Confidence) -> Requirement {
    let requirement = |(verdict, found, note), worst| {
        let condition = condition.clone();
        Requirement { condition, verdict, found, note, worst }
    };
    let Some(column) = samples.column(&condition.metric) else {
        return requirement((Verdict::Fails, None, Some("this point has no such metric".to_owned())), samples.first);
    };
    let finding = match condition.statistic {
        Statistic::Mean => judge_mean(condition, samples, column, confidence),
        Statistic::Quantile(quantile) => judge_quantile(condition, &samples.values(column), quantile, confidence),
    };
    // The figures of a replication that was cut short can look better than the truth.
    if let Some(stopped) = samples.troubles.get(STOPPED) {
        let note = format!("{} of {} replications were stopped before their end", stopped.count, samples.len);
        return requirement((Verdict::Fails, finding.1, Some(note)), stopped.replication);
    }
    let values = samples.values(column);
    let misses = values.iter().map(|value| miss(condition, *value));
    let worst = misses.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
    requirement(finding, samples.first + worst as u32)
}

fn judge_mean(condition: &Condition, samples: &Samples, column: usize, confidence: Confidence) -> Finding {
    let (found, nulls, n) = (samples.interval(column, confidence), samples.nulls(column), samples.len);
    let Some(interval) = found.filter(|_| nulls == 0) else {
        let nulls = if found.is_some() { nulls } else { n as usize };
        return (Verdict::Fails, found, Some(format!("it has no value in {nulls} of {n} replications")));
    };
    if asks_for_never(condition, samples, column) {
        return match samples.values(column).iter().filter(|value| miss(condition, **value) > 0.0).count() {
            0 => {
                let bound = (unseen_bound(n) * 100.0 * 1e4).ceil() / 1e4;
                let digits = if bound >= 0.1 { 2 } else { 4 };
                let note =
                    format!("never missed in {n} replications, so the chance of a miss is below {bound:.digits$}%");
                (Verdict::Holds, found, Some(note))
            }
            misses => (Verdict::Fails, found, Some(format!("missed in {misses} of {n} replications"))),
        };
    }
    let note = interval.low.is_none().then(|| "too few replications for an interval: raise --reps".to_owned());
    (place(condition, interval), found, note)
}

/// Whether it asks for none or all of something: no interval could show that, so what was seen must do.
fn asks_for_never(condition: &Condition, samples: &Samples, column: usize) -> bool {
    use Comparison::*;
    let column = &samples.columns[column];
    let ends_at_one = column.unit == Unit::Share || column.estimator == Estimator::YesOrNo;
    (condition.value == 0.0 && matches!(condition.comparison, Equal | AtMost))
        || (condition.value == 1.0 && matches!(condition.comparison, Equal | AtLeast) && ends_at_one)
}

/// A null counts as worse than any value.
fn judge_quantile(condition: &Condition, values: &[f64], quantile: f64, confidence: Confidence) -> Finding {
    let wants_more = matches!(condition.comparison, Comparison::Above | Comparison::AtLeast);
    let worst = if wants_more { f64::NEG_INFINITY } else { f64::INFINITY };
    let mut sorted: Vec<f64> = values.iter().map(|value| if value.is_nan() { worst } else { *value }).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let (nulls, n) = (values.iter().filter(|value| value.is_nan()).count(), values.len());
    let mut notes = Vec::from_iter((nulls > 0).then(|| format!("it has no value in {nulls} of {n} replications")));
    let Some(interval) = confidence.quantile(&sorted, quantile).filter(|_| nulls < n) else {
        return (Verdict::Fails, None, notes.pop());
    };
    if interval.low.is_none() || interval.high.is_none() {
        let end = if interval.high.is_none() { "upper" } else { "lower" };
        notes.push(format!("it has no {end} bound below {} replications", confidence.needed_for(quantile)));
    }
    let finite = |end: Option<f64>| end.filter(|end| end.is_finite());
    let found = finite(Some(interval.mean)).map(|mean| Interval {
        mean,
        low: finite(interval.low),
        high: finite(interval.high),
    });
    (place(condition, interval), found, (!notes.is_empty()).then(|| notes.join("; ")))
}

/// It holds if the whole interval does, and fails if none of it does.
fn place(condition: &Condition, interval: Interval) -> Verdict {
    let (low, high) = (interval.low.unwrap_or(f64::NEG_INFINITY), interval.high.unwrap_or(f64::INFINITY));
    match (meets(condition, low), meets(condition, high)) {
        (true, true) => Verdict::Holds,
        (false, false) if !(low < condition.value && condition.value < high) => Verdict::Fails,
        _ => Verdict::Undecided,
    }
}

pub(crate) fn meets(condition: &Condition, value: f64) -> bool {
    match condition.comparison {
        Comparison::Below | Comparison::Above => miss(condition, value) < 0.0,
        _ => miss(condition, value) <= 0.0,
    }
}

/// How far `value` is on the wrong side: negative on the right side, and infinite for a null.
pub(super) fn miss(condition: &Condition, value: f64) -> f64 {
    let excess = value - condition.value;
    match condition.comparison {
        _ if value.is_nan() => f64::INFINITY,
        // A cost that is 3.1 on paper may be 3.1000000000000005 here.
        _ if excess.abs() <= 1e-12 * condition.value => 0.0,
        Comparison::Below | Comparison::AtMost => excess,
        Comparison::Above | Comparison::AtLeast => -excess,
        Comparison::Equal => excess.abs(),
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;
    use crate::scenario::{Measure, Metric, Scope};
    use crate::sim::{Replication, Warning};
    use crate::study::Column;

    fn samples(estimator: Estimator, values: impl IntoIterator<Item = f64>) -> Samples {
        let mut samples = Samples::new([Column { name: "x".to_owned(), unit: Unit::Count, estimator }].into(), 0);
        for value in values {
            samples.push(Replication { values: vec![Some(value).filter(|value| !value.is_nan())], warnings: vec![] });
        }
        samples
    }

    fn judged(text: &str, samples: &Samples) -> Requirement {
        let metric = Metric { name: "x".to_owned(), scope: Scope::All, measure: Measure::Attempts, yes_or_no: false };
        judge(&Condition::parse(text, &[metric]).unwrap(), samples, Confidence::REPORTED)
    }

    #[test]
    fn the_whole_interval_decides() {
        // The interval is 1.04 to 4.96.
        let samples = samples(Estimator::Mean, [1.0, 2.0, 5.0, 4.0, 3.0]);
        let cases = [("x <= 5", Holds), ("x <= 4", Undecided), ("x < 1", Fails), ("x > 1", Holds), ("x >= 5", Fails)];
        for (text, verdict) in cases.into_iter().chain([("x == 3", Undecided), ("x == 6", Fails)]) {
            assert_eq!(judged(text, &samples).verdict, verdict, "{text}");
        }
        assert_eq!((judged("x < 1", &samples).worst, judged("x >= 5", &samples).worst), (2, 0));
    }

    #[test]
    fn zero_holds_until_it_is_missed_once() {
        let never = judged("x == 0", &samples(Estimator::YesOrNo, [0.0; 100]));
        assert!(never.verdict == Holds && never.note.unwrap().contains("2.95%"));
        let once = judged("x == 0", &samples(Estimator::Mean, (0..100).map(|i| f64::from(i == 7))));
        assert_eq!((once.verdict, once.worst), (Fails, 7));
    }

    #[test]
    fn one_null_fails_a_mean_and_counts_as_a_bad_day() {
        let samples = samples(Estimator::Mean, (0..200).map(|i| if i == 9 { f64::NAN } else { 1.0 }));
        let mean = judged("x <= 2", &samples);
        assert_eq!((mean.verdict, mean.worst), (Fails, 9));
        assert_eq!(judged("p95(x) <= 2", &samples).verdict, Holds);
        assert_eq!(judged("p98(x) <= 2", &samples).verdict, Undecided);
    }

    #[test]
    fn a_stopped_replication_fails_any_condition() {
        let mut samples = samples(Estimator::Mean, [0.0; 99]);
        let stopped = Warning { topic: STOPPED.to_owned(), message: String::new() };
        samples.push(Replication { values: vec![Some(0.0)], warnings: vec![stopped] });
        for text in ["x == 0", "x <= 5", "p95(x) <= 5"] {
            let requirement = judged(text, &samples);
            assert_eq!((requirement.verdict, requirement.worst), (Fails, 99), "{text}");
        }
    }
}
