//! How inputs are read, and what of them reaches the outputs.

mod door;
mod kept;
mod property;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// It stands in fields of `tests/samples` that poolsim does not read.
const MARKER: &str = "UNREAD-7f3a";
/// That of the ARNs in the samples.
const ACCOUNT: &str = "444455556666";

/// Every file in a folder and those below it, with its bytes.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(contents(&path));
        } else {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    files
}

#[track_caller]
fn assert_lacks(secrets: &[&str], what: impl std::fmt::Debug, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for secret in secrets {
        let line = text.lines().find(|line| line.contains(secret));
        assert!(line.is_none(), "{what:?} has {secret}: {line:?}");
    }
}
