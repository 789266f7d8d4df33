//! From a team's own files to the cheapest set-up that meets its target. It returns data.
//!
//! The `Baseline` is today's set-up, drafted, calibrated and priced.
//! A `SetUp` is the baseline with some `Change`s.
//! `search` races set-ups, `steps` confirms the winner and orders its changes, and `risks` tries to
//! break it.

mod baseline;
mod batch;
mod change;
mod document;
mod history;
mod input;
mod layout;
mod market;
mod options;
mod pricing;
mod risks;
mod search;
mod setup;
mod special;
mod steps;
mod target;
mod trials;
mod words;

use self::baseline::Baseline;
use self::history::is_pipeline;
pub(crate) use self::input::Input;
use self::search::Search;
use self::setup::SetUp;
use self::steps::{Path, change_of_price, looks_fine};
use self::trials::{Effort, OBJECTIVE, Trials};
use crate::error::{Error, Result, quoted, shortened};
use crate::limits;
use crate::note::{AssumedKey, Code, Note};
use crate::scenario::spec::Pool;
use crate::scenario::{Condition, Source};
use crate::sim::Simulator;
use crate::study::backtest::Backtest;
use crate::study::{
    self, Design, Interval, Memory, Point, Progress, Runner, Selection, Study, Verdict,
};
use crate::units::Span;

/// What the points of a result folder start from.
pub(crate) const BASELINE_FILE: &str = "baseline.toml";
/// How many winners may fail on fresh replications before the search gives up on finding another.
const MOST_SEARCHES: usize = 3;

#[derive(Clone)]
pub(crate) struct Question {
    /// Names or files, joined by type.
    pub(crate) catalog: Vec<String>,
    pub(crate) region: Option<String>,
    /// Conditions to meet besides the scenario's own.
    pub(crate) required: Vec<String>,
    /// Variants under which they must hold too.
    pub(crate) stresses: Vec<String>,
    /// For the figures that are reported.
    pub(crate) replications: Option<u32>,
    /// The command that asks it, quoted for a shell.
    pub(crate) command: String,
}

pub(crate) struct Advice {
    /// Its points are today's set-up, and that after each step.
    /// The last is the best, or else the nearest miss.
    pub(crate) study: Study,
    pub(crate) design: Design,
    pub(crate) steps: Vec<Step>,
    pub(crate) risks: Vec<Risk>,
    pub(crate) passed_over: Vec<Alternative>,
    /// None without a history.
    pub(crate) backtest: Option<Backtest>,
    /// No condition was given, so the target is to be about as fast as today.
    pub(crate) has_usual_target: bool,
    /// The metrics that say how fast a set-up is.
    pub(crate) speed: Vec<String>,
    /// The work is one run of a pipeline, and not a stream of jobs.
    pub(crate) is_one_run: bool,
    pub(crate) is_price_assumed: bool,
    /// Today's pool is drafted from files of settings, which the history may not have run on.
    pub(crate) is_pool_from_settings: bool,
    /// The last set-up pays a catalog's prices, and today's its own.
    pub(crate) changes_price: bool,
    /// Every pool of the last set-up buys spot nodes.
    pub(crate) is_all_on_spot: bool,
    /// Work that the advised nodes may be unable to run, as it needs a GPU or another system.
    pub(crate) special_work: Vec<String>,
    /// What to write before an amount of money, if its currency is known.
    pub(crate) currency: &'static str,
    /// Each with the target, and with enough replications to check it.
    pub(crate) baseline: Source,
    pub(crate) last: Source,
    /// By key, for the values that calibration and pricing set.
    comments: Vec<(String, String)>,
    /// Of the search, the confirmation and the risks.
    pub(crate) replications: u64,
}

pub(crate) struct Step {
    /// Each an order with no full stop.
    pub(crate) changes: Vec<String>,
    pub(crate) in_short: Vec<&'static str>,
    /// On top of the steps before it.
    pub(crate) set: Vec<(String, String)>,
    pub(crate) saving: Option<Interval>,
    /// On the target, for a team that stops after this step.
    pub(crate) verdict: Verdict,
    pub(crate) caveats: Vec<Note>,
}

/// The advised set-up under a worse assumption.
pub(crate) struct Risk {
    pub(crate) assumption: String,
    /// On top of the advised set-up.
    pub(crate) set: Vec<(String, String)>,
    pub(crate) verdict: Verdict,
    pub(crate) cost: Option<Interval>,
    /// The worst level tried at which the target looks met, and the mildest at which it does not.
    pub(crate) survives: Option<String>,
    pub(crate) breaks: Option<String>,
    pub(crate) point: Point,
}

/// A change that was tried and not taken, by its rough figures in the search.
#[derive(Clone)]
pub(crate) struct Alternative {
    pub(crate) change: String,
    /// As a share of the cost without it.
    pub(crate) extra_cost: f64,
    pub(crate) verdict: Verdict,
    /// The attempts that it loses to eviction.
    pub(crate) evicted: f64,
}

/// `source` is the input's, with the user's overrides.
/// `memory` is left with every replication of the advice's design.
pub(crate) fn advise(
    input: &Input,
    source: &Source,
    question: &Question,
    memory: &Memory,
    progress: Option<&dyn Progress>,
) -> Result<Advice> {
    let mut today = baseline(input, source, question, progress)?;
    let (point, effort) = measure(&today, question, memory, progress)?;
    today.learn(&point);
    let speed = target::speed_metrics(&today.document, &today.scenario, &point);
    let has_usual_target = set_target(&mut today, question, &speed, &point)?;
    let effort = effort.enough_for(&today.scenario.require, &point);
    let trials = Trials::new(&today, effort, question, memory, progress);

    let unchanged = Path::straight_to(&trials, &SetUp::new(&today, []))?;
    let mut search = Search::run(&trials)?;
    let path = confirm(&trials, &mut search, unchanged, has_usual_target)?;
    let steps = path.steps(&trials);
    let best = path.study.plan.as_ref().and_then(|plan| plan.best.as_ref());
    let risks = best.map(|best| risks::assess(&trials, path.end(), best)).transpose()?;

    // Run on other seeds, the files must show again what the confirmation did.
    let shown_by = path.study.points.last().map_or(0, |last| last.replications);
    let replications = (8 * shown_by).clamp(100, limits::REPLICATIONS);
    let source_of = |document| trials.select(document, replications).source().cloned();
    let mut advice = Advice {
        baseline: source_of(&today.document)?,
        last: source_of(path.end())?,
        backtest: backtest(input, source, &today, question, &point)?,
        comments: today.comments.clone(),
        risks: risks.unwrap_or_default(),
        passed_over: search.passed_over(),
        is_one_run: today.scenario.workloads.iter().all(is_pipeline)
            && today.scenario.horizon.is_none(),
        is_price_assumed: today.is_price_assumed,
        is_pool_from_settings: input.drafted.as_ref().is_some_and(|it| it.describes_pool),
        changes_price: change_of_price(&today, &today.document, path.end()).is_some(),
        is_all_on_spot: path.end().spot_pools() == path.end().names("pools"),
        special_work: special::work(input, &today, path.end()),
        currency: if today.is_in_dollars() { "$" } else { "" },
        replications: trials.spent(),
        study: path.study,
        design: path.design,
        has_usual_target,
        steps,
        speed,
    };
    advice.annotate(&today)?;
    advice.study.warnings.extend(trials.unfit_stresses().iter().map(|name| {
        let details = format!(
            "the variant {} does not fit some set-ups, so those were not tried",
            quoted(name)
        );
        Note::new(Code::StressUnfit, details).about(format!("variants.{name}"))
    }));
    Ok(advice)
}

impl Advice {
    /// Hands the replications behind its figures to `runner`'s journal.
    pub(crate) fn record(&self, runner: &mut Runner) -> Result<()> {
        study::follow(&self.design, OBJECTIVE, runner).map(drop)
    }

    /// The text of `baseline.toml`. `relocate` says how to write the path of each data file.
    pub(crate) fn baseline_text(&self, relocate: &dyn Fn(&std::path::Path) -> String) -> String {
        written(&self.baseline, &self.comments, relocate)
    }

    /// The same for the set-up after the last step.
    pub(crate) fn last_text(&self, relocate: &dyn Fn(&std::path::Path) -> String) -> String {
        let of_step = |(index, step): (usize, &Step)| {
            step.set
                .iter()
                .map(|(key, _)| (key.clone(), format!("advised, step {}", index + 1)))
                .collect::<Vec<_>>()
        };
        let comments =
            self.steps.iter().enumerate().rev().flat_map(of_step).chain(self.comments.clone());
        written(&self.last, &comments.collect::<Vec<_>>(), relocate)
    }

    pub(crate) fn today(&self) -> &Point {
        &self.study.points[0]
    }

    /// The set-up after the last step.
    pub(crate) fn end(&self) -> &Point {
        &self.study.points[self.study.points.len() - 1]
    }

    pub(crate) fn holds(&self) -> bool {
        self.study.plan.as_ref().is_some_and(|plan| plan.best.is_some())
    }

    /// The seconds that a stream of jobs lasts, if that is too short to show a day's rise and fall.
    pub(crate) fn short_history(&self) -> Option<f64> {
        self.backtest.as_ref().filter(|_| !self.is_one_run)?;
        self.today().mean("makespan_s").filter(|seconds| *seconds < Span::DAY.secs())
    }

    /// Adds what the study cannot know:
    /// what was assumed on the way to it, and which figures matter.
    fn annotate(&mut self, today: &Baseline) -> Result<()> {
        for (key, comment) in
            today.comments.iter().filter(|(_, comment)| comment.starts_with("assumed"))
        {
            let value = today
                .document
                .get(key)
                .map_or(String::new(), |value| value.to_string().replace('"', ""));
            let assumed = vec![AssumedKey::new(key, Some(shortened(&value, 60)))];
            self.study.assumed.push(Note::assuming(Code::ValueAssumed, assumed, comment));
        }
        if self.is_one_run
            && today.document.names("pools").iter().any(|it| today.document.scaler_of(it).is_none())
        {
            self.study.assumed.push(Note::new(
                Code::BillingAssumed,
                "nodes that are always on are billed only while the run lasts",
            ));
        }
        let of_pools =
            self.last.resolve()?.pools.iter().flat_map(Pool::assumptions).collect::<Vec<_>>();
        let assumed = std::mem::take(&mut self.study.assumed).into_iter().chain(of_pools);
        self.study.assumed = indexmap::IndexSet::<Note>::from_iter(assumed).into_iter().collect();

        let is_new = |note: &&Note| !self.study.warnings.contains(note);
        let notes: Vec<Note> = today.notes.iter().filter(is_new).cloned().collect();
        self.study.warnings.extend(notes);
        // A pool that stays on demand keeps the assumptions about spot, for the next question.
        self.study.warnings.retain(|warning| warning.code != Code::PreemptionWithoutSpot);
        // Advice lists whole families, of which some sizes may be too small.
        if self.steps.iter().flat_map(|step| &step.set).any(|(key, _)| key.ends_with(".types")) {
            self.study.warnings.retain(|warning| warning.code != Code::TypeFilteredOut);
        }

        let required = self.end().requirements.iter().map(|judged| judged.condition.metric.clone());
        let others =
            ["slots_peak", "lost_preempted", "lost_evicted", "lost_oom"].map(str::to_owned);
        let occurs = |metric: &String| {
            [self.today(), self.end()].iter().any(|point| point.mean(metric) > Some(0.0))
        };
        let per_month = Some("cost_per_month".to_owned())
            .filter(|_| !self.is_one_run && self.short_history().is_none());
        let shown = [OBJECTIVE.to_owned()]
            .into_iter()
            .chain(per_month)
            .chain(self.speed.clone())
            .chain(required);
        let shown: indexmap::IndexSet<String> =
            shown.chain(others.into_iter().filter(occurs)).collect();
        self.study.shown = shown.into_iter().collect();
        Ok(())
    }
}

/// A scenario's own text with its changes, less the variants that no longer fit it.
fn written(
    source: &Source,
    comments: &[(String, String)],
    relocate: &dyn Fn(&std::path::Path) -> String,
) -> String {
    let mut text: toml_edit::DocumentMut =
        source.edited(comments, relocate).parse().expect("a scenario is TOML");
    let fits =
        |name: &String| source.with_variant(name).is_ok_and(|varied| varied.resolve().is_ok());
    if let Some(variants) = text.get_mut("variants").and_then(toml_edit::Item::as_table_like_mut) {
        for name in source.variants().iter().filter(|name| !fits(name)) {
            variants.remove(name);
        }
    }
    text.to_string()
}

fn baseline(
    input: &Input,
    source: &Source,
    question: &Question,
    progress: Option<&dyn Progress>,
) -> Result<Baseline> {
    let mut today = Baseline::new(input, source, question)?;
    if input.drafted.as_ref().is_some_and(|drafted| drafted.is_environment_assumed) {
        batch::take_the_cheapest(&mut today, question, progress)?;
    }
    Ok(today)
}

/// Today's figures on the replications that are reported, and the effort that its work allows.
fn measure(
    today: &Baseline,
    question: &Question,
    memory: &Memory,
    progress: Option<&dyn Progress>,
) -> Result<(Point, Effort)> {
    let run = |replications| {
        let mut runner = Runner::new(None, progress).remembering(memory);
        let selection =
            today.selection().with_settings("--set", Vec::new()).with_replications(replications);
        study::compare(vec![selection], &[], &mut runner).map(|mut study| study.points.remove(0))
    };
    let tasks = run(1)?.mean("tasks_submitted").unwrap_or(0.0);
    if tasks == 0.0 {
        return Err(Error::new("no task arrives, so there is no work to advise on")
            .help("check the workloads"));
    }
    let effort = Effort::new(tasks * (1 + question.stresses.len()) as f64, question.replications);
    let mut point = run(effort.confirmation)?;
    let sets_target = question.required.is_empty() && today.scenario.require.is_empty();
    let speed = target::speed_metrics(&today.document, &today.scenario, &point);
    while sets_target
        && target::is_vague(&speed, &point)
        && 4 * u64::from(point.replications) <= effort.search
    {
        point = run(2 * point.replications)?;
    }
    Ok((point, effort))
}

/// Writes the conditions into the baseline, and tells whether they are the usual ones.
fn set_target(
    today: &mut Baseline,
    question: &Question,
    speed: &[String],
    point: &Point,
) -> Result<bool> {
    let metrics = today.scenario.metrics();
    let parse =
        |text: &String| Condition::parse(text, &metrics).map_err(|error| error.about("--require"));
    let mut given = today.scenario.require.clone();
    given.extend(question.required.iter().map(parse).collect::<Result<Vec<_>>>()?);
    let mut conditions: indexmap::IndexSet<String> =
        given.iter().map(|condition| condition.text.clone()).collect();
    if given.is_empty() {
        if let Some(why) =
            point.why_incomplete().or(speed.is_empty().then(|| "no task ends".to_owned()))
        {
            return Err(Error::new(format!("today's set-up gives no speed to keep to, as {why}"))
                .help("state the target, as in --require \"wait_p95_s <= 5m\""));
        }
        conditions.extend(target::about_as_fast(speed, point));
    }
    conditions.extend(target::no_more_failures(&given, point));
    today.require(conditions.into_iter().collect())?;
    Ok(given.is_empty())
}

/// The way to the first winner that fresh replications bear out;
/// failing that, to today's or to the nearest miss.
fn confirm(
    trials: &Trials,
    search: &mut Search,
    today: Path,
    has_usual_target: bool,
) -> Result<Path> {
    let is_today_fine = looks_fine(&today.study.points[0]);
    // Today's set-up meets a target that was made from it, though perhaps not under a stress.
    let must_save = today.holds() || (has_usual_target && is_today_fine);
    for attempt in 1.. {
        if !search.holds {
            break;
        }
        let path = Path::straight_to(trials, &search.best)?;
        let saves = path.saving().is_some_and(|saving| saving.low.unwrap_or(saving.mean) > 0.0);
        let holds = path.holds() && !(has_usual_target && path.fails_more());
        if holds && (saves || !must_save) {
            return Path::in_steps(trials, &search.best);
        }
        search.reject(trials, attempt < MOST_SEARCHES && !holds)?;
    }
    if is_today_fine { Ok(today) } else { Path::in_steps(trials, &search.best) }
}

/// The history beside the set-up that it ran on.
/// Overrides may ask about other work, so they are left out.
fn backtest(
    input: &Input,
    source: &Source,
    today: &Baseline,
    question: &Question,
    point: &Point,
) -> Result<Option<Backtest>> {
    if history::rows(&today.scenario).next().is_none() {
        return Ok(None);
    }
    let work = |source: &Source| document::Document::of(source).get("workloads").cloned();
    if work(source) == work(&input.source) {
        return Ok(Some(Backtest::new(&Simulator::new(today.scenario.clone()), point)));
    }
    let Baseline { source, scenario, .. } = baseline(input, &input.source, question, None)?;
    let selection = Selection::new(source, &[], Vec::new()).with_replications(point.replications);
    let study = study::compare(vec![selection], &[], &mut Runner::default())?;
    Ok(Some(Backtest::new(&Simulator::new(scenario), &study.points[0])))
}
