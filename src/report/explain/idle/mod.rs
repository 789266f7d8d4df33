//! Where the idle time went:
//! nodes that were up with little or nothing to do, and runners that had no job.

mod nodes;
mod runners;

pub(super) use nodes::{empty_time, why_it_stayed};

use super::Figures;
use super::finding::{Finding, share};
use super::reading::Reading;
use super::waiting::Description;

/// Less idle time than this share of the whole is not worth a finding.
const NOTABLE_IDLE: f64 = 0.25;
/// A cause with less of the idle time than this gets no remedy.
const NOTABLE_SHARE: f64 = 0.1;

pub(super) fn findings(reading: &Reading, figures: &Figures) -> Vec<Finding> {
    let fleets =
        (0..reading.scenario.runners.len()).filter_map(|fleet| runners::finding(reading, fleet));
    fleets.chain(nodes::finding(reading, figures)).collect()
}

/// Gives each cause its share, and the larger ones their remedies.
fn add_causes(finding: &mut Finding, mut causes: Vec<(f64, Description)>) {
    let total = causes.iter().map(|(seconds, _)| seconds).sum();
    causes.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (seconds, description) in causes {
        finding.add_part(&description.clause, seconds, total);
        if share(seconds, total) >= NOTABLE_SHARE {
            finding.candidates.remedies.extend(description.remedies);
        }
    }
}
