//! The manual is true:
//! its commands run, its links lead somewhere, and it names every metric and flag.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, files_under};

const EXAMPLE_HISTORY: &str = "scenarios/histories/pipeline-trace.tsv";

/// A fenced block of a page.
pub(crate) struct Block<'a> {
    language: &'a str,
    text: &'a str,
}

impl<'a> Block<'a> {
    /// A block that opens with `# NAME.ext` is a file that the page's commands use.
    pub(crate) fn file(&self) -> Option<(&'a str, &'a str)> {
        let (first, rest) = self.text.split_once('\n')?;
        let name =
            first.strip_prefix("# ").filter(|name| name.contains('.') && !name.contains(' '))?;
        (self.language != "sh").then_some((name, rest))
    }
}

pub(crate) fn blocks(page: &str) -> Vec<Block<'_>> {
    let fenced = page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.map(|(language, text)| Block { language, text }).collect()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths =
        files_under(&root().join("docs"), "md").into_iter().chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_command_of_the_manual_runs() {
    let mut commands = 0;
    for (path, page) in pages() {
        let sandbox = Sandbox::new();
        // The README's commands are run in a checkout.
        fs::create_dir_all(sandbox.path(EXAMPLE_HISTORY).parent().unwrap()).unwrap();
        fs::copy(root().join(EXAMPLE_HISTORY), sandbox.path(EXAMPLE_HISTORY)).unwrap();
        for block in blocks(&page) {
            if let Some((name, text)) = block.file() {
                sandbox.write(name, format!("{text}\n"));
            }
            let script =
                if block.language == "sh" { block.text.replace("\\\n", " ") } else { continue };
            for line in script.lines() {
                let Some(arguments) =
                    line.strip_prefix("poolsim ").or(line.strip_prefix("cargo run --release -- "))
                else {
                    continue;
                };
                let status = line
                    .split_once("# exits ")
                    .map_or(0, |(_, status)| status[..1].parse().unwrap());
                let (arguments, redirect) = arguments
                    .rsplit_once(" > ")
                    .filter(|it| !it.1.contains(['"', '\'']))
                    .unwrap_or((arguments, ""));
                let output = sandbox.poolsim(arguments);
                assert_eq!(output.status, status, "{}: {line}\n{}", path.display(), output.stderr);
                redirect
                    .split_whitespace()
                    .take(1)
                    .for_each(|file| sandbox.write(file, &output.stdout));
                commands += 1;
            }
        }
    }
    assert!(commands > 40, "only {commands} commands were found");
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.parent().unwrap().join(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
fn every_metric_is_described() {
    let page = include_str!("../../docs/metrics.md");
    for example in ["runner-scale-down", "missed-running-state", "azure-formula"] {
        let summary = poolsim::Scenario::open(example)
            .unwrap()
            .set("replications", 1)
            .unwrap()
            .run()
            .unwrap();
        for (name, _) in summary.metrics() {
            assert!(page.contains(&format!("`{}`", name.rsplit('.').next().unwrap())), "{name}");
        }
    }
}

#[test]
fn every_command_has_an_example_in_its_help_and_every_flag_is_in_the_manual() {
    let (sandbox, manual) =
        (Sandbox::new(), pages().into_iter().map(|(_, page)| page).collect::<String>());
    let help = sandbox.poolsim("--help").ok().stdout;
    let listed =
        help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|it| !["", "help"].contains(it))
        .collect();
    assert_eq!(commands.len(), 17);
    for command in commands {
        let help = sandbox.poolsim(&format!("{command} --help")).ok().stdout;
        assert!(
            help.matches(&format!("poolsim {command}")).count() > 1,
            "{command} has no example"
        );
        let flags = help
            .lines()
            .filter_map(|line| line.trim().split(' ').next())
            .filter(|word| word.starts_with("--"));
        flags.for_each(|flag| assert!(manual.contains(flag), "{command} {flag}"));
    }
}
