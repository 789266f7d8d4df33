use super::*;
use crate::scenario::spec::{Cause, Destination, RunnerController};
use crate::units::{Dist, Span};

fn everything() -> Source {
    Source::from_text("s.toml", include_str!("../../../tests/it/scenarios/everything.toml"))
        .unwrap()
}

#[test]
fn stages_inherit_override_and_undo_the_keys_of_their_workload() {
    let scenario = everything().resolve().unwrap();
    let [split, align, test] = &scenario.workloads[0].stages[..] else {
        panic!("not three stages")
    };
    assert_eq!((split.failure.retries, align.failure.retries), (Some(0), Some(2)));
    assert!(
        split.checkpoint.is_some()
            && align.checkpoint.is_none()
            && align.failure.fallback.is_some()
    );
    assert_eq!(
        (&align.tasks, &test.tasks),
        (&Dist::Uniform { min: 2.0, max: 6.0 }, &Dist::Fixed(1))
    );
    assert_eq!(
        (&align.destination, &test.destination),
        (&Destination::Pools(vec![0, 2]), &Destination::Runners(0))
    );
    assert_eq!(align.failure.free, [Cause::Preempted, Cause::ScaleDown, Cause::HealthCheck]);
}

#[test]
fn a_setting_wins_over_a_variant_that_is_added_later() {
    let source = everything().with_setting("--set", "runners.ci.interval", "7m").unwrap();
    assert_eq!(
        source.with_variant("waves").unwrap().resolve().unwrap().runners[0].interval,
        Span::MINUTE * 7
    );
}

#[test]
fn a_data_file_is_read_once_for_all_points() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("boots.txt");
    std::fs::write(&path, "2m\n1m\n").unwrap();
    let source = everything()
        .with_setting("--set", "pools.spot.boot", &format!("samples({})", path.display()))
        .unwrap();
    assert_eq!(source.data_files().unwrap(), [path.as_path()]);
    std::fs::remove_file(&path).unwrap();
    let scenario = source.with_variant("calm").unwrap().resolve().unwrap();
    assert_eq!(scenario.pools[0].boot, Dist::Samples([Span::MINUTE, Span::MINUTE * 2].into()));
}

#[test]
fn a_scenario_saved_for_a_grid_lets_defaults_follow_the_varied_key() {
    let cell = |source: &Source, interval| {
        source.with_setting("--vary", "runners.ci.interval", interval).unwrap()
    };
    let cells = ["1m", "2m"].map(|interval| cell(&everything(), interval));
    let saved = everything().to_toml_for_grid(&[], &cells, &|_| String::new()).unwrap();
    assert!(saved.contains("replications = 100"));
    let again = cell(&Source::from_text("s.toml", &saved).unwrap(), "2m").resolve().unwrap();
    assert!(
        matches!(again.runners[0].controller, RunnerController::Arc(arc) if arc.cache == Span::from_secs(110))
    );
}

fn paths_of(node: &Tree, path: &str) -> Vec<String> {
    let below = |(key, node): (&Arc<str>, &Tree)| {
        let path = tree::dotted(path, key);
        [paths_of(node, &path), vec![path]].concat()
    };
    node.entries().flat_map(below).collect()
}

#[test]
fn any_value_of_any_key_is_refused_with_a_remedy_or_survives_saving() {
    let values = "default;;0;1;-1;0.5;1e308;nan;4294967296;true;0s;1us;36500d;0%;100%;99.9999999%/1us;1e15/1us;1PiB;\
        exponential(1us);weibull(1s, 0.01);lognormal(1, 1e9);uniform(1, 1e30);[];[[]];{};{otherwise=1};spot;é;scale-set";
    let source = everything();
    let mut accepted = 0;
    // Warnings may differ: a `nodes` of 0 that is written out is taken to be meant.
    let meaning = |scenario| format!("{:?}", Scenario { warnings: Vec::new(), ..scenario });
    for key in paths_of(&source.filled().unwrap(), "") {
        for value in values.split(';') {
            match source
                .with_setting("--set", &key, value)
                .and_then(|point| Ok((point.resolve()?, point)))
            {
                Err(error) => {
                    assert!(error.to_string().contains("\nhelp: "), "{key}={value}: {error}")
                }
                Ok((scenario, point)) => {
                    let saved = Source::from_text(
                        "saved.toml",
                        &point.to_toml(&|_| String::new()).unwrap(),
                    )
                    .unwrap();
                    assert!(
                        meaning(saved.resolve().unwrap()) == meaning(scenario),
                        "{key}={value}"
                    );
                    accepted += 1;
                }
            }
        }
    }
    assert!(accepted > 500);
}
