//! The record as a `nextflow.config`.
//!
//! It keeps to the part of Groovy that Nextflow's strict syntax has too. Every name is a string in
//! single quotes, in which Groovy expands nothing.

use std::fmt::Display;

use super::directives::{
    AcceleratorRequest, ByAttempt, CpuRequest, DirectiveName, MemoryRequest, ProcessDirectives,
    ResourceLimits,
};
use super::pod::{GroovyLiteral, PodOption};
use super::quantities::{duration_text, size_literal};
use super::record::{NextflowConfig, NextflowPool};
use super::retries::{
    AWS_HOST_MESSAGE, ErrorStrategy, KILLED, NO_STATUS, PREEMPTED, RetryRule, TERMINATED,
};
use crate::error::printable;
use crate::units::Bytes;

impl NextflowConfig {
    /// The file, headed by one comment line for each of `comments`.
    ///
    /// What was not read is left out. So is a selector or a pool that sets nothing, since Nextflow
    /// may refuse an empty block as an unknown attribute.
    pub(crate) fn to_groovy(&self, comments: &[String]) -> String {
        let mut process = vec![directives(&self.process)];
        for (selector, own) in &self.selectors {
            let head = format!("{}: {}", selector.keyword(), string(selector.pattern()));
            process.push(block_unless_empty(&head, &directives(own)));
        }
        paragraphs(vec![
            comments.iter().map(|text| comment(text)).collect(),
            self.executor_scope(),
            self.cloud_settings(),
            self.azure_scope(),
            block_unless_empty("process", &paragraphs(process)),
        ])
    }

    fn executor_scope(&self) -> String {
        let mut body = assignment("name", self.executor_name.as_deref().map(string))
            + &assignment("queueSize", self.queue_size);
        for (name, size) in &self.queue_size_by_executor {
            body += &block(&string(&format!("${name}")), &assignment("queueSize", Some(size)));
        }
        block_unless_empty("executor", &body)
    }

    fn cloud_settings(&self) -> String {
        [
            assignment("aws.region", self.aws_region.as_deref().map(string)),
            assignment("aws.batch.maxSpotAttempts", self.aws_max_spot_attempts),
            assignment("google.batch.spot", self.google_spot),
            assignment("google.batch.maxSpotAttempts", self.google_max_spot_attempts),
        ]
        .concat()
    }

    fn azure_scope(&self) -> String {
        let pools: String = self
            .azure_pools
            .iter()
            .map(|(name, own)| block_unless_empty(&string(name), &pool(own)))
            .collect();
        let batch = [
            assignment("autoPoolMode", self.azure_auto_pool_mode),
            assignment("allowPoolCreation", self.azure_allow_pool_creation),
            block_unless_empty("pools", &pools),
        ];
        block_unless_empty("azure", &block_unless_empty("batch", &batch.concat()))
    }
}

fn pool(pool: &NextflowPool) -> String {
    let interval = pool.scale_interval.map(|span| string(&duration_text(span.micros() / 1_000)));
    [
        assignment("vmType", pool.vm_type.as_deref().map(string)),
        assignment("vmCount", pool.vm_count),
        assignment("maxVmCount", pool.max_vm_count),
        assignment("autoScale", pool.auto_scale),
        assignment("lowPriority", pool.low_priority),
        assignment("scaleFormula", pool.scale_formula.as_deref().map(lines_of_text)),
        assignment("scaleInterval", interval),
    ]
    .concat()
}

fn directives(own: &ProcessDirectives) -> String {
    let name = |choice: &ByAttempt<String>| by_attempt(choice, |name| string(name));
    let value = |directive| match directive {
        DirectiveName::Executor => own.executor.as_deref().map(string),
        DirectiveName::Queue => own.queue.as_ref().map(name),
        DirectiveName::MachineType => own.machine_type.as_ref().map(name),
        DirectiveName::Accelerator => own.accelerator.as_ref().map(accelerator),
        DirectiveName::Pod => own.pod.as_ref().map(|choice| by_attempt(choice, |list| pod(list))),
        DirectiveName::Cpus => own.cpus.map(cpus),
        DirectiveName::Memory => own.memory.map(memory),
        DirectiveName::ResourceLimits => own.resource_limits.as_ref().map(resource_limits),
        DirectiveName::MaxRetries => own.max_retries.map(|retries| retries.to_string()),
        DirectiveName::ErrorStrategy => own.error_strategy.map(error_strategy),
    };
    DirectiveName::ALL.map(|directive| assignment(directive.key(), value(directive))).concat()
}

fn by_attempt<T>(choice: &ByAttempt<T>, write: impl Fn(&T) -> String) -> String {
    match choice {
        ByAttempt::Fixed(value) => write(value),
        ByAttempt::Switches { first, after, later } => {
            format!("{{ task.attempt <= {after} ? {} : {} }}", write(first), write(later))
        }
    }
}

fn accelerator(AcceleratorRequest { count, model }: &AcceleratorRequest) -> String {
    match model {
        Some(model) => format!("[request: {count}, type: {}]", string(model)),
        None => count.to_string(),
    }
}

fn pod(options: &[PodOption]) -> String {
    literal(&GroovyLiteral::List(options.iter().map(PodOption::to_literal).collect()))
}

fn per_attempt(each: impl Display, cap: Option<impl Display>) -> String {
    match cap {
        Some(cap) => format!("{{ [{each} * task.attempt, {cap}].min() }}"),
        None => format!("{{ {each} * task.attempt }}"),
    }
}

fn cpus(request: CpuRequest) -> String {
    match request {
        CpuRequest::Fixed(cpus) => cpus.to_string(),
        CpuRequest::PerAttempt { each, cap } => per_attempt(each, cap),
    }
}

fn host_test() -> String {
    format!(
        "def hostLost = \"${{task.previousException?.cause}}\".contains('{AWS_HOST_MESSAGE}')\n"
    )
}

fn memory(request: MemoryRequest) -> String {
    match request {
        MemoryRequest::Fixed(size) => size_literal(size),
        MemoryRequest::PerAttempt { each, cap } => {
            per_attempt(size_literal(each), cap.map(size_literal))
        }
        // The trace's memory is in bytes, after `resourceLimits`. Nextflow takes no fractions.
        MemoryRequest::GrowsOnKill { first, factor } => closure(
            &[
                "def last = task.attempt > 1 ? task.previousTrace : null\n".to_owned(),
                host_test(),
                format!("def growth = last?.exit == {KILLED} && !hostLost ? {factor} : 1\n"),
                format!(
                    "return last?.memory ? ((last.memory * growth) as long) : {}\n",
                    size_literal(first)
                ),
            ]
            .concat(),
        ),
    }
}

fn resource_limits(limits: &ResourceLimits) -> String {
    let cpus = limits.cpus.map(|cpus| ("cpus", GroovyLiteral::Number(cpus.into())));
    let memory = limits.memory.map(|Bytes(bytes)| ("memory", GroovyLiteral::Size(bytes)));
    let others = limits.others.iter().map(|(key, value)| (key.as_str(), value.clone()));
    let entries = cpus.into_iter().chain(memory).chain(others);
    literal(&GroovyLiteral::Map(entries.map(|(key, value)| (key.to_owned(), value)).collect()))
}

fn action(rule: RetryRule) -> String {
    let (last, then) = match rule {
        RetryRule::Always => return string("retry"),
        RetryRule::Through { attempt: 0, then } => return string(then.word()),
        RetryRule::Through { attempt, then } => (attempt.to_string(), then),
        RetryRule::ThroughMaxRetries { fewer: 0, then } => ("task.maxRetries".to_owned(), then),
        RetryRule::ThroughMaxRetries { fewer, then } => {
            (format!("task.maxRetries - {fewer}"), then)
        }
    };
    format!("task.attempt <= {last} ? 'retry' : '{}'", then.word())
}

fn error_strategy(strategy: ErrorStrategy) -> String {
    let ErrorStrategy { error, aws_host_lost, .. } = strategy;
    if strategy == ErrorStrategy::uniform(error) {
        let is_literal = matches!(error, RetryRule::Always | RetryRule::Through { attempt: 0, .. });
        return if is_literal { action(error) } else { format!("{{ {} }}", action(error)) };
    }
    let case = |condition: &str, rule| {
        block(&format!("if ({condition})"), &format!("return {}\n", action(rule)))
    };
    let (like_host, unlike_host): (Vec<_>, Vec<_>) = [
        (TERMINATED, strategy.terminated),
        (PREEMPTED, strategy.preempted),
        (NO_STATUS, strategy.no_status),
    ]
    .into_iter()
    .partition(|(_, rule)| *rule == aws_host_lost);
    let statuses =
        Vec::from_iter(like_host.iter().map(|(status, _)| status.to_string())).join(", ");
    let mut body = "// The node was lost.\n".to_owned() + &host_test();
    let or_status =
        if statuses.is_empty() { statuses } else { format!(" || task.exitStatus in [{statuses}]") };
    body += &case(&format!("hostLost{or_status}"), aws_host_lost);
    for (status, rule) in unlike_host {
        body += &case(&format!("task.exitStatus == {status}"), rule);
    }
    body += "// The task ran out of memory.\n";
    let killed = format!("task.exitStatus == {KILLED}");
    match strategy.kill_at_cap {
        None => body += &case(&killed, strategy.memory_kill),
        Some((cap, at_cap)) => {
            body += &case(
                &format!("{killed} && task.memory < {}", size_literal(cap)),
                strategy.memory_kill,
            );
            if at_cap != error {
                body += &case(&killed, at_cap);
            }
        }
    }
    closure(&format!("{body}return {}\n", action(error)))
}

fn literal(value: &GroovyLiteral) -> String {
    match value {
        GroovyLiteral::Null => "null".to_owned(),
        GroovyLiteral::Flag(flag) => flag.to_string(),
        GroovyLiteral::Number(number) => number.to_string(),
        GroovyLiteral::Size(bytes) => size_literal(Bytes(*bytes)),
        GroovyLiteral::Text(text) => string(text),
        GroovyLiteral::List(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", "))
        }
        GroovyLiteral::Map(entries) if entries.is_empty() => "[:]".to_owned(),
        GroovyLiteral::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| {
                let is_word = !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphabetic());
                format!("{}: {}", if is_word { key.clone() } else { string(key) }, literal(value))
            });
            format!("[{}]", Vec::from_iter(entries).join(", "))
        }
    }
}

/// On one line and in ASCII, so that it means the same in any encoding.
fn string(text: &str) -> String {
    let mut quoted = "'".to_owned();
    for c in text.chars() {
        match c {
            '\\' | '\'' => quoted.extend(['\\', c]),
            '\n' => quoted += "\\n",
            '\r' => quoted += "\\r",
            ' '..='~' => quoted.push(c),
            _ => quoted
                .extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    quoted + "'"
}

/// A long text as a sum of its lines, which can be indented without changing it.
fn lines_of_text(text: &str) -> String {
    let mut lines = text.split_inclusive('\n').map(string);
    let first = lines.next().unwrap_or_else(|| string(""));
    lines.fold(first, |sum, line| sum + " +\n    " + &line)
}

fn comment(text: &str) -> String {
    // Older Groovy expands `\u000a` even in a comment, which would end it.
    format!("// {}", printable(text).replace("\\u", "\\ u")).trim_end().to_owned() + "\n"
}

fn assignment(key: &str, value: Option<impl Display>) -> String {
    value.map(|value| format!("{key} = {value}\n")).unwrap_or_default()
}

fn paragraphs(mut texts: Vec<String>) -> String {
    texts.retain(|text| !text.is_empty());
    texts.join("\n")
}

fn closure(body: &str) -> String {
    let indent = |line: &str| if line == "\n" { line.to_owned() } else { format!("    {line}") };
    format!("{{\n{}}}", String::from_iter(body.split_inclusive('\n').map(indent)))
}

fn block(head: &str, body: &str) -> String {
    format!("{head} {}\n", closure(body))
}

fn block_unless_empty(head: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { block(head, body) }
}
