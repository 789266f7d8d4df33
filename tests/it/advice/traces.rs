//! Made-up Nextflow traces, in which each sample goes through the same processes in turn.

const GIB: f64 = (1_u64 << 30) as f64;

#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) name: &'static str,
    pub(super) queue: &'static str,
    pub(super) minutes: u64,
    /// CPUs and GiB.
    pub(super) request: (u32, f64),
    pub(super) used: (f64, f64),
}

pub(super) const CLEAN: Process =
    Process { name: "CLEAN", queue: "-", minutes: 5, request: (2, 4.0), used: (1.9, 1.0) };
pub(super) const MAP: Process =
    Process { name: "MAP", queue: "-", minutes: 90, request: (4, 60.0), used: (3.9, 10.0) };

#[derive(Clone, Copy)]
pub(super) enum Executor {
    AwsBatch,
    Google,
    Grid,
    Kubernetes,
}

pub(super) struct Trace<'a> {
    pub(super) executor: Executor,
    pub(super) processes: &'a [Process],
    pub(super) samples: u64,
    pub(super) has_requests: bool,
    /// Days after the first run.
    pub(super) day: u64,
}

impl<'a> Trace<'a> {
    pub(super) fn on(executor: Executor, processes: &'a [Process]) -> Self {
        Self { executor, processes, samples: 12, has_requests: true, day: 0 }
    }

    /// In a cloud, each task waits three minutes for its node.
    pub(super) fn text(&self) -> String {
        let requests = if self.has_requests { "\tcpus\tmemory" } else { "" };
        let mut text = format!(
            "task_id\tnative_id\tprocess\ttag\tstatus\texit\tsubmit\tstart\tcomplete\trealtime\t%cpu\tpeak_rss\tqueue\tworkdir{requests}\n"
        );
        let wait = if matches!(self.executor, Executor::Grid) { 1_000 } else { 180_000 };
        let mut id = 0;
        for sample in 0..self.samples {
            let mut submit = 1_750_000_000_000 + self.day * 86_400_000;
            for Process { name, queue, minutes, request, used } in self.processes {
                id += 1;
                let (native, storage) = match self.executor {
                    Executor::AwsBatch => (format!("{id:08x}-0000-4000-8000-{id:012x}"), "s3://b"),
                    Executor::Google => {
                        (format!("nf-{id:08x}-{submit}/0/nf-{id:08x}-17"), "gs://b")
                    }
                    Executor::Grid => (id.to_string(), "/scratch"),
                    Executor::Kubernetes => (format!("nf-{id:032x}-ab12c"), "/work"),
                };
                let (start, run) = (submit + wait, minutes * 60_000);
                text += &format!(
                    "{id}\t{native}\t{name}\ts{sample}\tCOMPLETED\t0\t{submit}\t{start}\t{}\t{run}\t{}\t{:.0}\t{queue}\t{storage}/{id}",
                    start + run,
                    100.0 * used.0,
                    used.1 * GIB,
                );
                if self.has_requests {
                    text += &format!("\t{}\t{:.0}", request.0, request.1 * GIB);
                }
                text.push('\n');
                submit = start + run + 1_000;
            }
        }
        text
    }
}
