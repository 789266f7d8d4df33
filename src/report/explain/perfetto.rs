//! A replication in Chrome's JSON trace format, which Perfetto opens.
//!
//! A pool is a process. The format wants the slices of a thread to nest, so a node is one thread
//! for its states and as many more as it ran attempts at once. Times are microseconds, as in the
//! simulator.

use serde_json::{Map, Value, json};

use crate::diagnose::run::{IndexedRun, outcome_name, tracks};
use crate::diagnose::sums::grouped_by;
use crate::sim::record::{AttemptRecord, MonitorWait, NodeName, NodeState, Snapshot};
use crate::units::{Instant, Span};

pub(crate) fn trace(run: &IndexedRun) -> String {
    let mut trace = ChromeTrace {
        run,
        text: r#"{"displayTimeUnit":"ms","traceEvents":["#.to_owned(),
        last_id: 0,
    };
    trace.controllers();
    (0..run.scenario.pools.len()).for_each(|pool| trace.pool(pool));
    (0..run.scenario.runners.len()).for_each(|fleet| trace.fleet(fleet));
    (0..run.scenario.monitors.len()).for_each(|monitor| trace.monitor(monitor));
    trace.text + "\n]}\n"
}

struct ChromeTrace<'a> {
    run: &'a IndexedRun<'a>,
    text: String,
    /// Processes and threads share one count, since viewers treat a thread with its process's id as
    /// the main one.
    last_id: u64,
}

/// A process and one of its threads.
type Thread = (u64, u64);

struct TimeSlice {
    name: String,
    period: (Instant, Instant),
    args: Value,
}

impl ChromeTrace<'_> {
    fn event(&mut self, phase: &str, (pid, tid): Thread, at: Instant, mut fields: Value) {
        fields["ph"] = json!(phase);
        fields["pid"] = json!(pid);
        fields["tid"] = json!(tid);
        fields["ts"] = json!(at.elapsed().micros());
        self.text += if self.text.ends_with('[') { "\n" } else { ",\n" };
        self.text += &fields.to_string();
    }

    /// A new process, or with `pid` a new thread of that one.
    /// They are shown in the order of their making.
    fn named(&mut self, pid: Option<u64>, name: &str) -> Thread {
        self.last_id += 1;
        let (thread, kind) =
            ((pid.unwrap_or(self.last_id), self.last_id), pid.map_or("process", |_| "thread"));
        for (field, value) in [("name", json!(name)), ("sort_index", json!(self.last_id))] {
            self.event(
                "M",
                thread,
                Instant::ZERO,
                json!({"name": format!("{kind}_{field}"), "args": {field: value}}),
            );
        }
        thread
    }

    /// TimeSlices in order of their start, on as many threads as keep them apart.
    fn slices(&mut self, pid: u64, name: &str, category: &str, slices: Vec<TimeSlice>) {
        let mut threads = Vec::new();
        // A slice of no length takes its instant, so that no viewer has to guess what it is inside.
        let held = |&TimeSlice { period: (start, end), .. }: &TimeSlice| {
            (start, end.max(start + Span::from_micros(1)))
        };
        for (slice, track) in slices.iter().zip(tracks(slices.iter().map(held))) {
            if track == threads.len() {
                let name =
                    if track == 0 { name.to_owned() } else { format!("{name} {}", track + 1) };
                threads.push(self.named(Some(pid), &name));
            }
            let TimeSlice { name, period: (start, end), args } = slice;
            let fields = json!({"name": name, "cat": category, "dur": (*end - *start).micros(), "args": args});
            self.event("X", threads[track], *start, fields);
        }
    }

    fn instants<'a>(
        &mut self,
        pid: u64,
        name: &str,
        instants: impl Iterator<Item = (Instant, &'a str, Value)>,
    ) {
        let mut thread = None;
        for (at, text, args) in instants {
            let thread = *thread.get_or_insert_with(|| self.named(Some(pid), name));
            self.event("i", thread, at, json!({"name": text, "cat": name, "s": "t", "args": args}));
        }
    }

    fn counter(&mut self, process: Thread, name: &str, series: impl Fn(&Snapshot) -> Value) {
        for moment in &self.run.record.timeline {
            self.event("C", process, moment.at, json!({"name": name, "args": series(moment)}));
        }
    }

    fn controllers(&mut self) {
        let run = self.run;
        let record = self.run.record;
        let process = self.named(None, &run.scenario.name);
        self.counter(
            process,
            "tasks",
            |moment| json!({"queued": moment.queued, "running": moment.running}),
        );
        for (controller, decisions) in
            grouped_by(&record.decisions, |decision| &decision.controller)
        {
            let instants = decisions.iter().map(|decision| {
                let args = json!({"true": decision.truth, "seen": decision.saw, "age_s": decision.age.secs()});
                (decision.at, &decision.did[..], args)
            });
            self.instants(process.0, controller, instants);
        }
        let strikes = record.strikes.iter().map(|strike| {
            let node = strike.node.map(|node| run.node_name(node));
            (strike.at, &run.scenario.faults[strike.fault].name[..], json!({"node": node}))
        });
        self.instants(process.0, "faults", strikes);
        let kills = record.memory_kills.iter().map(|kill| {
            let args = json!({"node": run.node_name(kill.node), "used_bytes": kill.used.0, "task": kill.task});
            (kill.at, "out of memory", args)
        });
        self.instants(process.0, "memory", kills);
    }

    fn pool(&mut self, pool: usize) {
        let run = self.run;
        let process = self.named(None, &format!("pools.{}", run.scenario.pools[pool].name));
        self.counter(process, "target", |moment| json!({"nodes": moment.pools[pool].target}));
        self.counter(process, "nodes", |moment| {
            let counts = NodeState::MEMBERS.iter().zip(moment.pools[pool].nodes);
            counts
                .map(|(state, count)| (state.name().to_owned(), json!(count)))
                .collect::<Map<_, _>>()
                .into()
        });
        let at = |position| NodeName { pool, position };
        for (&node, life) in run.nodes.range(at(0)..=at(u32::MAX)) {
            let stays = life
                .stays
                .iter()
                .filter(|stay| stay.entry.state != NodeState::Gone && !stay.length().is_zero());
            let states = stays.map(|stay| TimeSlice {
                name: stay.entry.state.name().to_owned(),
                period: (stay.entry.at, stay.end),
                args: json!({}),
            });
            let name = run.node_name(node);
            self.slices(process.0, &name, "node", states.collect());
            let attempts = run.attempts_on(life).map(|attempt| attempt_slice(run, attempt));
            self.slices(process.0, &format!("{name} attempts"), "attempt", attempts.collect());
        }
    }

    fn fleet(&mut self, fleet: usize) {
        let run = self.run;
        let process = self.named(None, &format!("runners.{}", run.scenario.runners[fleet].name));
        self.counter(process, "runners", |moment| {
            let now = moment.fleets[fleet];
            json!({"target": now.target, "starting": now.starting, "idle": now.idle, "busy": now.busy})
        });
        let pods = run.record.pods.iter().filter(|pod| pod.fleet == fleet).map(|pod| TimeSlice {
            name: format!("runner {}", pod.runner),
            period: (pod.created, pod.ended.unwrap_or(run.end())),
            args: json!({
                "node": pod.placed.map(|(_, node)| run.node_name(node)),
                "registered_s": pod.registered.map(Instant::secs),
                "deletion_ordered_s": pod.deleted.map(|(at, _)| at.secs()),
            }),
        });
        self.slices(process.0, "pods", "pod", pods.collect());
    }

    fn monitor(&mut self, monitor: usize) {
        let run = self.run;
        let (pid, _) =
            self.named(None, &format!("monitors.{}", run.scenario.monitors[monitor].name));
        let slice = |wait: &MonitorWait| {
            let verb = if wait.timed_out { "timed out waiting" } else { "waited" };
            let workflow = run.workflow_name(wait.workflow).to_string();
            TimeSlice {
                name: format!("{verb} for {}", wait.awaited.name()),
                period: (wait.start, wait.end),
                args: json!({"workflow": workflow, "calls": wait.calls, "missed": wait.missed}),
            }
        };
        let waits = run.record.monitor_waits.iter().filter(|wait| wait.monitor == monitor);
        let mut waits: Vec<TimeSlice> = waits.map(slice).collect();
        waits.sort_by_key(|wait| wait.period);
        self.slices(pid, "waits", "monitor", waits);
    }
}

/// Named by its outcome, which is what a viewer colours by.
fn attempt_slice(run: &IndexedRun, attempt: &AttemptRecord) -> TimeSlice {
    let args = json!({"task": run.task_name(attempt.task).to_string(), "attempt": attempt.number, "lost_s": attempt.lost.secs()});
    TimeSlice {
        name: outcome_name(attempt.outcome).to_owned(),
        period: (attempt.start, attempt.end),
        args,
    }
}
