use std::collections::HashMap;

use super::*;
use crate::units::Share;

/// A service that answers with a case's figures. With no repository to ask, it has no runs to list.
struct Canned {
    busy: u32,
    runs: Option<Vec<WorkflowRun>>,
}

impl MetricProbe for Canned {
    fn busy_runners(&mut self) -> Option<u32> {
        Some(self.busy)
    }

    fn runs(&mut self) -> Option<Vec<WorkflowRun>> {
        self.runs.clone()
    }

    fn list_jobs(&mut self, _pages: u64) -> bool {
        true
    }
}

fn settings(version: ArcVersion, metric: RunnerMetric) -> ArcSettings {
    ArcSettings {
        version,
        stateful_set: false,
        metric,
        cache: Span::ZERO,
        scale_down_delay: Span::from_secs(600),
        scale_up_threshold: Share(0.8),
        scale_up: ScaleStep::Factor(1.3),
        scale_down_threshold: Share(0.3),
        scale_down: ScaleStep::Factor(0.7),
        reservation: None,
        event_loss: Share(0.0),
    }
}

fn run(jobs: u32, unfinished: u32) -> WorkflowRun {
    WorkflowRun { jobs, unfinished, unfinished_on_first_page: unfinished }
}

#[test]
fn version_0_20_misses_the_jobs_beyond_its_first_page() {
    let runs = Some(vec![WorkflowRun { jobs: 64, unfinished: 40, unfinished_on_first_page: 6 }]);
    let suggested = |version| {
        suggest(
            &settings(version, RunnerMetric::Queue),
            1,
            &mut Canned { busy: 0, runs: runs.clone() },
        )
    };
    assert_eq!(
        [ArcVersion::V20, ArcVersion::V21].map(|version| suggested(version).unwrap().replicas),
        [6, 40]
    );
}

#[test]
fn steady_load_does_not_renew_the_delay() {
    let at = |minutes| Instant::at(Span::MINUTE * minutes);
    let delay = Span::MINUTE * 10;
    let status = ReplicaStatus::default().next(at(0), 30, 0, (1, 50), delay).next(
        at(9),
        30,
        0,
        (1, 50),
        delay,
    );
    assert_eq!(status.next(at(9), 2, 0, (1, 50), delay).desired, Some(30));
    assert_eq!(status.next(at(10), 2, 0, (1, 50), delay).desired, Some(2));
}

#[test]
#[ignore = "needs the shared data"]
fn gives_what_the_controller_gives_in_its_own_test_cases() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/oracles/hra-cases.csv");
    let cases: Vec<HashMap<String, String>> =
        csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect();
    assert_eq!(cases.len(), 40);
    for case in cases {
        let number = |column: &str| case[column].parse::<u32>().ok();
        let metric = match &*case["metric"] {
            "default" | "queue" => RunnerMetric::Queue,
            "busy" => RunnerMetric::Busy,
            "busy+queue" => RunnerMetric::BusyThenQueue,
            _ => RunnerMetric::Webhook,
        };
        let listed = case["runs"].split(';').filter(|text| !matches!(*text, "" | "completed"));
        let mut runs: Vec<WorkflowRun> = listed
            .map(|text| {
                text.split_once(':').map_or(Vec::new(), |(_, jobs)| jobs.split('+').collect())
            })
            .map(|jobs| {
                run(
                    jobs.len() as u32,
                    jobs.iter().filter(|job| **job != "completed").count() as u32,
                )
            })
            .collect();
        if case["runs"].is_empty() {
            runs = vec![
                run(1, 1);
                (number("queued").unwrap_or(0) + number("in_progress").unwrap_or(0))
                    as usize
            ];
        }
        let has_repository = case["scope"] == "repo" || number("repository_names") > Some(0);
        let mut service =
            Canned { busy: number("busy").unwrap_or(0), runs: has_repository.then_some(runs) };
        let settings = settings(ArcVersion::V20, metric);
        let now = Instant::at(Span::DAY);
        let scaled_out =
            number("secs_since_scale_out").map(|seconds| now - Span::from_secs(seconds.into()));
        let status = ReplicaStatus { desired: number("status_desired"), scaled_out };
        let reserved = number("reserved").unwrap();
        let bounds = (number("min").unwrap(), number("max").unwrap());
        let desired = suggest(&settings, number("spec_replicas").unwrap_or(1), &mut service)
            .and_then(|suggestion| {
                status
                    .next(now, suggestion.replicas, reserved, bounds, settings.scale_down_delay)
                    .desired
            });
        assert_eq!(desired, number("want"), "{}", case["case"]);
    }
}
