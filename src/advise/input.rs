//! What the user gave, as a scenario:
//! one that they wrote, or one drafted from their files and calibrated.

use std::path::{Path, PathBuf};

use super::document::Document;
use super::history::rows;
use super::{Question, batch};
use crate::draft::{self, Draft, DraftedHistory};
use crate::error::{Error, Place, Result};
use crate::formats::Files;
use crate::formats::files::is_stream;
use crate::formats::history::{self, Executor, Format};
use crate::inputs::Home;
use crate::limits;
use crate::note::{Code, Note};
use crate::scenario::{Scenario, Source, examples};
use crate::study::Runner;
use crate::study::calibrate::{self, calibrate};
use crate::units::counted;

/// A shorter history says too little of a pool's work.
const FEWEST_TASKS: usize = 10;

const WHAT_TO_EXPORT: &str = "for a pipeline, the trace of a whole run: `nextflow run -with-trace`, with `trace.fields = \
    'task_id,native_id,hostname,process,tag,name,status,exit,cpus,memory,submit,start,complete,realtime,%cpu,peak_rss'`;\n\
    for CI, a week of jobs from GitHub's or GitLab's API; for Slurm, a week of `sacct --parsable2`";

pub(crate) struct Input {
    pub(crate) source: Source,
    /// None for a scenario of the user's.
    pub(super) drafted: Option<Drafted>,
    /// None if no workload replays one.
    pub(super) history: Option<DraftedHistory>,
    /// That of `--catalog`, or else the files among the others that are catalogs.
    pub(super) catalog: Vec<String>,
    /// By key, for the values that calibration set.
    pub(super) comments: Vec<(String, String)>,
    pub(super) notes: Vec<Note>,
}

pub(super) struct Drafted {
    /// The pool is a compute environment that no file describes.
    pub(super) is_environment_assumed: bool,
    /// A file of settings describes the pool.
    pub(super) describes_pool: bool,
    pub(super) is_on_azure_batch: bool,
    /// By plain pool, the instance type that its settings name.
    pub(super) instance_types: Vec<(String, String)>,
}

impl Input {
    /// `columns` are those of a history with no header.
    pub(crate) fn open(
        files: &Files,
        paths: &[PathBuf],
        columns: Option<&[String]>,
        question: &Question,
        runner: &mut Runner,
    ) -> Result<Self> {
        let is_scenario = |file: &&PathBuf| {
            let is_example = file.to_str().and_then(examples::find).is_some() && !file.is_file();
            is_example
                || file.extension().is_some_and(|extension| extension == "toml")
                || is_piped_scenario(files, file)
        };
        match paths.iter().find(is_scenario) {
            None => Self::draft(files, paths, columns, question, runner),
            Some(scenario) if paths.len() == 1 && columns.is_none() => {
                let source = Source::open(files, &scenario.to_string_lossy())?;
                let history = kind_of_history(&source);
                let catalog = question.catalog.clone();
                Ok(Self {
                    source,
                    drafted: None,
                    history,
                    catalog,
                    comments: Vec::new(),
                    notes: Vec::new(),
                })
            }
            Some(scenario) => Err(Error::new(
                "a scenario names its own files and columns, so it must be given alone",
            )
            .at(Place::whole(scenario.display()))
            .help(
                "give either the scenario, or the histories and settings that it was drafted from",
            )),
        }
    }

    pub(crate) fn is_nextflow(&self) -> bool {
        self.history.as_ref().is_some_and(|history| history.formats.contains(&Format::Nextflow))
    }

    fn draft(
        files: &Files,
        paths: &[PathBuf],
        columns: Option<&[String]>,
        question: &Question,
        runner: &mut Runner,
    ) -> Result<Self> {
        let draft = draft::from_files(files, paths, columns, Home::Memory)?;
        let Draft { scenario, mut warnings, history, describes_pool, catalogs, .. } = draft;
        let catalog = if question.catalog.is_empty() { catalogs } else { question.catalog.clone() };
        warnings.retain(|warning| {
            !(warning.code == Code::CatalogUnused && question.catalog.is_empty())
        });
        let Some(history) = history else {
            return Err(too_poor(
                "none of the files is a job history, so there is no work to advise on",
            ));
        };
        let source = Source::from_text_in(files, "the drafted scenario", &scenario)?;
        let source = source.with_setting(
            "advise",
            "name",
            &toml::Value::from(title(&paths[0])).to_string(),
        )?;
        require_enough(&source.resolve()?, &history, describes_pool)?;

        let is_on_batch = history.executor == Some(Executor::AwsBatch) && !describes_pool;
        let environment = if is_on_batch {
            batch::environment(&source, &catalog, question.region.as_deref())?
        } else {
            None
        };
        let drafted = Some(Drafted {
            is_environment_assumed: environment.is_some(),
            describes_pool,
            is_on_azure_batch: draft.is_on_azure_batch,
            instance_types: draft.instance_types,
        });
        let (source, comments) = environment.unwrap_or((source, Vec::new()));
        let mut input =
            Self { source, drafted, history: Some(history), catalog, comments, notes: warnings };
        match calibrate(&input.source, &calibrate::Request::default(), runner) {
            Ok(calibration) => {
                input.comments.extend(calibration.comments());
                input.source = calibration.source;
            }
            Err(error) => input.notes.push(Note::new(
                Code::NotCalibrated,
                format!("today's set-up is not calibrated: {}", error.cause()),
            )),
        }
        Ok(input)
    }
}

/// A pipe has no name to tell it by.
fn is_piped_scenario(files: &Files, path: &Path) -> bool {
    let has_pools =
        |text: String| text.parse::<toml::Table>().is_ok_and(|it| it.contains_key("pools"));
    is_stream(path)
        && files.check_readable(path).is_ok()
        && files.text(path, limits::SCENARIO_BYTES).is_ok_and(has_pools)
}

/// That of the scenario's first trace. If it cannot be read, checking the scenario will say why.
fn kind_of_history(source: &Source) -> Option<DraftedHistory> {
    let document = Document::of(source);
    let workload = document
        .paths("workloads")
        .into_iter()
        .find(|table| document.has(&format!("{table}.trace")))?;
    let columns =
        Some(document.list(&format!("{workload}.columns"))).filter(|columns| !columns.is_empty());
    let import = history::read(
        source.files(),
        &document.list(&format!("{workload}.trace")),
        columns.as_deref(),
    )
    .ok()?;
    Some(DraftedHistory::of(&import))
}

/// A file's name up to its first dot.
fn title(file: &Path) -> String {
    let name = file.file_name().filter(|_| !is_stream(file)).unwrap_or_default().to_string_lossy();
    name.split('.').find(|part| !part.is_empty()).unwrap_or("history").to_owned()
}

fn require_enough(
    scenario: &Scenario,
    history: &DraftedHistory,
    describes_pool: bool,
) -> Result<()> {
    let tasks = rows(scenario).count();
    if tasks < FEWEST_TASKS {
        let tasks = counted(tasks, "task");
        return Err(too_poor(&format!(
            "the history has only {tasks}, and advice needs at least {FEWEST_TASKS}"
        )));
    }
    if rows(scenario).all(|row| row.run.is_zero()) {
        return Err(too_poor("no task of the history took any time"));
    }
    if 2 * history.gpu_rows > tasks {
        let cause = format!(
            "{} of the {tasks} tasks held GPUs, which are not modelled, so no other nodes can be advised",
            history.gpu_rows
        );
        return Err(Error::new(cause).help(
            "export the tasks that use only CPUs; or draft the pool with `poolsim init`, put in its price, and advise on that scenario",
        ));
    }
    let shows_pool = rows(scenario).any(|row| row.start.is_some() || row.node.is_some());
    if !shows_pool && !describes_pool {
        return Err(too_poor(
            "the history does not say when or where its tasks started, so today's pool is unknown, and so is any saving",
        ));
    }
    Ok(())
}

fn too_poor(cause: &str) -> Error {
    Error::new(cause).help(format!("export {WHAT_TO_EXPORT}"))
}
