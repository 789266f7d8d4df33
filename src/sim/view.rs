//! The world as controllers are allowed to see it.

use crate::control::{Job, Listing, Load, NodeView, Notice, PodView, PoolView, Run, View};
use crate::model::{self, Change, Listed, NodeId, NodeState, PodPhase, PodStep, RunnerId, Site, WorkflowRef, World};
use crate::scenario::spec::TaskPhase;
use crate::units::Instant;

pub(super) struct WorldView<'w, 's> {
    world: &'w World<'s>,
    commands_applied: u64,
}

impl<'w, 's> WorldView<'w, 's> {
    pub(super) fn new(world: &'w World<'s>, commands_applied: u64) -> Self {
        Self { world, commands_applied }
    }
}

fn load((pools, slots, memory, count): model::Load<'_>) -> Load<'_> {
    Load { pools, slots, memory, count }
}

fn uses_any(site: Site<'_>, pools: &[usize]) -> bool {
    site.pools().is_some_and(|own| own.iter().any(|pool| pools.contains(pool)))
}

impl<'s> View<'s> for WorldView<'_, 's> {
    fn now(&self) -> Instant {
        self.world.now
    }

    fn version(&self) -> u64 {
        self.world.steps() + self.commands_applied
    }

    fn pool(&self, pool: usize) -> PoolView {
        let pool = &self.world.pools[pool];
        let count = |state: NodeState| pool.by_state[state as usize];
        PoolView {
            target: pool.target,
            members: pool.members(),
            up: count(NodeState::Ready) + count(NodeState::Draining) + count(NodeState::Broken),
            unusable: pool.unusable,
            booting: count(NodeState::Booting),
            preempted: count(NodeState::Preempted),
            waiting: count(NodeState::Waiting),
            headroom: pool.headroom(),
            running_tasks: pool.running,
            busy_slots: pool.busy_slots,
        }
    }

    fn nodes(&self, pool: usize) -> Vec<NodeView> {
        let mut nodes = Vec::with_capacity(self.world.pools[pool].members() as usize);
        nodes.extend(self.world.members(pool).map(|(id, node)| NodeView {
            id,
            generation: node.generation,
            down_since: (!node.state.is_up()).then_some(node.down_since),
            unusable_since: node.unusable_since,
            takes_tasks: node.open,
            is_draining: node.draining.is_some(),
            is_under_action: node.excluded || node.healing,
            failures_in_a_row: node.failures_in_a_row,
            free_slots: node.free_slots,
            free_memory: node.free_memory,
        }));
        nodes
    }

    fn waiting(&self) -> Vec<Load<'s>> {
        self.world.waiting_loads().map(load).collect()
    }

    fn queued_for(&self, pools: &[usize]) -> u32 {
        self.world.queued_where(|venue| uses_any(venue, pools))
    }

    fn placed(&self, pool: usize) -> Vec<Load<'s>> {
        let on = |id| self.world.tasks_on(id).chain(self.world.pods_on(id).map(|(pod, _)| pod));
        self.world.members(pool).flat_map(|(id, _)| on(id)).map(load).collect()
    }

    fn evictable(&self, node: NodeId) -> Option<Vec<Load<'s>>> {
        let pods: Vec<_> =
            self.world.pods_on(node).filter(|(_, evictable)| *evictable).map(|(pod, _)| load(pod)).collect();
        (pods.len() == self.world.nodes[node].tenants as usize).then_some(pods)
    }

    fn ended_tasks(&self, pools: &[usize]) -> (u64, u64) {
        let workloads = self.world.scenario.workloads.iter().enumerate();
        let own = workloads
            .filter(|(_, workload)| workload.stages.iter().any(|stage| uses_any(Site::of(&stage.venue), pools)));
        own.map(|(index, _)| self.world.tally.ended_since_start(index))
            .fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1))
    }

    fn job(&self, workload: usize) -> Option<Job<'s>> {
        let (number, arrived, tasks) = self.world.oldest_workflow(workload)?;
        let work_left = tasks.iter().map(|(work, _)| *work).max()?;
        Some(Job { number, arrived, work_left, tasks: tasks.into_iter().map(|(_, task)| load(task)).collect() })
    }

    fn task_phase(&self, workflow: WorkflowRef, task: u32) -> TaskPhase {
        self.world.task_phase(workflow, task)
    }

    fn pod(&self, runner: RunnerId) -> Option<PodView> {
        self.world.pod(runner).map(|pod| PodView {
            created: pod.created,
            is_running: !matches!(pod.phase, PodPhase::Pending | PodPhase::Booting),
            is_terminating: pod.is_deleted,
        })
    }

    fn listing(&self, runner: RunnerId) -> Listing {
        match self.world.listed(runner) {
            Listed::Absent => Listing::Absent,
            Listed::Offline => Listing::Offline { busy: false },
            Listed::OfflineButBusy => Listing::Offline { busy: true },
            Listed::Idle => Listing::Online { busy: false },
            Listed::Busy => Listing::Online { busy: true },
        }
    }

    fn registered(&self, fleet: usize) -> u32 {
        self.world.fleets[fleet].registered
    }

    fn listed_busy(&self, fleet: usize) -> u32 {
        self.world.listed_busy(fleet)
    }

    fn jobs(&self, fleet: usize) -> u32 {
        self.world.fleets[fleet].busy + self.world.queued_where(|venue| venue == Site::Runners(fleet))
    }

    fn runs(&self, fleet: usize, page: usize) -> Vec<Run> {
        let count = |run: Run, is_unfinished: bool| Run {
            jobs: run.jobs + 1,
            unfinished: run.unfinished + u32::from(is_unfinished),
            unfinished_on_first_page: run.unfinished_on_first_page
                + u32::from(is_unfinished && (run.jobs as usize) < page),
        };
        self.world.runs(fleet).map(|jobs| jobs.fold(Run::default(), count)).filter(|run| run.jobs > 0).collect()
    }
}

/// What a watch or a webhook would tell of a change. No controller hears that an agent has registered.
pub(super) fn notice_of(change: &Change) -> Option<Notice> {
    Some(match *change {
        Change::WorkflowArrived { workflow, tasks, .. } => Notice::WorkflowArrived { workflow, tasks },
        Change::PodChanged(_, PodStep::Placed(_) | PodStep::Registered) => return None,
        Change::PodChanged(runner, _) => Notice::PodChanged(runner),
        Change::JobQueued { fleet } => Notice::JobQueued { fleet },
        Change::JobStarted { fleet } => Notice::JobStarted { fleet },
        Change::JobEnded { fleet } => Notice::JobEnded { fleet },
        _ => return None,
    })
}
