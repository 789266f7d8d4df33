//! Each process's directives as `withName` selectors, which win over a pipeline's labels.
//!
//! A selector whose text an earlier file has too keeps that earlier place. So a process's own name
//! carries only directives that no other selector here sets, and the others have texts that a
//! pipeline is unlikely to have.

use super::ConfigWriter;
use crate::formats::nextflow_config::{NextflowConfig, ProcessDirectives, ProcessSelector};
use crate::platforms::nextflow::process::commonest;

const EVERY_PROCESS: &str = ".+";

impl ConfigWriter<'_> {
    /// With `is_whole`, no process is to be left alone. The usual retries and limits then also go to
    /// those that the trace does not show, which would otherwise meet the new nodes unprepared.
    pub(super) fn select(&mut self, wanted: &[(&str, ProcessDirectives)], is_whole: bool) {
        let usual = if is_whole { usual(wanted) } else { ProcessDirectives::default() };
        if usual != ProcessDirectives::default() {
            self.comment(format!(
                "'{EVERY_PROCESS}' also holds for processes that the trace does not show. If one of those needs a GPU or other nodes, or has its errors ignored, give it its own settings at the end."
            ));
        }
        self.add(EVERY_PROCESS.to_owned(), usual.clone());
        let mut groups: Vec<(ProcessDirectives, Vec<String>)> = Vec::new();
        for (name, directives) in wanted {
            let mut rest = ProcessDirectives { cpus: None, memory: None, ..directives.clone() };
            rest.error_strategy.take_if(|own| Some(*own) == usual.error_strategy);
            rest.max_retries.take_if(|own| Some(*own) == usual.max_retries);
            rest.resource_limits.take_if(|own| Some(&*own) == usual.resource_limits.as_ref());
            match groups.iter_mut().find(|(shared, _)| *shared == rest) {
                Some((_, patterns)) => patterns.push(pattern(name)),
                None => groups.push((rest, vec![pattern(name)])),
            }
        }
        for (directives, patterns) in groups {
            self.add(format!("({})", patterns.join("|")), directives);
        }
        for (name, ProcessDirectives { cpus, memory, .. }) in wanted {
            let requests =
                ProcessDirectives { cpus: *cpus, memory: *memory, ..ProcessDirectives::default() };
            self.add(pattern(name), requests);
        }
    }

    fn add(&mut self, pattern: String, directives: ProcessDirectives) {
        if directives == ProcessDirectives::default() {
            return;
        }
        let has_it =
            |config: &NextflowConfig| config.selectors.iter().any(|it| it.0.pattern() == pattern);
        if self.own.is_some_and(has_it) || has_it(&self.config) {
            return self.add(format!("({pattern})"), directives);
        }
        self.config.selectors.push((ProcessSelector::with_name(&pattern), directives));
    }
}

fn pattern(name: &str) -> String {
    ProcessSelector::exactly(name).pattern().to_owned()
}

/// Of the retries and of the limits, those that most processes get, if every process gets some.
fn usual(wanted: &[(&str, ProcessDirectives)]) -> ProcessDirectives {
    let all = || wanted.iter().map(|(_, directives)| directives);
    let retries = all()
        .map(|it| it.error_strategy.zip(it.max_retries))
        .collect::<Option<Vec<_>>>()
        .and_then(commonest);
    let limits = all().map(|it| it.resource_limits.clone()).collect::<Option<Vec<_>>>();
    ProcessDirectives {
        error_strategy: retries.map(|(strategy, _)| strategy),
        max_retries: retries.map(|(_, most)| most),
        resource_limits: limits.and_then(commonest),
        ..ProcessDirectives::default()
    }
}
