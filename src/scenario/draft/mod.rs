//! scenario/draft
