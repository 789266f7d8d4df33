//! Runs replications on many threads, and hands them back in order.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Setup;
use crate::error::{Error, Result};
use crate::sim::{Replication, Simulator};

/// Where finished replications are kept, so that a study that was stopped can go on.
///
/// A study asks for its replications in the same order every time, so a journal is read from its start.
pub(crate) trait Journal {
    /// The next replication that was kept, if it is this one. After one miss, there are no more.
    fn recall(&mut self, setup: &Setup, number: u32) -> Option<Replication>;

    /// Adds consecutive replications, from number `first`.
    fn keep(&mut self, setup: &Setup, first: u32, replications: &[Replication]) -> Result<()>;
}

/// Some replications of one setup.
pub(super) struct Job<'a> {
    pub(super) setup: &'a Setup,
    pub(super) numbers: Range<u32>,
}

pub(crate) struct Runner<'a> {
    /// Its own threads, because the caller blocks on them and may itself be one of rayon's.
    pool: ThreadPool,
    journal: Option<&'a mut dyn Journal>,
    progress: ProgressBar,
}

impl<'a> Runner<'a> {
    /// It has as many threads as rayon does.
    pub(crate) fn new(journal: Option<&'a mut dyn Journal>, progress: ProgressBar) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
        let pool =
            pool.map_err(|error| Error::new(format!("could not start threads: {error}")).help("lower --threads"))?;
        Ok(Self { pool, journal, progress })
    }

    /// Gives `fold` each replication with the index of its job, in the order of the jobs and their numbers.
    pub(super) fn run(&mut self, mut jobs: Vec<Job>, mut fold: impl FnMut(usize, Replication)) -> Result<()> {
        self.progress.inc_length(jobs.iter().map(|job| job.numbers.len() as u64).sum());
        self.recall(&mut jobs, &mut fold);
        // Workers may be this far ahead of the slowest piece, which bounds the results that wait in memory.
        let (tickets, in_order) = mpsc::sync_channel(32 * self.pool.current_num_threads());
        let dealer = Arc::new(Mutex::new(Dealer { jobs: &jobs, job: 0, dealt: 0, simulator: Arc::default(), tickets }));
        self.pool.in_place_scope(|scope| {
            for dealer in std::iter::repeat_n(dealer, self.pool.current_num_threads()) {
                scope.spawn(move |_| work(&dealer));
            }
            for Ticket { job, first, result } in in_order {
                // A worker that panicked has sent nothing, and the scope passes its panic on.
                let Ok(replications) = result.recv() else { break };
                let replications = replications?;
                if let Some(journal) = &mut self.journal {
                    journal.keep(jobs[job].setup, first, &replications)?;
                }
                self.progress.inc(replications.len() as u64);
                replications.into_iter().for_each(|replication| fold(job, replication));
            }
            Ok(())
        })
    }

    /// Folds what the journal already has, and takes it off the jobs.
    fn recall(&mut self, jobs: &mut [Job], fold: &mut impl FnMut(usize, Replication)) {
        let Some(journal) = &mut self.journal else { return };
        for (index, job) in jobs.iter_mut().enumerate() {
            while !job.numbers.is_empty() {
                let Some(replication) = journal.recall(job.setup, job.numbers.start) else { return };
                fold(index, replication);
                job.numbers.start += 1;
                // Shortening the bar, and not advancing it, keeps the time left honest.
                self.progress.dec_length(1);
            }
        }
    }
}

/// Cuts the jobs into pieces for the workers, and queues a ticket for each piece in the same order.
struct Dealer<'a> {
    jobs: &'a [Job<'a>],
    job: usize,
    /// How many of that job's replications have been dealt.
    dealt: u32,
    simulator: Arc<OnceLock<Result<Simulator>>>,
    tickets: SyncSender<Ticket>,
}

struct Ticket {
    job: usize,
    first: u32,
    result: Receiver<Result<Vec<Replication>>>,
}

struct Piece<'a> {
    job: Job<'a>,
    /// Built by the first worker that needs it, and freed with the job's last piece.
    simulator: Arc<OnceLock<Result<Simulator>>>,
    result: SyncSender<Result<Vec<Replication>>>,
}

impl<'a> Dealer<'a> {
    /// None once all is dealt, or the results are no longer wanted.
    fn deal(&mut self, most: u32) -> Option<Piece<'a>> {
        while self.dealt as usize == self.jobs.get(self.job)?.numbers.len() {
            (self.job, self.dealt, self.simulator) = (self.job + 1, 0, Arc::default());
        }
        let Job { setup, numbers } = &self.jobs[self.job];
        let first = numbers.start + self.dealt;
        // A new job may be far slower than the last, so its pieces start small.
        let numbers = first..numbers.end.min(first + most.min(self.dealt + 1));
        self.dealt += numbers.len() as u32;
        let (result, receiver) = mpsc::sync_channel(1);
        self.tickets.send(Ticket { job: self.job, first, result: receiver }).ok()?;
        Some(Piece { job: Job { setup, numbers }, simulator: self.simulator.clone(), result })
    }
}

/// Takes pieces until there are none, sized so that handing one over costs little beside running it.
fn work(dealer: &Mutex<Dealer>) {
    const WORTHWHILE: Duration = Duration::from_millis(2);
    const LARGEST: u32 = 64;
    let mut size = 1;
    while let Some(piece) = dealer.lock().ok().and_then(|mut dealer| dealer.deal(size)) {
        let started = Instant::now();
        let simulator = piece.simulator.get_or_init(|| piece.job.setup.simulator()).as_ref().map_err(Clone::clone);
        let result = simulator.map(|simulator| piece.job.numbers.map(|number| tidy(simulator.run(number))).collect());
        let _ = piece.result.send(result);
        size = if started.elapsed() < WORTHWHILE { LARGEST.min(size * 2) } else { size.div_ceil(2) };
    }
}

/// Leaves only what a journal can give back: finite values, and one warning of each topic.
fn tidy(mut replication: Replication) -> Replication {
    for value in &mut replication.values {
        // Adding zero turns -0 into 0.
        *value = value.filter(|value| value.is_finite()).map(|value| value + 0.0);
    }
    let mut topics = std::collections::BTreeSet::new();
    replication.warnings.retain(|warning| topics.insert(warning.topic.clone()));
    replication
}

impl Setup {
    pub(crate) fn simulator(&self) -> Result<Simulator> {
        let missing = || Error::new("some of its replications are missing").about(&self.name);
        Ok(Simulator::new(self.source.as_ref().ok_or_else(missing)?.resolve()?))
    }
}
