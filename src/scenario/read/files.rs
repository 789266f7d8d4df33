//! Data files, each read once however many points use it.

use std::any::{Any, TypeId};
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::formats::history::{self, Cause, Import};
use crate::formats::{CapacityTrace, History, PriceSeries, Replay, capacity, prices, samples};
use crate::note::Note;
use crate::units::Quantity;

type Slot = Arc<OnceLock<Box<dyn Any + Send + Sync>>>;

/// What has been read or worked out, by its type and its inputs.
#[derive(Debug, Default)]
pub(crate) struct DataFiles(Mutex<FxHashMap<(TypeId, String), Slot>>);

/// A job history, and what checking a scenario needs to know of it.
pub(crate) struct Traced {
    pub(crate) history: Arc<History>,
    with_needs: OnceLock<Arc<History>>,
    with_stage_needs: OnceLock<(Arc<History>, Option<u32>)>,
    pub(crate) replay: Replay,
    pub(crate) has_times: bool,
    pub(crate) has_starts: bool,
    pub(crate) has_slots_used: bool,
    pub(crate) has_memory_used: bool,
    pub(crate) has_oom: bool,
    pub(crate) has_wide_rows: bool,
    pub(crate) notes: Vec<Note>,
}

impl DataFiles {
    /// What `make` gave the first time that it was asked about these `inputs`.
    pub(crate) fn once<T: Clone + Send + Sync + 'static>(
        &self,
        inputs: impl Debug,
        make: impl FnOnce() -> T,
    ) -> T {
        let key = (TypeId::of::<T>(), format!("{inputs:?}"));
        let slot =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let made = slot.get_or_init(|| Box::new(make()));
        made.downcast_ref::<T>().expect("the key holds the type").clone()
    }

    /// A file that may not be looked at counts, so that reading it gives the reason.
    pub(crate) fn exists(&self, path: &Path) -> bool {
        self.once(path, || path.try_exists().unwrap_or(true))
    }

    pub(crate) fn capacity(&self, path: &Path) -> Result<Arc<CapacityTrace>> {
        self.once(path, || capacity::read(path).map(Arc::new))
    }

    /// `series` is a zone, an instance type and a product.
    /// Also gives what the user should know of it.
    pub(crate) fn prices(
        &self,
        path: &Path,
        series: &[Option<String>; 3],
    ) -> Result<(Arc<PriceSeries>, Vec<Note>)> {
        self.once((path, series), || {
            let history = prices::read(path)?;
            let series = history.select(series.each_ref().map(Option::as_deref))?;
            Ok((
                Arc::new(series.prices.clone()),
                history.note().into_iter().chain(series.note()).collect(),
            ))
        })
    }

    /// In rising order.
    pub(crate) fn samples<T: Quantity + Send + Sync + 'static>(
        &self,
        path: &Path,
    ) -> Result<Arc<[T]>> {
        self.once(path, || {
            let mut values = samples::read(path)?;
            values.sort_unstable();
            Ok(values.into())
        })
    }

    pub(crate) fn history(
        &self,
        paths: &[PathBuf],
        columns: Option<&[String]>,
    ) -> Result<Arc<Traced>> {
        self.once((paths, columns), || history::read(paths, columns).map(Traced::new).map(Arc::new))
    }
}

impl Traced {
    fn new(import: Import) -> Self {
        let rows = &import.history.rows;

        Self {
            with_needs: OnceLock::new(),
            with_stage_needs: OnceLock::new(),
            replay: import.replay,
            has_times: rows.iter().any(|row| row.submit.is_some()),
            has_starts: rows.iter().any(|row| row.start.is_some()),
            has_slots_used: rows.iter().any(|row| row.slots_used.is_some()),
            has_memory_used: rows.iter().any(|row| row.memory_used.is_some()),
            has_wide_rows: rows.iter().any(|row| row.nodes.is_some_and(|nodes| nodes.get() > 1)),
            has_oom: rows.iter().any(|row| row.cause == Some(Cause::Oom)),
            notes: import.all_notes().collect(),
            history: Arc::new(import.history),
        }
    }

    /// The history with its `needs`, inferred if the files had none.
    pub(crate) fn with_needs(&self) -> Arc<History> {
        if self.replay == Replay::Dependencies {
            return self.history.clone();
        }
        let infer = || {
            let mut history = History::clone(&self.history);
            history.infer_needs();
            Arc::new(history)
        };
        self.with_needs.get_or_init(infer).clone()
    }

    /// The history with the needs that its stages and samples show, and its executor's cap.
    pub(crate) fn with_stage_needs(&self) -> (Arc<History>, Option<u32>) {
        let infer = || {
            let (history, cap) = self.history.with_stage_needs();
            (Arc::new(history), cap)
        };
        self.with_stage_needs.get_or_init(infer).clone()
    }
}
