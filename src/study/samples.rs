//! The values that one point's replications gave, and the estimates drawn from them.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;

use super::breakdown::BreakdownTotals;
use super::statistics::{Confidence, Ratio, nearest_rank};
use super::{Estimate, Estimator, Interval, MetricColumn, Sample};
use crate::note::{Code, Note};
use crate::scenario::Unit;

/// Consecutive replications of one point, by metric.
#[derive(Clone)]
pub(super) struct Samples {
    pub(super) columns: Arc<[MetricColumn]>,
    /// The number of the first replication.
    pub(super) first: u32,
    pub(super) len: u32,
    /// The point has no chance in it, so one replication was simulated and the others repeat it.
    pub(super) is_deterministic: bool,
    /// By topic.
    pub(super) warnings: IndexMap<String, WarningCount>,
    /// None if a replication had no breakdown.
    pub(super) breakdowns: Option<BreakdownTotals>,
    series: Vec<MetricSeries>,
}

/// One metric's values, with NaN for null. Most metrics never vary, and then take no room.
#[derive(Clone)]
enum MetricSeries {
    Same(f64),
    Each(Vec<f64>),
}

/// The warnings of one topic: how many replications gave one, and the first of them.
#[derive(Clone)]
pub(super) struct WarningCount {
    pub(super) count: u32,
    pub(super) replication: u32,
    pub(super) message: Note,
}

impl Samples {
    pub(super) fn new(columns: Arc<[MetricColumn]>, first: u32) -> Self {
        Self {
            columns,
            first,
            len: 0,
            is_deterministic: false,
            warnings: IndexMap::new(),
            breakdowns: Some(BreakdownTotals::default()),
            series: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, Sample { replication, breakdown, is_deterministic }: Sample) {
        match (&mut self.breakdowns, breakdown) {
            // The mean of one is exact.
            _ if self.is_deterministic && is_deterministic => {}
            (Some(totals), Some(breakdown)) => totals.add(&breakdown),
            (totals, _) => *totals = None,
        }
        self.is_deterministic = is_deterministic && (self.len == 0 || self.is_deterministic);
        let values = replication.values.iter().map(|value| value.unwrap_or(f64::NAN));
        if self.len == 0 {
            self.series = values.clone().map(MetricSeries::Same).collect();
        }
        for (series, value) in self.series.iter_mut().zip(values) {
            match series {
                MetricSeries::Same(same) if same.to_bits() == value.to_bits() => {}
                MetricSeries::Same(same) => {
                    *series =
                        MetricSeries::Each([vec![*same; self.len as usize], vec![value]].concat())
                }
                MetricSeries::Each(each) => each.push(value),
            }
        }
        for warning in replication.warnings {
            let first = WarningCount {
                count: 0,
                replication: self.first + self.len,
                message: warning.message,
            };
            self.warnings.entry(warning.topic).or_insert(first).count += 1;
        }
        self.len += 1;
    }

    pub(super) fn repeat_if_deterministic(&mut self, count: u32) {
        if self.is_deterministic && self.len < count {
            self.len = count;
            self.warnings.values_mut().for_each(|warning| warning.count = count);
        }
    }

    /// The first warning of this kind, if any replication gave one.
    pub(super) fn warning(&self, code: Code) -> Option<&WarningCount> {
        self.warnings.values().find(|warning| warning.message.code == code)
    }

    /// How many replications it took to get these.
    pub(super) fn simulated(&self) -> u32 {
        if self.is_deterministic { 1 } else { self.len }
    }

    /// Whether every metric is the same in each replication that both have.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let is_same = |column| {
            let own = self.values(column);
            own.iter()
                .zip(&*other.values(column))
                .all(|(own, other)| own.to_bits() == other.to_bits())
        };
        self.columns == other.columns && (0..self.columns.len()).all(is_same)
    }

    /// A metric's sum over the replications; 0 if the point has no such metric.
    pub(super) fn total(&self, metric: &str) -> f64 {
        self.column(metric).map_or(0.0, |column| self.present(column).iter().sum())
    }

    pub(super) fn column(&self, metric: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == metric)
    }

    /// A value for each replication, with NaN for null.
    pub(super) fn values(&self, column: usize) -> Cow<'_, [f64]> {
        match &self.series[column] {
            MetricSeries::Same(same) => vec![*same; self.len as usize].into(),
            MetricSeries::Each(each) => each.into(),
        }
    }

    /// How many replications leave a hole in the mean. A ratio of totals counts them all.
    pub(super) fn nulls(&self, column: usize) -> usize {
        match self.columns[column].estimator {
            Estimator::Ratio(..) => 0,
            _ => self.values(column).iter().filter(|value| value.is_nan()).count(),
        }
    }

    /// The mean, with its interval kept to what the metric can be.
    pub(super) fn interval(&self, column: usize, confidence: Confidence) -> Option<Interval> {
        let interval = match self.columns[column].estimator {
            Estimator::YesOrNo if !self.is_deterministic => {
                confidence.chance(&self.present(column))?
            }
            Estimator::Mean | Estimator::YesOrNo => confidence.mean(&self.present(column))?,
            Estimator::Ratio(..) => confidence.jackknife(&self.ratio(column, self.len)?),
        };
        let most = if self.columns[column].unit == Unit::Share {
            interval.mean.max(1.0)
        } else {
            f64::INFINITY
        };
        let possible = |end: f64| end.clamp(interval.mean.min(0.0), most);
        Some(Interval {
            low: interval.low.map(possible),
            high: interval.high.map(possible),
            ..interval
        })
    }

    pub(super) fn estimate(&self, column: usize) -> Estimate {
        let Some(Interval { mean, low, high }) = self.interval(column, Confidence::REPORTED) else {
            return Estimate::default();
        };
        let mut sorted = self.present(column);
        sorted.sort_unstable_by(f64::total_cmp);
        let [p05, p95] = [0.05, 0.95].map(|quantile| nearest_rank(&sorted, quantile));
        Estimate { mean: Some(mean), low, high, p05, p95, n: sorted.len() as u32 }
    }

    /// The replication that is nearest to each column's mean, in units of the column's spread.
    pub(super) fn nearest_to(&self, estimates: &[Estimate]) -> u32 {
        let mut distances = vec![0.0; self.len as usize];
        for (series, estimate) in self.series.iter().zip(estimates) {
            if let (MetricSeries::Each(values), Some(mean), Some(low), Some(high)) =
                (series, estimate.mean, estimate.p05, estimate.p95)
                && low < high
            {
                // A null, and any value further off than the spread, count as one spread.
                let gaps =
                    values.iter().map(|value| ((value - mean) / (high - low)).powi(2).min(1.0));
                distances.iter_mut().zip(gaps).for_each(|(distance, gap)| *distance += gap);
            }
        }
        (self.first..)
            .zip(distances)
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(self.first, |(number, _)| number)
    }

    /// This point's metric less `other`'s, over the replications in which both have a value.
    pub(super) fn delta(
        &self,
        other: &Self,
        metric: &str,
        confidence: Confidence,
    ) -> Option<Interval> {
        let column = self.column(metric)?;
        let others = other.column(metric)?;
        if let Estimator::Ratio(..) = self.columns[column].estimator {
            let shared = self.len.min(other.len);
            return Some(
                confidence
                    .jackknife(&self.ratio(column, shared)?.less(&other.ratio(others, shared)?)),
            );
        }
        let is_yes_or_no =
            |samples: &Self, column: usize| samples.columns[column].estimator == Estimator::YesOrNo;
        let are_chances = is_yes_or_no(self, column) && is_yes_or_no(other, others);
        let own = self.values(column);
        let others = other.values(others);
        let pairs =
            own.iter().zip(&*others).filter(|(own, other)| !own.is_nan() && !other.is_nan());
        let (own, others): (Vec<f64>, Vec<f64>) = pairs.unzip();
        // Points that agree in every replication differ by exactly 0, whatever the metric.
        let is_exact = self.is_deterministic && other.is_deterministic;
        if are_chances && own != others && !is_exact {
            return confidence.chance_difference(&own, &others);
        }
        confidence
            .mean(&own.iter().zip(&others).map(|(own, other)| own - other).collect::<Vec<_>>())
    }

    pub(super) fn present(&self, column: usize) -> Vec<f64> {
        self.values(column).iter().copied().filter(|value| !value.is_nan()).collect()
    }

    /// Over the first `len` replications.
    fn ratio(&self, column: usize, len: u32) -> Option<Ratio> {
        let Estimator::Ratio(above, below) = self.columns[column].estimator else { return None };
        Ratio::new(&self.values(above)[..len as usize], &self.values(below)[..len as usize])
    }
}
