//! Names for the inputs that tell nothing of the user's machine.

use std::path::{Component, Path, PathBuf};

use super::Files;
use crate::formats::catalog::BUILT_IN;

/// Each input whose path is private, and what to call it in results. The longest come first.
pub(crate) struct Redactions(Vec<(String, String)>);

impl Files {
    pub(crate) fn redactions(&self) -> Redactions {
        let inputs: Vec<PathBuf> = self.state().inputs.iter().cloned().collect();
        let redaction = |path: &PathBuf| {
            let public = public_name(path, &inputs)?;
            Some((path.display().to_string(), public.display().to_string()))
        };
        let mut pairs: Vec<_> = inputs.iter().filter_map(redaction).collect();
        pairs.sort_by_key(|(private, _)| std::cmp::Reverse(private.len()));
        Redactions(pairs)
    }

    /// A name under which this door reads `path`, and which results may show.
    pub(crate) fn nickname(&self, path: &Path) -> PathBuf {
        let Some(mut name) = public_name(path, &[]) else { return path.to_owned() };
        let identity = self.identity(path);
        let is_taken = |name: &Path| {
            BUILT_IN.iter().any(|cloud| name == *cloud)
                || (self.exists(name) && self.identity(name) != identity)
        };
        while is_taken(&name) {
            name.set_file_name(format!("_{}", name.file_name().unwrap_or_default().display()));
        }
        self.watch(path);
        self.alias(&name, path);
        name
    }
}

impl Redactions {
    /// `text`, such as a command, with the public name of each private path in it.
    pub(crate) fn apply(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (private, public) in &self.0 {
            let is_within_path = |c: char| c.is_alphanumeric() || "._-".contains(c);
            let starts: Vec<usize> = text
                .match_indices(private)
                .map(|(at, _)| at)
                .filter(|at| !text[..*at].ends_with(is_within_path))
                .collect();
            for at in starts.into_iter().rev() {
                text.replace_range(at..at + private.len(), public);
            }
        }
        text
    }
}

/// The path from the working folder; or else the shortest end of it that none of the `others` has.
/// None if `path` may be shown as it is.
fn public_name(path: &Path, others: &[PathBuf]) -> Option<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let names_user = |path: &Path| path.iter().any(|part| Some(part) == home.file_name());
    let climbs = path.components().any(|part| part == Component::ParentDir);
    if !(path.is_absolute() || climbs && names_user(path)) {
        return None;
    }
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    if let Some(inside) = here.and_then(|here| path.strip_prefix(here).ok())
        && !names_user(inside)
    {
        return Some(if inside == "" { Path::new(".") } else { inside }.to_owned());
    }
    let mut parts = path.components().rev().map_while(|part| match part {
        Component::Normal(name) => Some(name),
        _ => None,
    });
    let mut name = PathBuf::from(parts.next().unwrap_or(".".as_ref()));
    for folder in parts.filter(|part| Some(*part) != home.file_name()) {
        if !others.iter().any(|other| other != path && other.ends_with(&name)) {
            break;
        }
        name = Path::new(folder).join(name);
    }
    Some(name)
}
