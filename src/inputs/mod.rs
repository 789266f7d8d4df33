//! Everything that a command reads, read once and known to the write guard.
