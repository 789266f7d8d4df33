//! Spans folded into a mean, a maximum and percentiles, in bounded memory.

use super::grown_to;
use crate::units::Span;

/// Each doubling has 2^6 buckets, so a bucket's middle is within 0.8% of all that it holds.
const PRECISION_BITS: u32 = 6;
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - PRECISION_BITS;
const BUCKET_OF_A_HALF: u64 = 0.5_f64.to_bits() >> DROPPED_BITS;

/// Up to this many spans are kept as a list of their buckets, which takes less room than all the
/// counts.
const FEW: usize = 128;

/// Buckets are the leading bits of a float, which costs far less than a general histogram.
#[derive(Clone, Debug)]
pub(crate) struct Histogram {
    /// One of these two is empty.
    few: Vec<u16>,
    buckets: Vec<u64>,
    total_micros: u128,
    min: Span,
    max: Span,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            few: Vec::new(),
            buckets: Vec::new(),
            total_micros: 0,
            min: Span::from_micros(u64::MAX),
            max: Span::ZERO,
        }
    }
}

impl Histogram {
    #[inline(always)]
    pub(crate) fn record(&mut self, span: Span) {
        let bucket =
            (((span.micros_f64() + 0.5).to_bits() >> DROPPED_BITS) - BUCKET_OF_A_HALF) as usize;
        self.count_in(bucket);
        self.total_micros += u128::from(span.micros());
        if span < self.min {
            std::hint::cold_path();
            self.min = span;
        }
        if span > self.max {
            std::hint::cold_path();
            self.max = span;
        }
    }

    #[inline(always)]
    fn count_in(&mut self, bucket: usize) {
        match self.buckets.get_mut(bucket) {
            Some(count) => *count += 1,
            None => self.count_in_new(bucket),
        }
    }

    #[inline(never)]
    fn count_in_new(&mut self, bucket: usize) {
        self.few.push(bucket as u16);
        if !self.buckets.is_empty() || self.few.len() > FEW {
            self.count_the_few();
        }
    }

    fn count_the_few(&mut self) {
        self.few.drain(..).for_each(|bucket| *grown_to(&mut self.buckets, bucket.into()) += 1);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.few.iter().for_each(|bucket| self.count_in((*bucket).into()));
        if !other.buckets.is_empty() {
            self.count_the_few();
        }
        self.buckets.resize(self.buckets.len().max(other.buckets.len()), 0);
        self.buckets.iter_mut().zip(&other.buckets).for_each(|(mine, theirs)| *mine += theirs);
        self.total_micros += other.total_micros;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub(crate) fn total_secs(&self) -> f64 {
        self.total_micros as f64 / 1e6
    }

    pub(crate) fn count(&self) -> u64 {
        self.buckets.iter().sum::<u64>() + self.few.len() as u64
    }

    pub(crate) fn mean_secs(&self) -> Option<f64> {
        self.max().map(|_| self.total_micros as f64 / self.count() as f64 / 1e6)
    }

    pub(crate) fn max(&self) -> Option<Span> {
        (self.min <= self.max).then_some(self.max)
    }

    /// By nearest rank.
    pub(crate) fn percentile(&self, percent: u8) -> Option<Span> {
        let mut rank = (self.count() * u64::from(percent)).div_ceil(100);
        self.values().find_map(|(value, count)| {
            rank = rank.saturating_sub(count);
            (rank == 0).then_some(value)
        })
    }

    /// The middle of each bucket that is not empty, and its count.
    pub(crate) fn values(&self) -> impl Iterator<Item = (Span, u64)> {
        let mut few = self.few.clone();
        few.sort_unstable();
        let few: Vec<_> =
            few.chunk_by(u16::eq).map(|alike| (u64::from(alike[0]), alike.len() as u64)).collect();
        let counted = (0..).zip(self.buckets.iter().copied()).filter(|(_, count)| *count > 0);
        counted.chain(few).map(|(bucket, count)| {
            let bucket = BUCKET_OF_A_HALF + bucket;
            let middle = f64::from_bits((bucket << DROPPED_BITS) | (1 << (DROPPED_BITS - 1)));
            (Span::from_micros(middle as u64).clamp(self.min, self.max), count)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_one_percent_of_the_nearest_rank() {
        let mut histogram = Histogram::default();
        assert_eq!((histogram.mean_secs(), histogram.percentile(95)), (None, None));
        (0..1000).for_each(|i| histogram.record(Span::from_micros(i * i * i)));
        for percent in 1..=100 {
            let exact = (f64::from(percent) * 10.0 - 1.0).powi(3);
            assert!(
                (histogram.percentile(percent).unwrap().micros_f64() / exact - 1.0).abs() < 0.01
            );
        }
        assert_eq!(histogram.mean_secs(), Some(249.500_25));
    }

    #[test]
    fn zero_stays_zero() {
        let mut histogram = Histogram::default();
        [0, 0, 7].into_iter().for_each(|seconds| histogram.record(Span::from_secs(seconds)));
        assert_eq!(histogram.percentile(50), Some(Span::ZERO));
    }
}
