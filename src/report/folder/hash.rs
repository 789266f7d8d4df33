//! The hashes that tell whether a file has changed.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

/// The SHA-256 of what `fill` writes, in hexadecimal.
pub(super) fn hash_of(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut hasher = Hasher(Sha256::new());
    fill(&mut hasher)?;
    Ok(hasher.0.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

struct Hasher(Sha256);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn hash_bytes(bytes: impl AsRef<[u8]>) -> String {
    hash_of(|out| out.write_all(bytes.as_ref())).expect("hashing cannot fail")
}

pub(super) fn hash_file(path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    hash_of(|out| io::copy(&mut File::open(path)?, out).map(drop))
}
