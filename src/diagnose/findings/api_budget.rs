//! API budgets that ran out.

use crate::diagnose::MetricValues;
use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::share;
use crate::scenario::spec::Api;
use crate::sim::record::Decision;

pub(crate) struct SpentBudget {
    pub(crate) api: Api,
    pub(crate) users: Vec<ApiUser>,
    pub(crate) share_refused: f64,
    pub(crate) first_refusal: Option<Decision>,
}

pub(crate) struct ApiUser {
    pub(crate) table: String,
    pub(crate) calls: u64,
    /// None for a monitor.
    pub(crate) most_runners: Option<u64>,
}

pub(super) fn find(run: &IndexedRun, values: &MetricValues) -> Vec<Finding> {
    (0..run.scenario.apis.len()).filter_map(|api| of_api(run, values, api)).collect()
}

fn of_api(run: &IndexedRun, values: &MetricValues, index: usize) -> Option<Finding> {
    let scenario = run.scenario;
    let api = &scenario.apis[index];
    let refused = values.get(&format!("apis.{}.api_refused", api.name));
    if refused <= 0.0 {
        return None;
    }
    let granted = values.get(&format!("apis.{}.api_calls", api.name));
    let user = |table: String, most_runners| {
        let calls = values.get(&format!("{table}.api_calls")) as u64;
        ApiUser { table, calls, most_runners }
    };
    let fleets = scenario.runners.iter().filter(|fleet| fleet.api == Some(index)).map(|fleet| {
        let peak = values.get(&format!("runners.{}.peak", fleet.name));
        user(format!("runners.{}", fleet.name), Some(peak as u64))
    });
    let monitors = scenario.monitors.iter().filter(|monitor| monitor.api == Some(index));
    let monitors = monitors.map(|monitor| user(format!("monitors.{}", monitor.name), None));
    let users: Vec<ApiUser> = fleets.chain(monitors).collect();
    // A fleet or a monitor stands by for no other reason.
    let first_refusal =
        run.stand_bys().find(|decision| users.iter().any(|user| user.table == decision.controller));
    let share_refused = share(refused, granted + refused);
    let evidence = SpentBudget {
        api: api.clone(),
        users,
        share_refused,
        first_refusal: first_refusal.cloned(),
    };
    Some(Finding {
        // A refusal delays work but destroys none.
        harm: share_refused / 10.0,
        ..Finding::new(FindingKind::ApiBudget, refused as usize, Evidence::SpentBudget(evidence))
    })
}
