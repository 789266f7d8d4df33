//! An account as text for a terminal.

use unicode_width::UnicodeWidthStr;

use super::Account;
use super::finding::{Finding, exact_clock};
use crate::error::printable;
use crate::report::words::counted;

const LEGEND: &str = "true: what was so. seen: what a controller saw. done: what it did. then: what followed. \
    try: a change that helped when this replication was run again.";
const WIDTH: usize = 100;
/// Later findings get only their headline, and a long story only its two ends. JSON has everything.
const MOST_CHAINS: usize = 8;
const MOST_FINDINGS: usize = 20;
const MOST_EVENTS: usize = 30;
const MOST_PARTS: usize = 5;
const LEAST_PART: f64 = 0.01;

impl Account {
    /// `command` is the line that gives this account of the whole replication.
    pub(crate) fn text(&self, command: &str) -> String {
        let subject =
            self.subject.as_ref().map(|subject| format!(", {subject}")).unwrap_or_default();
        let title = format!(
            "{}, replication {} of seed {}{subject}",
            self.scenario, self.replication, self.seed
        );
        let mut out = wrapped("", &title);
        self.summary.iter().for_each(|line| out += &wrapped("", line));
        out += &self.story();
        out += &self.findings();
        if self.findings.iter().any(|finding| finding.truth.is_some()) {
            out += &format!("\n{}", wrapped("", LEGEND));
        }
        self.notes.iter().for_each(|note| out += &format!("\n{}", wrapped("", note)));
        out + &self.next_steps(command)
    }

    fn findings(&self) -> String {
        let headline = |(place, finding): (usize, &Finding)| {
            wrapped(&format!("{}. ", place + 1), &finding.headline)
        };
        let findings = || self.findings.iter().enumerate().take(MOST_FINDINGS);
        let mut blocks: Vec<String> =
            findings().take(MOST_CHAINS).map(|it| headline(it) + &chain(it.1)).collect();
        // Two chains fill a screen, so if a third finding matters too, the headlines come before
        // the second chain.
        let is_grave = |(_, finding): &(usize, &Finding)| {
            finding.harm >= self.findings[0].harm.max(0.0) / 10.0
        };
        if findings().filter(is_grave).count() > 2 {
            let others: String =
                findings().filter(is_grave).take(MOST_CHAINS).skip(1).map(headline).collect();
            blocks.insert(1, format!("Also, each told below:\n{others}"));
        }
        if self.findings.len() > MOST_CHAINS {
            let all = counted(self.findings.len(), "chain");
            blocks.push(
                findings().skip(MOST_CHAINS).map(headline).collect::<String>()
                    + &format!("--json has all {all}.\n"),
            );
        }
        blocks.iter().flat_map(|block| ["\n", block]).collect()
    }

    fn next_steps(&self, command: &str) -> String {
        let mut flags: Vec<&String> = Vec::new();
        for flag in self.findings.iter().filter_map(|finding| finding.closer.as_ref()) {
            flags.extend((flags.len() < 3 && !flags.contains(&flag)).then_some(flag));
        }
        match &self.subject {
            None if self.findings.iter().all(|finding| finding.harm < Finding::QUEUEING) && flags.is_empty() => {
                "\nNo attempt was lost, and nothing held the work up for long.\n\
                To look for a replication that went worse, add a condition such as --find 'tasks_failed > 0'.\n"
                    .to_owned()
            }
            None if !flags.is_empty() => {
                let lines: Vec<String> =
                    flags.iter().map(|flag| format!("  {} {flag}\n", printable(command))).collect();
                format!("\nTo look closer:\n{}", lines.concat())
            }
            _ => String::new(),
        }
    }

    fn story(&self) -> String {
        let skipped = MOST_EVENTS / 2..self.events.len().saturating_sub(MOST_EVENTS / 2);
        let mut out = if self.events.is_empty() { "" } else { "\n" }.to_owned();
        for (place, event) in self.events.iter().enumerate() {
            if !skipped.contains(&place) {
                out += &wrapped(&format!("{:>12}  ", exact_clock(event.at)), &event.text);
            } else if place == skipped.start {
                out += &format!(
                    "{:>12}  {}; --json has them all\n",
                    "...",
                    counted(skipped.len(), "more event")
                );
            }
        }
        out
    }
}

fn chain(finding: &Finding) -> String {
    let link = |label: &str, text: &str| wrapped(&format!("   {label:>4}  "), text);
    let mut out = String::new();
    for (label, text) in
        [("true", &finding.truth), ("seen", &finding.seen), ("done", &finding.done)]
    {
        out.extend(text.iter().map(|text| link(label, text)));
    }
    for part in finding.parts.iter().take(MOST_PARTS).filter(|part| part.share >= LEAST_PART) {
        out += &link(&format!("{:.0}%", part.share * 100.0), &part.cause);
    }
    out.extend(finding.then.iter().map(|text| link("then", text)));
    out.extend(finding.advice.iter().map(|advice| link("try ", &advice.text())));
    out
}

/// `text` after `prefix`, in lines that hang under its start.
fn wrapped(prefix: &str, text: &str) -> String {
    let mut out = prefix.to_owned();
    let mut column = prefix.len();
    for word in printable(text).split_inclusive(' ') {
        if column > prefix.len() && column + word.trim_end().width() > WIDTH && word != " " {
            out = format!("{}\n{}", out.trim_end(), " ".repeat(prefix.len()));
            column = prefix.len();
        }
        out += word;
        column += word.width();
    }
    out + "\n"
}
