//! What poolsim read from a file, written so that it reads back the same.
//!
//! An export holds much else, such as environment variables and account ids. An extract has none of
//! that, so it is what a result folder keeps.

use std::io::{self, Write};
use std::sync::Arc;

type Fill = dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Extract {
    pub(crate) extension: &'static str,
    /// Of a file that was read in several ways, the extract of the least rank is kept.
    rank: (usize, String),
    fill: Arc<Fill>,
}

impl Extract {
    pub(crate) fn new(
        extension: &'static str,
        fill: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { extension, rank: Default::default(), fill: Arc::new(fill) }
    }

    /// `tie` must differ between the ways of one rank, so that the choice does not depend on which
    /// thread came first.
    pub(crate) fn ranked(self, rank: usize, tie: String) -> Self {
        Self { rank: (rank, tie), ..self }
    }

    pub(super) fn is_better_than(&self, other: &Self) -> bool {
        self.rank < other.rank
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.fill)(out)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("memory can be written to");
        bytes
    }
}
