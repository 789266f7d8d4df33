//! Every limit on input, in one place. `docs/limits.md` states them for users.

/// Nodes in all pools together, and runners in all fleets.
pub(crate) const NODES: u32 = 1_000_000;
/// Slots of one node.
pub(crate) const SLOTS: u32 = 1_000_000;
/// Tasks that exist at one time, in any state.
pub(crate) const TASKS_AT_ONCE: u32 = 2_000_000;
/// Tasks that the arrivals of one replication are expected to bring.
pub(crate) const TASKS: u64 = 10_000_000_000;
/// The horizon, and any other length of time, in days.
pub(crate) const DAYS: u64 = 36_500;
/// Tables of one kind: pools, workloads, a workload's stages, and so on.
pub(crate) const TABLES: usize = 1_000;
/// Points of a sweep or a plan.
pub(crate) const POINTS: usize = 100_000;
/// Replications of one point.
pub(crate) const REPLICATIONS: u32 = 1_000_000;
/// Replications of all points together.
pub(crate) const TOTAL_REPLICATIONS: u64 = 10_000_000;
/// Threads of one command.
pub(crate) const THREADS: usize = 1_024;
/// A scenario or a manifest, in bytes.
pub(crate) const SETTINGS_BYTES: u64 = 4 << 20;
/// A history, trace or other data file, in bytes; for a gzip, what it unpacks to.
pub(crate) const DATA_BYTES: u64 = 1 << 30;
/// One line of a table, in bytes.
pub(crate) const LINE_BYTES: usize = 4 << 20;
/// Levels of nesting in JSON, YAML or a formula.
pub(crate) const NESTING: usize = 64;
/// An autoscale formula, in bytes. This limit and the next are Azure's.
pub(crate) const FORMULA_BYTES: usize = 8 * 1024;
/// Statements of an autoscale formula.
pub(crate) const FORMULA_STATEMENTS: usize = 100;
