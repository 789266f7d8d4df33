//! An interval for a mean that allows for skew, and for outcomes too rare to have been seen.
//!
//! Each end is Gaffke's bound: the sample gains one value beyond its extreme, and the end is a
//! quantile of the mean under uniformly random weights. On zeros and ones that is the bound of
//! Clopper and Pearson.

use super::samples::Samples;
use super::statistics::Confidence;
use super::{Estimator, Interval};
use crate::scenario::Unit;

/// The cautious interval that any number of replications like these would give.
/// It covers the usual one, `seen`.
pub(super) fn projection(
    limit: f64,
    samples: &Samples,
    column: usize,
    seen: Interval,
) -> impl Fn(f64) -> Interval + use<> {
    let shape = |column: usize| {
        let values = samples.present(column);
        let support = match samples.columns[column].unit {
            _ if samples.columns[column].estimator == Estimator::YesOrNo => Support::Share,
            Unit::Share => Support::Share,
            Unit::Count => Support::Count,
            // Only the limit says what size a time or a cost that was always 0 might have.
            _ if values.iter().all(|value| *value == 0.0) => Support::Amount { step: 2.0 * limit },
            _ => Support::Amount { step: 0.0 },
        };
        TailShape::of(values, support)
    };
    let shapes = match samples.columns[column].estimator {
        Estimator::Ratio(above, below) => vec![shape(above), shape(below)],
        Estimator::Mean => vec![shape(column)],
        // Wilson's interval already allows for what was not seen.
        Estimator::YesOrNo => Vec::new(),
    };
    let seen_n = f64::from(samples.len);
    move |n| {
        let narrowed =
            |end: Option<f64>| end.map(|end| end + (seen.mean - end) * (1.0 - (seen_n / n).sqrt()));
        let usual = Interval { low: narrowed(seen.low), high: narrowed(seen.high), ..seen };
        match &shapes[..] {
            [own] => usual.covering(own.interval(n, Confidence::REPORTED)),
            [above, below] => {
                let (above_down, above_up) = above.widening(n, Confidence::REPORTED);
                let (below_down, below_up) = below.widening(n, Confidence::REPORTED);
                let high = usual
                    .high
                    .map(|high| high * above_up / below_down)
                    .filter(|high| high.is_finite());
                Interval { low: usual.low.map(|low| low * above_down / below_up), high, ..usual }
            }
            _ if n == seen_n => seen,
            _ => Confidence::REPORTED.wilson(seen.mean, n),
        }
    }
}

impl Interval {
    fn covering(self, other: Self) -> Self {
        let low = self.low.zip(other.low).map(|(own, other)| own.min(other));
        let high = self.high.zip(other.high).map(|(own, other)| own.max(other));
        Self { low, high, ..self }
    }
}

/// What is known of the values that a metric can take.
#[derive(Clone, Copy)]
enum Support {
    /// From 0 to 1.
    Share,
    /// From 0 up. An unseen count may be 0, or twice the largest, or 1 more.
    Count,
    /// A time or a cost.
    /// An unseen one may be half the smallest or twice the largest, or `step` more.
    Amount { step: f64 },
}

/// The moments of a sample, and the unseen value that is allowed for on each side.
struct TailShape {
    mean: f64,
    variance: f64,
    third_moment: f64,
    unseen_low: f64,
    unseen_high: f64,
}

impl TailShape {
    /// `values` is not empty.
    fn of(mut values: Vec<f64>, support: Support) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let n = values.len() as f64;
        let least = values[0];
        let most = values[values.len() - 1];
        let mean = (values.iter().sum::<f64>() / n).clamp(least, most);
        let moment = |power| values.iter().map(|value| (value - mean).powi(power)).sum::<f64>() / n;
        // The more replications repeat one value, the less the sample shows of what else can
        // happen.
        let longest_tie = values.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(1);
        let tied = (longest_tie - 1) as f64 / (n - 1.0).max(1.0);
        let tail_low = match support {
            Support::Share => {
                1.0 - beyond_the_largest(values.iter().rev().map(|value| 1.0 - value))
            }
            _ if least > 0.0 => {
                beyond_the_largest(values.iter().rev().map(|value| value.recip())).recip()
            }
            _ => 0.0,
        };
        let (jump_low, jump_high) = match support {
            Support::Share => (least, 1.0 - most),
            Support::Count => (least, most.max(1.0)),
            Support::Amount { step } => (least / 2.0, most.max(step)),
        };
        let high = beyond_the_largest(values.iter().copied()).max(most + tied * jump_high);
        Self {
            mean,
            variance: moment(2),
            third_moment: moment(3),
            unseen_low: tail_low.min(least - tied * jump_low).max(0.0),
            unseen_high: if let Support::Share = support { high.min(1.0).max(most) } else { high },
        }
    }

    /// The interval that `n` replications of this shape give.
    fn interval(&self, n: f64, confidence: Confidence) -> Interval {
        let low = self
            .bound(self.unseen_low, n, -confidence.z())
            .clamp(self.unseen_low.min(self.mean), self.mean);
        let high = self
            .bound(self.unseen_high, n, confidence.z())
            .clamp(self.mean, self.unseen_high.max(self.mean));
        Interval { mean: self.mean, low: Some(low), high: Some(high) }
    }

    /// The factors that take the ends of the normal interval to those of this one.
    fn widening(&self, n: f64, confidence: Confidence) -> (f64, f64) {
        let cautious = self.interval(n, confidence);
        let reach = confidence.z() * (self.variance / n).sqrt();
        let factor = |end: Option<f64>, normal: f64| {
            end.filter(|_| normal > 0.0).map_or(1.0, |end| end / normal)
        };
        (
            factor(cautious.low, self.mean - reach).min(1.0),
            factor(cautious.high, self.mean + reach).max(1.0),
        )
    }

    /// The quantile at `z` standard deviations, by the expansion of Cornish and Fisher.
    fn bound(&self, unseen: f64, n: f64, z: f64) -> f64 {
        let shift = (unseen - self.mean) / (n + 1.0);
        let gap = n * shift;
        let squares = n * (self.variance + shift.powi(2)) + gap.powi(2);
        let cubes =
            n * (self.third_moment - 3.0 * shift * self.variance - shift.powi(3)) + gap.powi(3);
        // The moments of a mean whose n + 1 weights follow a flat Dirichlet distribution.
        let variance = squares / ((n + 1.0) * (n + 2.0));
        let third_moment = 2.0 * cubes / ((n + 1.0) * (n + 2.0) * (n + 3.0));
        let skew_term =
            if variance > 0.0 { third_moment / variance * (z * z - 1.0) / 6.0 } else { 0.0 };
        self.mean + shift + z * variance.sqrt() + skew_term
    }
}

/// A value beyond the largest of `rising`, by as much as the weight of their upper tail suggests.
///
/// The weight is Hill's estimate.
/// A small sample has seen little of its tail, so it is extended further.
fn beyond_the_largest(rising: impl ExactSizeIterator<Item = f64>) -> f64 {
    /// These are set so that a log-normal with a sigma of 2 is covered from 20 values on.
    const REACH: f64 = 15.0;
    const LONGEST_REACH: f64 = 2.5;
    const HEAVIEST: f64 = 2.0;
    let n = rising.len();
    let top: Vec<f64> =
        rising.skip(n.saturating_sub(n.isqrt() + 2)).filter(|value| *value > 0.0).collect();
    let [threshold, tail @ ..] = &top[..] else { return 0.0 };
    let Some(largest) = tail.last() else { return *threshold };
    let weight = tail.iter().map(|value| (value / threshold).ln()).sum::<f64>() / tail.len() as f64;
    let reach = (REACH / (n as f64).sqrt()).min(LONGEST_REACH);
    largest * (reach * weight.min(HEAVIEST)).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_zeros_and_ones_it_is_close_to_clopper_and_pearson() {
        for (ones, n, low, high) in
            [(0, 100, 0.0, 0.0362), (30, 100, 0.2124, 0.3998), (1000, 1000, 0.9963, 1.0)]
        {
            let values = (0..n).map(|index| f64::from(index < ones)).collect();
            let interval =
                TailShape::of(values, Support::Share).interval(n.into(), Confidence::REPORTED);
            assert!((interval.low.unwrap() - low).abs() < 0.003, "{interval:?}");
            assert!((interval.high.unwrap() - high).abs() < 0.003, "{interval:?}");
        }
    }
}
