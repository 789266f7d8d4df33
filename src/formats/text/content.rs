//! The bytes of a file or a pipe, which is opened once and may be read many times.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::encoding::EncodingSurvey;
use crate::error::{Error, Result};
use crate::limits::PIPE_BYTES;

/// Clones share the bytes.
#[derive(Clone)]
pub(crate) struct Content {
    store: ContentStore,
    /// None for a pipe or a device.
    pub(super) size: Option<u64>,
    pub(super) survey: Arc<OnceLock<EncodingSurvey>>,
}

#[derive(Clone)]
enum ContentStore {
    Open(Arc<Mutex<File>>),
    Closed(PathBuf),
    Memory(Arc<[u8]>),
}

impl Content {
    /// A pipe is read now, to a byte past its limit. A file that may not `stay_open` is opened
    /// again for each reading.
    pub(crate) fn open(path: &Path, limit: u64, stay_open: bool) -> Result<Self> {
        let file = File::open(path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if metadata.is_dir() {
            return Err(Error::new("this is a folder, not a file").help("name the files in it"));
        }
        if !metadata.is_file() {
            let mut bytes = Vec::new();
            file.take(limit.min(PIPE_BYTES) + 1).read_to_end(&mut bytes).map_err(unreadable)?;
            return Ok(Self { size: None, ..Self::of(bytes) });
        }
        let store = if stay_open {
            ContentStore::Open(Arc::new(file.into()))
        } else {
            ContentStore::Closed(path.to_owned())
        };
        Ok(Self { store, size: Some(metadata.len()), survey: Arc::default() })
    }

    pub(crate) fn of(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self {
            size: Some(bytes.len() as u64),
            store: ContentStore::Memory(bytes),
            survey: Arc::default(),
        }
    }

    /// The bytes from `position` on.
    pub(super) fn stream(&self, position: u64) -> io::Result<Box<dyn Read>> {
        let file = match &self.store {
            ContentStore::Open(file) => file.clone(),
            ContentStore::Closed(path) => Arc::new(File::open(path)?.into()),
            ContentStore::Memory(bytes) => {
                let mut cursor = io::Cursor::new(bytes.clone());
                cursor.set_position(position);
                return Ok(Box::new(cursor));
            }
        };
        Ok(Box::new(SharedFile { file, position }))
    }
}

/// One reader's place in a file that others may be reading too.
struct SharedFile {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let length = file.read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

pub(super) fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => {
            Error::new("there is no such file").help("check the path and its spelling")
        }
        _ => Error::new(format!("the file cannot be read: {error}"))
            .help("check the path and its permissions"),
    }
}
