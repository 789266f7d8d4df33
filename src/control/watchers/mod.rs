//! Controllers that watch nodes and tasks, and size nothing.

mod health;
mod monitor;

pub(super) use health::HealthCheck;
pub(super) use monitor::Monitors;
