//! What a provisioner launched, and why.

use std::collections::BTreeMap;

use super::finding::{Finding, Part, sighting};
use super::reading::Reading;
use crate::report::words::counted;
use crate::scenario::spec::Autoscaler;
use crate::sim::record::{Decision, NodeName, NodeState};

/// The nodes of one offering.
#[derive(Default)]
struct Launches<'a> {
    nodes: usize,
    billed_seconds: f64,
    first: Option<(&'a Decision, NodeName)>,
}

pub(super) fn findings(reading: &Reading) -> Vec<Finding> {
    reading
        .scenario
        .autoscalers
        .iter()
        .filter_map(|autoscaler| of_provisioner(reading, autoscaler))
        .collect()
}

fn of_provisioner(reading: &Reading, autoscaler: &Autoscaler) -> Option<Finding> {
    let (provisioner, _) = autoscaler.rule.provisioner()?;
    let has_choice = |pool: usize| {
        provisioner.pools.contains(&pool) && reading.scenario.pools[pool].offerings.len() > 1
    };
    let mut by_offering: BTreeMap<(usize, usize), Launches> = BTreeMap::new();
    for (node, life) in reading.nodes.iter().filter(|(node, _)| has_choice(node.pool)) {
        for stay in &life.stays {
            let launches = by_offering.entry((node.pool, stay.entry.offering)).or_default();
            if stay.entry.state.is_billed() {
                launches.billed_seconds += stay.length().secs();
            } else if let (NodeState::Waiting, Some(decision)) =
                (stay.entry.state, stay.entry.decision)
            {
                let decision = &reading.record.decisions[decision];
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
    let billed = by_offering.iter().map(|(_, launches)| launches.billed_seconds).sum();
    let part = |((pool, offering), launches): &((usize, usize), Launches)| {
        let offering = &reading.scenario.pools[*pool].offerings[*offering];
        let words = format!("of the billed time: {offering}, {}", counted(launches.nodes, "node"));
        Part::new(&words, launches.billed_seconds, billed)
    };
    let offerings = counted(by_offering.len(), "offering");
    let headline = format!(
        "`autoscalers.{}` launched {} of {offerings}",
        autoscaler.name,
        counted(nodes, "node")
    );
    Some(Finding {
        seen: Some(sighting(decision)),
        done: Some(decision.did.clone()),
        parts: by_offering.iter().filter_map(part).collect(),
        closer: Some(format!("--node {}", reading.node_name(node))),
        harm: Finding::BACKGROUND,
        ..Finding::new("launches", nodes, headline)
    })
}
