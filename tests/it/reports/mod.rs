//! Plots, `report.html` and `explain`.

mod browser;
mod chromium;
mod explain;
mod holdups;
mod incidents;
mod page;
mod perfetto;
