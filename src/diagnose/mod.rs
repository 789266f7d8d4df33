//! What went wrong in a history, real or simulated, as typed findings.
