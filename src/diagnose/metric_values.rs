//! The metrics of one replication, by name.

use crate::scenario::Metric;
use crate::sim::Replication;

pub(crate) struct MetricValues<'a> {
    pub(crate) metrics: &'a [Metric],
    pub(crate) replication: &'a Replication,
}

impl MetricValues<'_> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Metric, Option<f64>)> {
        self.metrics.iter().zip(self.replication.values.iter().copied())
    }

    pub(crate) fn find(&self, name: &str) -> Option<(&Metric, Option<f64>)> {
        self.iter().find(|(metric, _)| metric.name == name)
    }

    /// Zero if it has no value.
    pub(crate) fn get(&self, name: &str) -> f64 {
        self.find(name).and_then(|(_, value)| value).unwrap_or(0.0)
    }
}
