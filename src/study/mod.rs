//! Many replications: statistics, comparisons, sweeps and plans. It returns data.

pub(crate) mod backtest;
