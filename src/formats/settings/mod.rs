//! The settings of real pools and runners, and the lifetimes of real VMs, for `init --from`.

pub(crate) mod arc;
pub(crate) mod azure_pool;
mod document;
mod kubernetes;
pub(crate) mod lifetimes;
mod open;
mod overrides;
mod scaling;
mod setting;
mod template;

pub(crate) use kubernetes::Pod;
pub(crate) use open::open;
pub(crate) use setting::{Remarks, Setting, short_name};
