//! What a controller can see. Nothing is gathered until it asks.

use crate::model::{Load, NodeId, NodeNews, NodeRef, RunnerId, Tenant, WorkflowRef};
use crate::scenario::spec::TaskPhase;
use crate::units::{Instant, Resources, Span};

/// The present, as far as any API shows it.
/// A controller that lags reads it early, through `Snapshots`.
pub(crate) trait View<'s> {
    fn now(&self) -> Instant;
    /// Differs from its last value if anything at all may have changed.
    fn version(&self) -> u64;

    fn pool(&self, pool: usize) -> PoolView;
    /// A pool's members, by position.
    fn nodes(&self, pool: usize) -> Vec<NodeView>;
    /// Those of them that are not simply ready, or whose last attempt failed.
    fn irregular_nodes(&self, pool: usize) -> Vec<NodeView>;
    /// Those of them that take tasks and have none, in a pool of one offering.
    fn empty_nodes(&self, pool: usize) -> Vec<NodeView>;
    /// None once it has left its pool.
    fn node(&self, node: NodeRef) -> Option<NodeView>;
    /// The queued tasks, and the pods that wait for a node, that may run on one of these pools.
    /// Tasks that `max_parallel` holds back are not seen.
    /// It gives at most `most` sizes of memory for each shape.
    /// The rest come second, as if they needed none.
    fn some_waiting(&self, pools: &[usize], most: usize) -> (Vec<Load<'s>>, Vec<Load<'s>>);
    /// Whether there are any of those.
    fn is_any_waiting(&self, pools: &[usize]) -> bool;
    /// How many queued tasks may run on one of these pools.
    fn queued_for(&self, pools: &[usize]) -> u32;
    /// The tasks and pods that hold room in these pools.
    fn placed(&self, pools: &[usize]) -> Vec<Load<'s>>;
    /// The pods on a node, if they are all that it holds and all may be evicted.
    fn evictable(&self, node: NodeId) -> Option<Vec<Load<'s>>>;
    /// The tasks and pods that hold room on a node, each with whether it is evictable and spans no
    /// other node.
    fn tenants(&self, node: NodeId) -> Vec<(Load<'s>, bool)>;
    /// What a task or a pod asks for, and since when; none unless it waits for a node.
    fn request_of(&self, tenant: Tenant) -> Option<(Load<'s>, Instant)>;
    /// Whether a launch of one of a pool's offerings would succeed.
    /// A real controller learns this only by trying.
    fn would_launch(&self, pool: usize, offering: usize) -> bool;
    /// How many tasks have succeeded and failed, of the workloads that may run on one of these
    /// pools.
    fn ended_tasks(&self, pools: &[usize]) -> (u64, u64);

    /// A workload's oldest workflow that has not ended.
    fn job(&self, workload: usize) -> Option<Job<'s>>;
    fn task_phase(&self, workflow: WorkflowRef, task: u32) -> TaskPhase;

    fn pod(&self, runner: RunnerId) -> Option<PodView>;
    /// The CI service's entry for a runner, which is late and sometimes wrong.
    fn listing(&self, runner: RunnerId) -> ListingView;
    /// How many entries the service has for a fleet.
    fn registered(&self, fleet: usize) -> u32;
    /// How many of those it shows as busy.
    fn listed_busy(&self, fleet: usize) -> u32;
    /// A fleet's jobs that are queued or running.
    fn jobs(&self, fleet: usize) -> u32;
    /// The workflows with jobs for a fleet, newest first. A first page of jobs holds `page`.
    fn runs(&self, fleet: usize, page: usize) -> Vec<WorkflowRun>;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PoolView {
    pub(crate) target: u32,
    pub(crate) members: u32,
    /// Members that have booted, the unusable ones among them.
    pub(crate) up: u32,
    pub(crate) unusable: u32,
    pub(crate) booting: u32,
    pub(crate) preempted: u32,
    pub(crate) waiting: u32,
    /// How many more the provider would launch.
    pub(crate) headroom: u32,
    pub(crate) running_tasks: u32,
    pub(crate) busy_slots: f64,
}

/// A node that fails tasks looks like any other, but for its count of failures.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeView {
    pub(crate) name: NodeRef,
    /// Among its pool's.
    pub(crate) offering: usize,
    /// None while it is up.
    pub(crate) down_since: Option<Instant>,
    pub(crate) unusable_since: Option<Instant>,
    /// It is ordered, or was preempted, and has not launched.
    pub(crate) is_waiting: bool,
    pub(crate) takes_tasks: bool,
    pub(crate) is_draining: bool,
    /// The provider is about to take it.
    pub(crate) is_warned: bool,
    /// Its tasks and pods, and how many more it may take before it is used up.
    pub(crate) tenants: u32,
    pub(crate) tenancies_left: u64,
    /// It was excluded, or is yet to come up after a health check.
    pub(crate) is_under_action: bool,
    pub(crate) failures_in_a_row: u32,
    /// What it has when it is empty, and what it has now.
    pub(crate) room: Resources,
    pub(crate) free: Resources,
}

#[derive(Clone, Debug)]
pub(crate) struct Job<'s> {
    pub(crate) number: u64,
    pub(crate) arrived: Instant,
    /// The most that any of its tasks has left.
    pub(crate) work_left: Span,
    pub(crate) tasks: Vec<Load<'s>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PodView {
    pub(crate) created: Instant,
    /// Its agent has started.
    pub(crate) is_running: bool,
    pub(crate) is_terminating: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ListingView {
    Absent,
    Offline { busy: bool },
    Online { busy: bool },
}

impl ListingView {
    pub(super) fn is_busy(self) -> bool {
        matches!(self, Self::Offline { busy: true } | Self::Online { busy: true })
    }

    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Absent => "missing from the list",
            Self::Offline { .. } => "listed as offline",
            Self::Online { busy: false } => "listed as idle",
            Self::Online { busy: true } => "listed as busy",
        }
    }
}

/// Counts of a workflow's jobs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WorkflowRun {
    pub(crate) jobs: u32,
    pub(crate) unfinished: u32,
    pub(crate) unfinished_on_first_page: u32,
}

/// What a controller can ask to hear of.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject {
    /// The nodes of a pool that it launches in, and what waits for them.
    Pool(usize),
    /// A fleet's pods and jobs.
    Fleet(usize),
    /// A workload's arrivals. It may then ask about its workflows too.
    Workload(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Notice {
    /// Of a pool that a provisioner launches in.
    Node {
        pool: usize,
        node: NodeRef,
        news: NodeNews,
    },
    /// It may run in such a pool, and has begun to wait.
    Waits(Tenant),
    WorkflowArrived {
        workflow: WorkflowRef,
        tasks: u32,
    },
    /// It was created, started, deleted or has ended.
    PodChanged(RunnerId),
    JobQueued {
        fleet: usize,
    },
    JobStarted {
        fleet: usize,
    },
    JobEnded {
        fleet: usize,
    },
}
