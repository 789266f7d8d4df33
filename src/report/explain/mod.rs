//! report/explain
