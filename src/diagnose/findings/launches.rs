//! What a provisioner launched, and why.

use std::collections::BTreeMap;

use crate::diagnose::finding::{Evidence, Finding, FindingKind};
use crate::diagnose::run::IndexedRun;
use crate::diagnose::sums::TimeSplit;
use crate::scenario::spec::Autoscaler;
use crate::sim::record::{Decision, NodeName, NodeState};

pub(crate) struct LaunchMix {
    pub(crate) autoscaler: String,
    pub(crate) offerings: usize,
    pub(crate) billed: TimeSplit<Launched>,
    /// The first launch of the offering that was billed longest.
    pub(crate) first: Decision,
}

#[derive(PartialEq)]
pub(crate) struct Launched {
    pub(crate) pool: String,
    pub(crate) offering: String,
    pub(crate) nodes: usize,
}

/// The nodes of one offering.
#[derive(Default)]
struct Launches<'a> {
    nodes: usize,
    billed_seconds: f64,
    first: Option<(&'a Decision, NodeName)>,
}

pub(super) fn find(run: &IndexedRun) -> Vec<Finding> {
    run.scenario
        .autoscalers
        .iter()
        .filter_map(|autoscaler| of_provisioner(run, autoscaler))
        .collect()
}

fn of_provisioner(run: &IndexedRun, autoscaler: &Autoscaler) -> Option<Finding> {
    let (provisioner, _) = autoscaler.rule.provisioner()?;
    let has_choice = |pool: usize| {
        provisioner.pools.contains(&pool) && run.scenario.pools[pool].offerings.len() > 1
    };
    let mut by_offering: BTreeMap<(usize, usize), Launches> = BTreeMap::new();
    for (node, life) in run.nodes.iter().filter(|(node, _)| has_choice(node.pool)) {
        for stay in &life.stays {
            let launches = by_offering.entry((node.pool, stay.entry.offering)).or_default();
            if stay.entry.state.is_billed() {
                launches.billed_seconds += stay.length().secs();
            } else if let (NodeState::Waiting, Some(decision)) =
                (stay.entry.state, stay.entry.decision)
            {
                let decision = &run.record.decisions[decision];
                launches.nodes += 1;
                launches.first = launches
                    .first
                    .filter(|(first, _)| first.at <= decision.at)
                    .or(Some((decision, *node)));
            }
        }
    }
    let mut by_offering: Vec<_> = by_offering.into_iter().collect();
    by_offering.sort_by(|a, b| b.1.billed_seconds.total_cmp(&a.1.billed_seconds));
    let (decision, node) = by_offering.first()?.1.first?;
    let nodes = by_offering.iter().map(|(_, launches)| launches.nodes).sum();
    let mut billed =
        TimeSplit::of(by_offering.iter().map(|(_, launches)| launches.billed_seconds).sum());
    for ((pool, offering), launches) in &by_offering {
        let pool = &run.scenario.pools[*pool];
        let offering = pool.offerings[*offering].to_string();
        billed.add(
            Launched { pool: pool.name.clone(), offering, nodes: launches.nodes },
            launches.billed_seconds,
        );
    }
    let evidence = LaunchMix {
        autoscaler: autoscaler.name.clone(),
        offerings: by_offering.len(),
        billed,
        first: decision.clone(),
    };
    Some(Finding {
        node: Some(run.node_name(node)),
        harm: Finding::BACKGROUND,
        ..Finding::new(FindingKind::Launches, nodes, Evidence::LaunchMix(evidence))
    })
}
