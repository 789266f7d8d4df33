//! Results for people and programs:
//! terminal, CSV, JSON, plots, HTML, explanations and the result folder.

pub(crate) mod advice;
pub(crate) mod backtest;
mod breakdown;
pub(crate) mod calibrate;
pub(crate) mod document;
pub(crate) mod explain;
pub(crate) mod figure;
pub(crate) mod folder;
pub(crate) mod guard;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod plot;
mod tables;
pub(crate) mod terminal;
pub(crate) mod words;
