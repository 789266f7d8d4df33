//! Confidence intervals, from plain numbers.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::function::factorial::ln_binomial;

use super::Interval;

/// How sure an interval is, as the chance that the truth lies beyond one given end of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Confidence {
    tail: f64,
}

impl Confidence {
    /// 95%: every interval that users see.
    pub(super) const REPORTED: Self = Self { tail: 0.025 };
    /// 99%: for dropping a point from a race, which looks at each point several times.
    pub(super) const STRICT: Self = Self { tail: 0.005 };
    /// 80%: for steering a search whose result is confirmed afterwards.
    pub(super) const ROUGH: Self = Self { tail: 0.1 };

    pub(super) fn z(self) -> f64 {
        Normal::standard().inverse_cdf(1.0 - self.tail)
    }

    /// The quantile of Student's t for a mean of `n` values.
    fn t(self, n: usize) -> f64 {
        let freedom = (n - 1) as f64;
        match StudentsT::new(0.0, 1.0, freedom) {
            Ok(student) if n <= 1_000 => student.inverse_cdf(1.0 - self.tail),
            // statrs loses accuracy for large samples, where Fisher's expansion is good to 1e-8.
            _ => {
                let z = self.z();
                let first = (z.powi(3) + z) / 4.0;
                let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0;
                z + first / freedom + second / freedom.powi(2)
            }
        }
    }

    /// Student's interval for the mean.
    pub(super) fn mean(self, values: &[f64]) -> Option<Interval> {
        let mean = mean(values)?;
        let n = values.len() as f64;
        Some(self.around(mean, values.len(), squared_deviations(values) / (n * (n - 1.0))))
    }

    /// Wilson's interval for the chance of a 1 among zeros and ones.
    pub(super) fn chance(self, values: &[f64]) -> Option<Interval> {
        let share = mean(values)?;
        if values.len() == 1 {
            return Some(Interval { mean: share, low: None, high: None });
        }
        Some(self.wilson(share, values.len() as f64))
    }

    /// The same, from the share of ones among `n`.
    pub(super) fn wilson(self, share: f64, n: f64) -> Interval {
        let weight = self.z().powi(2) / n;
        let centre = (share + weight / 2.0) / (1.0 + weight);
        let reach = (weight * share * (1.0 - share) + weight.powi(2) / 4.0).sqrt() / (1.0 + weight);
        let low = if share == 0.0 { 0.0 } else { centre - reach };
        let high = if share == 1.0 { 1.0 } else { centre + reach };
        Interval { mean: share, low: Some(low), high: Some(high) }
    }

    /// Newcombe's interval for the difference of two chances, from pairs of zeros and ones.
    pub(super) fn chance_difference(self, own: &[f64], other: &[f64]) -> Option<Interval> {
        let first = self.chance(own)?;
        let second = self.chance(other)?;
        let n = own.len() as f64;
        let both = own.iter().zip(other).map(|(own, other)| own * other).sum::<f64>() / n;
        let covariance = both - first.mean * second.mean;
        // Newcombe's correction for continuity.
        let covariance =
            if covariance > 0.0 { (covariance - 0.5 / n).max(0.0) } else { covariance };
        let spread = (first.mean * (1.0 - first.mean) * second.mean * (1.0 - second.mean)).sqrt();
        let correlation = if spread > 0.0 { covariance / spread } else { 0.0 };
        let reach = |ends: (f64, f64)| {
            let a = (ends.0 - first.mean).abs();
            let b = (ends.1 - second.mean).abs();
            (a * a - 2.0 * correlation * a * b + b * b).sqrt()
        };
        let mean = first.mean - second.mean;
        let low = first.low.zip(second.high).map(|ends| mean - reach(ends));
        Some(Interval {
            mean,
            low,
            high: first.high.zip(second.low).map(|ends| mean + reach(ends)),
        })
    }

    /// The jackknife's interval for a ratio of totals, or a difference of two.
    pub(super) fn jackknife(self, ratio: &Ratio) -> Interval {
        let n = ratio.without_each.len();
        self.around(
            ratio.value,
            n,
            squared_deviations(&ratio.without_each) * (n as f64 - 1.0) / n as f64,
        )
    }

    /// The quantile of `sorted`, between the two order statistics that bound it whatever the
    /// distribution.
    pub(super) fn quantile(self, sorted: &[f64], quantile: f64) -> Option<Interval> {
        let n = sorted.len();
        let low = self.rank_below(n, quantile).map(|rank| sorted[rank - 1]);
        let high = self.rank_below(n, 1.0 - quantile).map(|rank| sorted[n - rank]);
        Some(Interval { mean: nearest_rank(sorted, quantile)?, low, high })
    }

    /// The fewest replications that bound a quantile on both sides.
    pub(super) fn needed_for(self, quantile: f64) -> u64 {
        (self.tail.ln() / quantile.max(1.0 - quantile).ln()).ceil() as u64
    }

    /// The highest rank, from 1, whose value is surely enough below the quantile.
    fn rank_below(self, n: usize, quantile: f64) -> Option<usize> {
        let mut chance_of_fewer = 0.0;
        let is_sure = |below: &usize| {
            let ways = ln_binomial(n as u64, *below as u64);
            chance_of_fewer +=
                (ways + *below as f64 * quantile.ln() + (n - below) as f64 * (-quantile).ln_1p())
                    .exp();
            chance_of_fewer <= self.tail
        };
        (0..n).take_while(is_sure).last().map(|below| below + 1)
    }

    fn around(self, mean: f64, n: usize, variance: f64) -> Interval {
        if n < 2 || !variance.is_finite() {
            return Interval { mean, low: None, high: None };
        }
        let reach = if variance == 0.0 { 0.0 } else { self.t(n) * variance.sqrt() };
        Interval { mean, low: Some(mean - reach), high: Some(mean + reach) }
    }
}

/// A total over a total, and what it would be without each replication in turn.
pub(super) struct Ratio {
    value: f64,
    without_each: Vec<f64>,
}

impl Ratio {
    pub(super) fn new(above: &[f64], below: &[f64]) -> Option<Self> {
        let value = mean(above)? / mean(below)?;
        let totals: (f64, f64) = (above.iter().sum(), below.iter().sum());
        let without_each =
            above.iter().zip(below).map(|(above, below)| (totals.0 - above) / (totals.1 - below));
        value.is_finite().then(|| Self { value, without_each: without_each.collect() })
    }

    /// The difference from a ratio over the same replications.
    pub(super) fn less(&self, other: &Self) -> Self {
        let without_each =
            self.without_each.iter().zip(&other.without_each).map(|(own, other)| own - other);
        Self { value: self.value - other.value, without_each: without_each.collect() }
    }
}

pub(super) fn nearest_rank(sorted: &[f64], quantile: f64) -> Option<f64> {
    // 0.07 * 100 is a hair above 7, which must not round up to 8.
    let rank = (quantile * sorted.len() as f64 - 1e-9).ceil() as usize;
    sorted.get(rank.max(1) - 1).copied()
}

/// The 95% upper bound on the chance of something that `n` replications never showed.
pub(super) fn unseen_bound(n: u32) -> f64 {
    1.0 - 0.05_f64.powf(1.0 / f64::from(n))
}

/// Exact if the values are all the same, which a sum would not be.
fn mean(values: &[f64]) -> Option<f64> {
    let first = *values.first()?;
    let is_constant = values.iter().all(|value| *value == first);
    Some(if is_constant { first } else { values.iter().sum::<f64>() / values.len() as f64 })
}

fn squared_deviations(values: &[f64]) -> f64 {
    let mean = mean(values).unwrap_or_default();
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SURE: Confidence = Confidence::REPORTED;

    #[track_caller]
    fn assert_ends(interval: Interval, low: f64, high: f64) {
        let ends = (interval.low.unwrap(), interval.high.unwrap());
        assert!((ends.0 - low).abs() < 1e-4 && (ends.1 - high).abs() < 1e-4, "{interval:?}");
    }

    #[test]
    fn t_quantiles_match_the_tables() {
        for (n, t) in [
            (2, 12.706_205),
            (10, 2.262_157),
            (101, 1.983_972),
            (1_001, 1.962_339),
            (1_000_000, 1.959_966),
        ] {
            assert!((SURE.t(n) - t).abs() < 2e-6, "{n}");
        }
    }

    #[test]
    fn a_mean_has_students_interval() {
        // The standard error is sqrt(2.5 / 5), and t is 2.776445.
        assert_ends(SURE.mean(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap(), 1.036_757, 4.963_243);
        assert_eq!(SURE.mean(&[7.0]), Some(Interval { mean: 7.0, low: None, high: None }));
    }

    #[test]
    fn equal_values_give_exactly_that_value() {
        let exactly = |mean| Interval { mean, low: Some(mean), high: Some(mean) };
        assert_eq!(SURE.mean(&[0.1; 100]), Some(exactly(0.1)));
        assert_eq!(
            SURE.jackknife(&Ratio::new(&[0.1; 100], &[3.0; 100]).unwrap()),
            exactly(0.1 / 3.0)
        );
    }

    #[test]
    fn a_chance_has_wilsons_interval() {
        let of = |ones, n| {
            SURE.chance(&(0..n).map(|i| f64::from(i < ones)).collect::<Vec<_>>()).unwrap()
        };
        assert_ends(of(30, 100), 0.218_95, 0.395_85);
        assert_ends(of(0, 20), 0.0, 0.161_13);
    }

    #[test]
    fn a_difference_of_chances_is_unsure_even_if_every_pair_agrees_on_it() {
        // Wilson's interval for 6 of 6 reaches down by 0.390334, and that for 0 of 6 as far up.
        assert_ends(
            SURE.chance_difference(&[1.0; 6], &[0.0; 6]).unwrap(),
            1.0 - 0.390_334 * 2_f64.sqrt(),
            1.0,
        );
        // Of 50 pairs, 36 have both, 12 only the first and 2 only the second.
        let of = |is_one: fn(u32) -> bool| {
            (0..50).map(|pair| f64::from(is_one(pair))).collect::<Vec<_>>()
        };
        let first = of(|pair| pair < 48);
        let second = of(|pair| !(36..48).contains(&pair));
        assert_ends(SURE.chance_difference(&first, &second).unwrap(), 0.0569, 0.3404);
    }

    #[test]
    fn a_ratio_is_total_over_total() {
        // Without each: 10/3, 8/2, 6/3. Their squared deviations sum to 56/27, and t is 4.302653.
        let interval = SURE.jackknife(&Ratio::new(&[2.0, 4.0, 6.0], &[1.0, 2.0, 1.0]).unwrap());
        let reach = 4.302_653 * (56.0 / 27.0 * 2.0 / 3.0_f64).sqrt();
        assert_ends(interval, 3.0 - reach, 3.0 + reach);
        assert_eq!(SURE.jackknife(&Ratio::new(&[2.0, 4.0], &[0.0, 1.0]).unwrap()).high, None);
        assert!(Ratio::new(&[2.0, 4.0], &[0.0, 0.0]).is_none());
    }

    #[test]
    fn quantiles_lie_between_the_tabled_ranks() {
        let of = |n, quantile| {
            SURE.quantile(&(1..=n).map(f64::from).collect::<Vec<_>>(), quantile).unwrap()
        };
        assert_eq!(of(100, 0.5), Interval { mean: 50.0, low: Some(40.0), high: Some(61.0) });
        assert_eq!(
            (of(71, 0.95).high, of(72, 0.95).high, SURE.needed_for(0.95)),
            (None, Some(72.0), 72)
        );
    }
}
