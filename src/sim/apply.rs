//! Carries a controller's command out on the world.

use crate::control::{Command, Grounds, ListingView};
use crate::model::{Loss, RunnerId, World};
use crate::scenario::Route;
use crate::scenario::spec::{Cause, HealthAction};

pub(super) fn command(world: &mut World<'_>, command: Command) {
    match command {
        Command::Resize { pool, target, removal } => world.resize(pool, target, removal),
        Command::Drain(node) => world.drain(node),
        Command::Heal(node, HealthAction::Replace) => world.replace(node),
        Command::Heal(node, HealthAction::Reboot) => world.reboot(node),
        Command::Heal(node, HealthAction::Exclude) => world.exclude(node),
        Command::Launch { pool, offering, tenant } => world.launch(pool, offering, tenant),
        Command::Cordon { node, is_closed } => world.cordon(node, is_closed),
        Command::Evict(node) => world.evict(node),
        Command::WantRunners { fleet, count } => world.want_runners(fleet, count),
        Command::StartPod { runner, new_name } => world.start_pod(runner, new_name),
        Command::DeletePod(runner, grounds) => {
            world.delete_pod(
                runner,
                Loss { route: Some(route(world, runner, grounds)), ..Cause::ScaleDown.into() },
            );
        }
        Command::Unregister(runner) => world.unregister(runner),
        Command::Dismiss(runner) => world.dismiss(runner),
        Command::StandBy { .. } => {}
    }
}

/// The name for the loss, should this deletion cause one:
/// it depends on what was seen and what was true.
fn route(world: &World<'_>, runner: RunnerId, grounds: Grounds) -> Route {
    let has_job = world.runners().pod(runner).is_some_and(|pod| pod.job().is_some());
    match grounds {
        Grounds::HighestOrdinal => Route::Ordinal,
        Grounds::Listed(ListingView::Offline { busy: true }) => Route::OfflineButBusy,
        Grounds::Listed(ListingView::Online { .. }) if has_job => Route::AssignedNotYetBusy,
        Grounds::Listed(_) => Route::RestartRace,
    }
}
