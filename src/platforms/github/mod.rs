//! GitHub Actions: its hosted runners, and those that ARC keeps on Kubernetes.

pub(super) mod apply;
pub(crate) mod draft;
pub(crate) mod hosted;
