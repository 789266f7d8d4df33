//! A deterministic simulator of preemptible compute pools:
//! what they cost, how long work waits, and what breaks.
//!
//! Load a [`Scenario`], override its keys, run it, and read the metrics of its [`Summary`].
//! The keys and the metrics are those of the `poolsim` command, whose manual describes them.
//!
//! ```
//! use poolsim::Scenario;
//!
//! let scenario = Scenario::from_toml(
//!     r#"
//!     [pools.spot]
//!     nodes = 10
//!     price = "0.30/h"
//!
//!     [workloads.batch]
//!     tasks = 100
//!     duration = "10m"
//!     "#,
//! )?;
//! let calm = scenario.run()?.metric("makespan_s")?;
//! assert_eq!(calm.mean, Some(6000.0));
//!
//! let rough = scenario.set("pools.spot.preemption.rate", "20%/h")?.run()?.metric("makespan_s")?;
//! assert!(rough.low > calm.high);
//! # Ok::<(), poolsim::Error>(())
//! ```

// Each module uses only those above it. The blank lines keep rustfmt from sorting them.
mod error;

mod limits;

mod units;

mod note;

mod engine;

mod formats;

mod formula;

mod scenario;

mod model;

mod control;

mod sim;

mod study;

mod inputs;

mod platforms;

mod draft;

mod diagnose;

mod advise;

mod report;

mod cli;

mod api;

pub use api::{Scenario, Summary};
#[doc(hidden)]
pub use cli::main;
pub use error::Error;
pub use study::Estimate;
