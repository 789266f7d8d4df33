//! Whether a text is a Nextflow configuration, even a broken one.

use super::tokens::is_word_character;

/// Scopes that no other kind of file has as a Groovy block, or at the head of a dotted name.
const SCOPES: [&str; 16] = [
    "process",
    "executor",
    "aws",
    "azure",
    "google",
    "k8s",
    "params",
    "profiles",
    "manifest",
    "docker",
    "singularity",
    "apptainer",
    "conda",
    "wave",
    "tower",
    "trace",
];

/// Ask this before asking whether it is an autoscale formula: a configuration may hold one.
pub(crate) fn recognises(text: &str) -> bool {
    let mut lines = code_lines(text).peekable();
    if !lines.peek().is_some_and(|first| starts_as_groovy(first)) {
        return false;
    }
    let mut has_scope = false;
    for line in lines {
        let (word, rest) = first_word(line);
        // A pipeline's script sets `params` too.
        let (name, after_name) = first_word(rest);
        let defines_process = word == "process" && !name.is_empty() && after_name.starts_with('{');
        if defines_process || (word == "include" && rest.starts_with('{')) {
            return false;
        }
        let opens_scope =
            rest.starts_with('{') || (rest.starts_with('.') && rest.contains(['=', '{']));
        has_scope |= word == "includeConfig" || (SCOPES.contains(&word) && opens_scope);
    }
    has_scope
}

fn first_word(line: &str) -> (&str, &str) {
    let rest = line.trim_start_matches(is_word_character);
    (&line[..line.len() - rest.len()], rest.trim_start())
}

fn starts_as_groovy(line: &str) -> bool {
    let (word, rest) = first_word(line);
    matches!(word, "def" | "import" | "includeConfig" | "if" | "final" | "String")
        || (!word.is_empty() && rest.starts_with(['=', '{']))
        || (!word.is_empty() && rest.starts_with('.') && rest.contains(['=', '{']))
}

/// The lines that are not blank, without the comments that they start with.
fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut is_in_comment = false;
    text.trim_start_matches('\u{feff}').lines().filter_map(move |mut line| {
        loop {
            if is_in_comment {
                line = line.split_once("*/")?.1;
            }
            line = line.trim_start();
            is_in_comment = line.starts_with("/*");
            if !is_in_comment {
                let is_code =
                    !line.is_empty() && !line.starts_with("//") && !line.starts_with("#!");
                return is_code.then_some(line);
            }
            line = &line[2..];
        }
    })
}
