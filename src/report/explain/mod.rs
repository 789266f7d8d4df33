//! The account of one replication: what was true, what was seen and what was done.

pub(crate) mod reading;
