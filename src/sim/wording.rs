//! A command in words, beside what was true just before it.

use crate::control::Command;
use crate::model::{NodeId, NodeState, PodPhase, QueueDestination, RunnerId, World};
use crate::scenario::spec::{HealthAction, Removal};
use crate::units::counted;

pub(super) fn did(command: Command, world: &World<'_>) -> String {
    match command {
        Command::Resize { pool, target, removal } => {
            let name = &world.scenario().pools[pool].name;
            let before = world.cluster().pools()[pool].target();
            let how = match removal {
                _ if target >= before => {
                    return format!(
                        "raised pool {name} from {before} to {}",
                        counted(target, "node")
                    );
                }
                Removal::Drain => "letting tasks finish",
                Removal::Retain(_) => "keeping nodes for their tasks' files",
                Removal::Requeue => "killing and requeueing tasks",
                Removal::Terminate => "killing tasks for good",
            };
            format!("cut pool {name} from {before} to {}, {how}", counted(target, "node"))
        }
        Command::Launch { pool, offering, .. } => {
            let pool = &world.scenario().pools[pool];
            format!("launched {} in pool {}", pool.offerings[offering], pool.name)
        }
        Command::Cordon { node, is_closed: true } => {
            format!("closed node {} to new work", name(node, world))
        }
        Command::Cordon { node, is_closed: false } => {
            format!("opened node {} again", name(node, world))
        }
        Command::Drain(node) | Command::Evict(node) => {
            format!("drained node {}", name(node, world))
        }
        Command::Heal(node, HealthAction::Replace) => {
            format!("replaced node {}", name(node, world))
        }
        Command::Heal(node, HealthAction::Reboot) => format!("rebooted node {}", name(node, world)),
        Command::Heal(node, HealthAction::Exclude) => {
            format!("excluded node {}", name(node, world))
        }
        Command::WantRunners { fleet, count } => {
            format!(
                "went from {} to {}",
                world.runners().fleets()[fleet].target(),
                counted(count, "runner")
            )
        }
        Command::StartPod { runner, .. } => format!("started a pod for runner {}", runner.number),
        Command::DeletePod(runner, _) => format!("deleted the pod of runner {}", runner.number),
        Command::Unregister(runner) => format!("unregistered runner {}", runner.number),
        Command::Dismiss(runner) => format!("asked the service to drop runner {}", runner.number),
        Command::StandBy { until } => format!("could do nothing until {}", until.elapsed().rough()),
    }
}

pub(super) fn truth(command: Command, world: &World<'_>) -> String {
    match command {
        Command::Resize { pool, .. } | Command::Launch { pool, .. } => {
            let waiting = world.waiting_tasks();
            let states = NodeState::MEMBERS
                .iter()
                .zip(world.cluster().pools()[pool].by_state())
                .filter(|(_, count)| *count > 0);
            let states: Vec<String> =
                states.map(|(state, count)| format!("{count} {}", state.name())).collect();
            let nodes = if states.is_empty() {
                "no nodes".to_owned()
            } else {
                format!("nodes: {}", states.join(", "))
            };
            format!(
                "{} running there and {waiting} waiting ({nodes})",
                were(world.work().running_in(pool), "task")
            )
        }
        Command::Drain(node)
        | Command::Evict(node)
        | Command::Cordon { node, .. }
        | Command::Heal(node, _) => {
            format!(
                "the node was {}, with {} running",
                world.cluster().node(node).state().name(),
                counted(world.work().attempts_on(node).len(), "task")
            )
        }
        Command::WantRunners { fleet, .. } => jobs(fleet, world),
        Command::StartPod { runner, .. }
        | Command::DeletePod(runner, _)
        | Command::Unregister(runner)
        | Command::Dismiss(runner) => {
            format!("{}; {}", pod(runner, world), jobs(runner.fleet as usize, world))
        }
        Command::StandBy { .. } => {
            format!(
                "{} running and {} waiting",
                were(world.work().running(), "task"),
                world.waiting_tasks()
            )
        }
    }
}

fn were(count: u32, noun: &str) -> String {
    counted(count, noun) + if count == 1 { " was" } else { " were" }
}

fn name(node: NodeId, world: &World<'_>) -> String {
    let node = world.cluster().node(node);
    format!("{}-{}", world.scenario().pools[node.pool()].name, node.position())
}

fn jobs(fleet: usize, world: &World<'_>) -> String {
    let queued =
        world.scheduler().queued_for(|destination| destination == QueueDestination::Runners(fleet));
    format!("{} running and {queued} queued", were(world.runners().fleets()[fleet].busy(), "job"))
}

fn pod(runner: RunnerId, world: &World<'_>) -> String {
    let state = match world.runners().pod(runner).map(|pod| pod.phase()) {
        None => "it had no pod",
        Some(PodPhase::Pending) => "its pod was waiting for a node",
        Some(PodPhase::Booting) => "its new pod was booting",
        Some(PodPhase::Registering) => "its new agent was about to register",
        Some(PodPhase::Idle(_)) => "it was idle",
        Some(PodPhase::Exiting(_) | PodPhase::Spent) => "its agent was exiting",
        Some(PodPhase::Busy(attempt)) => {
            return format!(
                "it was {} into a job",
                (world.now() - world.work().started(attempt)).rough()
            );
        }
    };
    state.to_owned()
}
