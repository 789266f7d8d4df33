//! The frame of a report, and the parts that its sections are made of.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;

use crate::error::{printable, shortened};
use crate::note::Note;
use crate::report::plot::{Chart, NARROW, WIDE};

/// The most characters of one text, and of one listing, so that no input makes the page huge.
const LONGEST_TEXT: usize = 2_000;
const LONGEST_LISTING: usize = 50_000;

pub(crate) struct Page {
    /// The scenario's name.
    pub(crate) title: String,
    /// What was run, in a line under the title.
    pub(crate) subtitle: String,
    /// The answer, in a sentence or two.
    pub(crate) answer: String,
    /// Warnings that bear on the answer, and the assumed values that it rests on.
    pub(crate) warnings: Vec<Note>,
    pub(crate) assumed: Vec<Note>,
    /// Headings and their contents; one with no content is left out.
    pub(crate) sections: Vec<(&'static str, Markup)>,
}

impl Page {
    pub(crate) fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                    // Without an icon of its own, a browser asks the server for one.
                    link rel="icon" href="data:,";
                    title { (text(&self.title)) " – poolsim" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { (text(&self.title)) }
                        p.subtitle { (text(&self.subtitle)) }
                        p.answer { (with_code(&self.answer)) }
                        @for (heading, items) in [("Read it with these warnings:", &self.warnings), ("It rests on assumed values:", &self.assumed)] {
                            @if !items.is_empty() { div.caveats { p { (heading) } (list(items)) } }
                        }
                    }
                    main {
                        @for (heading, content) in self.sections.iter().filter(|(_, content)| !content.0.is_empty()) {
                            section { h2 { (heading) } (content) }
                        }
                    }
                    footer { "Simulated by poolsim " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        };
        page.into_string()
    }
}

/// Users' text, fit for a page: maud escapes markup, and this the control characters.
pub(crate) fn text(text: &str) -> String {
    printable(&shortened(text, LONGEST_TEXT))
}

/// Each chart, laid out once for a wide screen or paper and once for a phone.
pub(crate) fn figures(charts: &[Chart]) -> Markup {
    let drawn: Vec<_> =
        charts.par_iter().map(|chart| (chart.svg(WIDE), chart.svg(NARROW))).collect();
    html! {
        @for (chart, (wide, narrow)) in charts.iter().zip(drawn) {
            figure id=(chart.name) { div.wide { (PreEscaped(wide)) } div.narrow { (PreEscaped(narrow)) } }
        }
    }
}

/// A table whose first column names its rows.
/// On a phone each row becomes a card, so that nothing scrolls sideways.
pub(crate) fn table(header: &[impl AsRef<str>], rows: &[Vec<Markup>]) -> Markup {
    html! {
        @if !rows.is_empty() {
            div.table {
                table {
                    thead { tr { @for name in header { th scope="col" { (text(name.as_ref())) } } } }
                    tbody {
                        @for row in rows {
                            tr {
                                th scope="row" { (row[0]) }
                                @for (cell, name) in row.iter().zip(header).skip(1) {
                                    td data-name=(text(&shortened(name.as_ref(), 60))) { div { (cell) } }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A bulleted list, or nothing.
pub(crate) fn list(items: &[impl ToString]) -> Markup {
    const MOST: usize = 50;
    html! {
        @if !items.is_empty() {
            ul {
                @for item in items.iter().take(MOST) { li { (with_code(&item.to_string())) } }
                @if items.len() > MOST { li { "and " (items.len() - MOST) " more" } }
            }
        }
    }
}

/// A message whose `quoted` parts are set as code.
fn with_code(message: &str) -> Markup {
    html! {
        @for (place, part) in text(message).split('`').enumerate() {
            @if place % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A command to paste, already quoted for a shell, under the words that introduce it.
pub(crate) fn command(purpose: &str, line: &str) -> Markup {
    html! { p { (with_code(purpose)) } pre.command { code { (printable(&shortened(line, LONGEST_LISTING))) } } }
}

/// A file's text, folded away under `summary`.
pub(crate) fn listing(summary: &str, contents: &str) -> Markup {
    let lines: Vec<String> = shortened(contents, LONGEST_LISTING).lines().map(printable).collect();
    html! { details.listing { summary { (text(summary)) } pre { code { (lines.join("\n")) } } } }
}
