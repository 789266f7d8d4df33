//! Results for people and programs: terminal, CSV, JSON, plots, HTML, explanations and the result folder.

pub(crate) mod backtest;
pub(crate) mod explain;
pub(crate) mod figure;
pub(crate) mod html;
pub(crate) mod plot;
pub(crate) mod words;
