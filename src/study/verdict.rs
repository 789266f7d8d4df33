//! Whether a condition holds.

use super::evaluation::PointEvaluation;
use super::samples::Samples;
use super::statistics::{Confidence, unseen_bound};
use super::tails::projection;
use super::undone::is_of_the_bill;
use super::{Estimator, Interval, Requirement, Verdict};
use crate::note::Code;
use crate::scenario::{Comparison, Condition, Statistic, Unit};
use crate::units::grouped;

/// No larger number of replications is worth suggesting.
const MOST_SUGGESTED: f64 = 1e6;

/// The verdict that users see.
pub(super) fn judge(condition: &Condition, evaluation: &PointEvaluation) -> Requirement {
    let mut judged = judge_as_seen(condition, evaluation, Confidence::REPORTED);
    if judged.is_by_interval {
        allow_for_the_unseen(&mut judged, evaluation);
    }
    if judged.verdict != Verdict::Fails
        && let Some(why) = evaluation.undone_work_that_hides(condition)
    {
        judged =
            Requirement { verdict: Verdict::Undecided, note: Some(why), needed: None, ..judged };
    }
    judged
}

/// The verdict of the replications taken at face value, which is enough to steer a search.
pub(super) fn judge_as_seen(
    condition: &Condition,
    evaluation: &PointEvaluation,
    confidence: Confidence,
) -> Requirement {
    let samples = &evaluation.samples;
    let mut judged = Requirement {
        condition: condition.clone(),
        verdict: Verdict::Fails,
        found: None,
        note: None,
        needed: None,
        worst: samples.first,
        is_by_interval: false,
    };
    let Some(column) = samples.column(&condition.metric) else {
        return judged.failed("this point has no such metric".to_owned());
    };
    match condition.statistic {
        Statistic::Mean => judge_mean(&mut judged, samples, column, confidence),
        Statistic::Quantile(quantile) => {
            judge_quantile(&mut judged, samples, column, quantile, confidence)
        }
    }
    // The figures of a replication that was cut short can look better than the truth.
    if let Some(stopped) = samples.warning(Code::Stopped) {
        judged.worst = stopped.replication;
        return judged.failed(format!(
            "{} of {} replications were stopped before their end",
            stopped.count, samples.len
        ));
    }
    judged.worst = worst_replication(samples, column, |value| miss(condition, value));
    let is_ceiling = !matches!(condition.comparison, Comparison::Above | Comparison::AtLeast);
    if is_ceiling && let Some(why) = evaluation.failures_that_shorten(&condition.metric) {
        if let Some(failures) =
            samples.column(&condition.metric.replace("makespan_s", "workflows_failed"))
        {
            judged.worst = worst_replication(samples, failures, |count| count);
        }
        return judged.failed(why);
    }
    judged
}

impl Requirement {
    fn failed(self, why: String) -> Self {
        Self {
            verdict: Verdict::Fails,
            note: Some(why),
            needed: None,
            is_by_interval: false,
            ..self
        }
    }

    /// Notes how many replications would decide, at most two digits of it.
    fn suggest(&mut self, needed: Option<f64>) {
        self.needed = needed.filter(|needed| *needed <= MOST_SUGGESTED).map(|needed| {
            let unit = 10_f64.powf((needed.log10().floor() - 1.0).max(0.0));
            ((needed / unit).ceil() * unit) as u32
        });
        self.add_note(match self.needed {
            Some(needed) => format!("about {} replications would decide", grouped(needed.into())),
            None => "it is so near the limit that more replications will hardly decide".to_owned(),
        });
    }

    fn add_note(&mut self, note: String) {
        self.note = Some(match self.note.take() {
            Some(earlier) => format!("{earlier}; {note}"),
            None => note,
        });
    }
}

/// The first of those whose value is the worst.
fn worst_replication(samples: &Samples, column: usize, badness: impl Fn(f64) -> f64) -> u32 {
    let values = samples.values(column);
    let worst = values
        .iter()
        .map(|value| badness(*value))
        .enumerate()
        .rev()
        .max_by(|a, b| a.1.total_cmp(&b.1));
    samples.first + worst.map_or(0, |(index, _)| index as u32)
}

fn judge_mean(judged: &mut Requirement, samples: &Samples, column: usize, confidence: Confidence) {
    let n = samples.len;
    judged.found = samples.interval(column, confidence);
    let nulls = if judged.found.is_some() { samples.nulls(column) } else { n as usize };
    let Some(interval) = judged.found.filter(|_| nulls == 0) else {
        return judged.add_note(format!("it has no value in {nulls} of {n} replications"));
    };
    if asks_for_never(&judged.condition, samples, column) {
        let misses = samples
            .values(column)
            .iter()
            .filter(|value| miss(&judged.condition, **value) > 0.0)
            .count();
        if misses > 0 {
            return judged.add_note(format!("missed in {misses} of {n} replications"));
        }
        let bound = (unseen_bound(n) * 100.0 * 1e4).ceil() / 1e4;
        let digits = if bound >= 0.1 { 2 } else { 4 };
        judged.verdict = Verdict::Holds;
        judged.add_note(format!(
            "never missed in {n} replications, so the chance of a miss is below {bound:.digits$}%"
        ));
    } else if samples.is_deterministic {
        judge_exactly(judged, interval.mean);
    } else {
        judged.verdict = place(&judged.condition, interval);
        judged.is_by_interval = interval.low.is_some();
        if !judged.is_by_interval {
            judged.add_note("too few replications for an interval: raise --reps".to_owned());
        }
    }
}

fn judge_exactly(judged: &mut Requirement, value: f64) {
    let exact = Interval { mean: value, low: Some(value), high: Some(value) };
    judged.found = Some(exact);
    judged.verdict = place(&judged.condition, exact);
}

/// Whether it asks for none or all of something, or for the very count that every replication gave.
/// No interval could show that, so what was seen must do.
fn asks_for_never(condition: &Condition, samples: &Samples, column: usize) -> bool {
    use Comparison::*;
    let unit = samples.columns[column].unit;
    let ends_at_one =
        unit == Unit::Share || samples.columns[column].estimator == Estimator::YesOrNo;
    let is_always_met_exactly =
        || samples.values(column).iter().all(|value| *value == condition.value);
    (condition.value == 0.0 && matches!(condition.comparison, Equal | AtMost))
        || (condition.value == 1.0
            && matches!(condition.comparison, Equal | AtLeast)
            && ends_at_one)
        || (unit == Unit::Count
            && !samples.is_deterministic
            && meets(condition, condition.value)
            && is_always_met_exactly())
}

/// Widens the interval of a mean for skew and for rare outcomes, and judges by that.
fn allow_for_the_unseen(judged: &mut Requirement, evaluation: &PointEvaluation) {
    let samples = &evaluation.samples;
    let condition = judged.condition.clone();
    let (Some(seen), Some(column)) = (judged.found, samples.column(&condition.metric)) else {
        return;
    };
    let never_varied = seen.low == seen.high;
    if never_varied && evaluation.setup.has_fixed_bill && is_of_the_bill(&condition.metric) {
        return;
    }
    let n = f64::from(samples.len);
    let interval_from = projection(condition.value, samples, column, seen);
    judged.found = Some(interval_from(n));
    judged.verdict = place(&condition, interval_from(n));
    if judged.verdict == Verdict::Undecided {
        if never_varied {
            judged
                .add_note(format!("it never varied, but {n} replications can miss a rare outcome"));
        }
        let mut counts = std::iter::successors(Some(n), |count| Some(count * 1.05))
            .take_while(|count| *count <= MOST_SUGGESTED);
        judged.suggest(
            counts.find(|count| place(&condition, interval_from(*count)) != Verdict::Undecided),
        );
    }
}

/// A null counts as worse than any value.
fn judge_quantile(
    judged: &mut Requirement,
    samples: &Samples,
    column: usize,
    quantile: f64,
    confidence: Confidence,
) {
    let values = samples.values(column);
    let wants_more = matches!(judged.condition.comparison, Comparison::Above | Comparison::AtLeast);
    let worst = if wants_more { f64::NEG_INFINITY } else { f64::INFINITY };
    let mut sorted: Vec<f64> =
        values.iter().map(|value| if value.is_nan() { worst } else { *value }).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let n = values.len();
    let nulls = values.iter().filter(|value| value.is_nan()).count();
    if nulls > 0 {
        judged.add_note(format!("it has no value in {nulls} of {n} replications"));
    }
    let Some(interval) = confidence.quantile(&sorted, quantile).filter(|_| nulls < n) else {
        return;
    };
    if samples.is_deterministic {
        return judge_exactly(judged, interval.mean);
    }
    let finite = |end: Option<f64>| end.filter(|end| end.is_finite());
    judged.found = finite(Some(interval.mean)).map(|mean| Interval {
        mean,
        low: finite(interval.low),
        high: finite(interval.high),
    });
    judged.verdict = place(&judged.condition, interval);
    if interval.low.is_none() || interval.high.is_none() {
        let end = if interval.high.is_none() { "upper" } else { "lower" };
        judged.add_note(format!(
            "it has no {end} bound below {} replications",
            confidence.needed_for(quantile)
        ));
    } else if judged.verdict == Verdict::Undecided {
        // The share of values under the limit must be told from the quantile.
        let under =
            sorted.partition_point(|value| *value <= judged.condition.value) as f64 / n as f64;
        let needed = quantile * (1.0 - quantile) * (confidence.z() / (under - quantile)).powi(2);
        judged.suggest(Some(needed.max(1.5 * n as f64)));
    }
}

/// False if the condition would not hold on `budget` replications even if all that are still to
/// come were perfect; or, for a mean that has no such bound, if they were as good as its interval
/// allows.
pub(super) fn can_still_hold(condition: &Condition, samples: &Samples, budget: u32) -> bool {
    let Some(column) = samples.column(&condition.metric) else { return false };
    let perfect = match condition.comparison {
        Comparison::Equal => return true,
        Comparison::Below | Comparison::AtMost => 0.0,
        Comparison::Above | Comparison::AtLeast => f64::MAX,
    };
    let completed = |perfect| {
        let mut values = samples.present(column);
        values.resize(budget as usize, perfect);
        values.sort_unstable_by(f64::total_cmp);
        values
    };
    let is_chance = samples.columns[column].estimator == Estimator::YesOrNo;
    let at_best = match condition.statistic {
        Statistic::Quantile(quantile) => {
            Confidence::REPORTED.quantile(&completed(perfect), quantile)
        }
        Statistic::Mean if is_chance && !asks_for_never(condition, samples, column) => {
            Confidence::REPORTED.chance(&completed(perfect.min(1.0)))
        }
        Statistic::Mean => return mean_can_still_hold(condition, samples, column, budget),
    };
    at_best.is_none_or(|interval| place(condition, interval) == Verdict::Holds)
}

fn mean_can_still_hold(
    condition: &Condition,
    samples: &Samples,
    column: usize,
    budget: u32,
) -> bool {
    /// Fewer replications say too little of the spread.
    const ENOUGH: u32 = 10;
    let interval = samples.interval(column, Confidence::REPORTED).filter(|_| samples.len >= ENOUGH);
    let Some(Interval { mean, low: Some(low), high: Some(high) }) = interval else { return true };
    let reach = (high - mean).max(mean - low);
    let done = f64::from(samples.len) / f64::from(budget);
    // The mean may yet move by the first term, and must then clear the limit by the second.
    reach == 0.0 || miss(condition, mean) <= reach * (1.0 - done).sqrt() - reach * done.sqrt()
}

/// It holds if the whole interval does, and fails if none of it does.
fn place(condition: &Condition, interval: Interval) -> Verdict {
    let low = interval.low.unwrap_or(f64::NEG_INFINITY);
    let high = interval.high.unwrap_or(f64::INFINITY);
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
    use crate::study::{MetricColumn, Sample, Setup};

    fn sample(value: f64, warnings: Vec<Warning>) -> Sample {
        let values = vec![Some(value).filter(|value| !value.is_nan())];
        Sample {
            replication: Replication { values, warnings, breakdown: Default::default() },
            breakdown: None,
            is_deterministic: false,
        }
    }

    fn samples(estimator: Estimator, values: impl IntoIterator<Item = f64>) -> Samples {
        let mut samples = Samples::new(
            [MetricColumn { name: "x".to_owned(), unit: Unit::Count, estimator }].into(),
            0,
        );
        values.into_iter().for_each(|value| samples.push(sample(value, Vec::new())));
        samples
    }

    fn judged(text: &str, samples: &Samples) -> Requirement {
        let metric = Metric {
            name: "x".to_owned(),
            scope: Scope::All,
            measure: Measure::Attempts,
            yes_or_no: false,
        };
        let evaluation = PointEvaluation { setup: &Setup::default(), samples: samples.clone() };
        judge(&Condition::parse(text, &[metric]).unwrap(), &evaluation)
    }

    #[test]
    fn the_whole_interval_decides() {
        // The mean is 3, with a standard error of 0.045.
        let samples = samples(Estimator::Mean, [1.0, 2.0, 5.0, 4.0, 3.0].repeat(200));
        let cases =
            [("x <= 3.2", Holds), ("x <= 3.05", Undecided), ("x < 2.8", Fails), ("x > 2.8", Holds)];
        for (text, verdict) in
            cases.into_iter().chain([("x >= 3.2", Fails), ("x == 3", Undecided), ("x == 6", Fails)])
        {
            assert_eq!(judged(text, &samples).verdict, verdict, "{text}");
        }
        assert_eq!((judged("x < 1", &samples).worst, judged("x >= 5", &samples).worst), (2, 0));
    }

    #[test]
    fn the_replications_that_it_suggests_do_decide() {
        // A chance that was never seen is below 1% from ln(0.025) / ln(0.99) = 367 replications on.
        let needed = judged("x <= 0.01", &samples(Estimator::Mean, [0.0; 20])).needed.unwrap();
        assert!((367..450).contains(&needed), "{needed}");
        assert_eq!(
            judged("x <= 0.01", &samples(Estimator::Mean, vec![0.0; needed as usize])).verdict,
            Holds
        );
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
        let samples =
            samples(Estimator::Mean, (0..200).map(|i| if i == 9 { f64::NAN } else { 1.0 }));
        let mean = judged("x <= 2", &samples);
        assert_eq!((mean.verdict, mean.worst), (Fails, 9));
        assert_eq!(judged("p95(x) <= 2", &samples).verdict, Holds);
        assert_eq!(judged("p98(x) <= 2", &samples).verdict, Undecided);
    }

    #[test]
    fn a_stopped_replication_fails_any_condition() {
        let mut samples = samples(Estimator::Mean, [0.0; 99]);
        let stopped = Warning::new(Code::Stopped, None, String::new());
        samples.push(sample(0.0, vec![stopped]));
        for text in ["x == 0", "x <= 5", "p95(x) <= 5"] {
            let requirement = judged(text, &samples);
            assert_eq!((requirement.verdict, requirement.worst), (Fails, 99), "{text}");
        }
    }
}
