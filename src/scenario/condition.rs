//! Requirements such as `wait_p95_s <= 2m`.

/// `METRIC OP VALUE`, about a statistic across replications.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Condition {
    /// As the user wrote it.
    pub(crate) text: String,
    /// The name of one of the scenario's metrics.
    pub(crate) metric: String,
    pub(crate) statistic: Statistic,
    pub(crate) comparison: Comparison,
    /// In the metric's own unit.
    pub(crate) value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Statistic {
    Mean,
    /// `p95(...)` is 0.95.
    Quantile(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Below,
    AtMost,
    Above,
    AtLeast,
    Equal,
}
