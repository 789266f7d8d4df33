//! The compute environment that a trace from AWS Batch ran on, where no file describes it.

use super::Question;
use super::baseline::Baseline;
use super::change::{Change, MIN_MEMORY};
use super::document::Document;
use super::history::rows;
use super::market::Market;
use super::options::Choice::{self, Families, NodeSize, Size, Strategy};
use super::setup::SetUp;
use super::trials::{Effort, OBJECTIVE, Trials};
use crate::error::Result;
use crate::scenario::Source;
use crate::study::{Memory, Progress, Standing};

/// What AWS Batch launches unless it is told otherwise.
const USUAL_FAMILIES: [&str; 3] = ["m6i", "c6i", "r6i"];

/// By key.
type Comments = Vec<(String, String)>;

/// A draft gives each task a node of its own size, as that is all that the trace shows.
/// AWS Batch really packs tasks on instances, and advice must not claim that as a saving.
///
/// Gives the draft under AWS Batch's defaults, with a comment for each key, or none if it does not
/// scale from zero.
pub(super) fn environment(
    source: &Source,
    catalog: &[String],
    region: Option<&str>,
) -> Result<Option<(Source, Comments)>> {
    let drafted = Document::of(source);
    let ([pool], [scaler]) = (&drafted.names("pools")[..], &drafted.autoscalers(&["queue"])[..])
    else {
        return Ok(None);
    };
    let usual = ["aws".to_owned()];
    let market = Market::open(
        source.files(),
        if catalog.is_empty() { &usual } else { catalog },
        region,
        &[],
    )?;
    let mut document = drafted.clone();
    let mut comments = Vec::new();
    let mut assume = |document: &mut Document, key: String, value: toml::Value, why: &str| {
        document.set(&key, value);
        comments.push((key, format!("assumed: {why}")));
    };

    let is_spot = drafted.is_spot(pool);
    let has_all = USUAL_FAMILIES
        .iter()
        .all(|family| market.types_of(&[(*family).to_owned()]).next().is_some());
    let types = if has_all {
        USUAL_FAMILIES.map(|family| format!("{family}.*")).to_vec()
    } else {
        vec!["*".to_owned()]
    };
    market.convert(&mut document, pool, is_spot);
    let purchase = if is_spot { "on spot" } else { "on demand" };
    let why = format!(
        "no file describes today's compute environment, so it has AWS Batch's defaults, {purchase}"
    );
    assume(&mut document, format!("pools.{pool}.types"), types.into(), &why);
    document.set(&format!("pools.{pool}.reserved"), "ecs");
    document.remove(&format!("pools.{pool}.nodes"));
    document.remove(scaler);
    document.set("autoscalers.aws_batch.kind", "aws_batch");

    let scenario = source.resolve()?;
    let lacks_slots = rows(&scenario).all(|row| row.slots.is_none())
        && rows(&scenario).any(|row| row.slots_used.is_some());
    let lacks_memory = rows(&scenario).all(|row| row.memory.is_none())
        && rows(&scenario).any(|row| row.memory_used.is_some());
    for workload in drafted.paths("workloads") {
        for (name, _) in
            [("slots", lacks_slots), ("memory", lacks_memory)].iter().filter(|(_, lacks)| *lacks)
        {
            let why = "the trace has no requests, so each process asks for the most that it used";
            assume(&mut document, format!("{workload}.rightsize.{name}"), "max".into(), why);
        }
        // The attempts that ran out of memory really ran, and stay in the replay.
        if lacks_memory {
            document.set(&format!("{workload}.memory_enforced"), false);
            document.set(&format!("{workload}.rightsize.min_memory"), MIN_MEMORY);
        }
    }
    let changed = drafted.changed_to(source, &document)?;
    // With a task too large for every type, the draft's own nodes are priced instead.
    Ok(changed.resolve().is_ok().then_some((changed, comments)))
}

/// Gives an assumed environment the cheapest types and cap under which the work goes as it did.
///
/// Today's are unknown, so whatever a better choice of them would save is not counted.
pub(super) fn take_the_cheapest(
    today: &mut Baseline,
    question: &Question,
    progress: Option<&dyn Progress>,
) -> Result<()> {
    const ORDER: [Choice; 5] = [NodeSize, Families, Size, NodeSize, Strategy];
    /// Of the peak that it reaches with no cap, in percent.
    const CAPS: [u32; 12] = [80, 60, 45, 33, 25, 18, 13, 10, 8, 6, 4, 3];
    /// How much longer each may get.
    const TOLERANCES: [(&str, f64); 2] = [("makespan_s", 1.03), ("wait_mean_s", 1.15)];
    let memory = Memory::default();
    let effort = Effort::least();
    let question = Question { required: Vec::new(), stresses: Vec::new(), ..question.clone() };
    let measured = Trials::new(today, effort, &question, &memory, progress)
        .measure(&today.document, effort.glance)?;
    let Some(calibrated) = measured else { return Ok(()) };
    today.learn(&calibrated);
    let trials = Trials::new(today, effort, &question, &memory, progress);
    let is_as_fast = |standing: &Standing| {
        TOLERANCES.iter().all(|(metric, factor)| {
            standing
                .mean(metric)
                .zip(calibrated.mean(metric))
                .is_some_and(|(own, known)| own <= known * factor)
        })
    };
    let mut cheapest = SetUp::new(today, []);
    for choice in ORDER {
        let others = match choice {
            Size => CAPS.map(|percent| cheapest.with(today, Change::Size { percent })).into(),
            _ => choice.alternatives(today, &cheapest),
        };
        let others = others.into_iter().filter(|setup| trials.is_valid(setup));
        let setups: Vec<SetUp> = [cheapest.clone()].into_iter().chain(others).collect();
        let standings = trials.glance(&setups)?;
        let fast = setups.into_iter().zip(standings).filter(|(_, standing)| is_as_fast(standing));
        let costs = fast.filter_map(|(setup, standing)| Some((setup, standing.mean(OBJECTIVE)?)));
        cheapest = costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(cheapest, |(setup, _)| setup);
    }
    let why =
        "assumed: no file gives today's, so it is the cheapest under which the work goes as it did";
    for (key, _) in today.document.settings_towards(cheapest.document()) {
        today.comments.retain(|(known, _)| *known != key);
        today.comments.push((key, why.to_owned()));
    }
    today.become_this(cheapest.document().clone())
}
