//! report/plot
