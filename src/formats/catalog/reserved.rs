//! The part of a node that its tasks cannot use.

use std::str::FromStr;

use super::Arch;
use crate::error::{Error, Result, quoted};
use crate::units::Bytes;

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reserved {
    Fixed {
        slots: f64,
        memory: Bytes,
    },
    /// What Karpenter expects of an EKS node, before daemonsets.
    Eks,
    /// What the kernel and AWS Batch hold back.
    Ecs,
}

impl Default for Reserved {
    fn default() -> Self {
        Self::Fixed { slots: 0.0, memory: Bytes(0) }
    }
}

impl Reserved {
    pub(crate) fn usable_slots(self, nominal: f64) -> f64 {
        let reserved = match self {
            Self::Fixed { slots, .. } => slots,
            Self::Eks => eks_millicores((nominal * 1e3).round() as u64) as f64 / 1e3,
            Self::Ecs => 0.0,
        };
        ((nominal - reserved).max(0.0) * 1e3).round() / 1e3
    }

    /// Of a node with these nominal slots and memory. With no limit on its `pods`, `eks` takes the usual one.
    pub(crate) fn usable_memory(self, slots: f64, nominal: Bytes, arch: Arch, pods: Option<u32>) -> Bytes {
        if nominal == Bytes::UNLIMITED {
            return nominal;
        }
        Bytes(match self {
            Self::Fixed { memory, .. } => nominal.0.saturating_sub(memory.0),
            Self::Eks => eks_mebibytes(nominal.0 / MIB, arch, pods.unwrap_or_else(|| usual_pods(slots))) * MIB,
            // The kernel reports 7,985 of an m4.large's 8,192 MiB. Other types are assumed to lose the same share.
            Self::Ecs => (nominal.0 / MIB * 7_985 / 8_192).saturating_sub(32) * MIB,
        })
    }
}

/// The name of a rule.
impl FromStr for Reserved {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "eks" => Ok(Self::Eks),
            "ecs" => Ok(Self::Ecs),
            _ => Err(Error::new(format!("{} is no rule for what is reserved", quoted(text))).help("write eks or ecs")),
        }
    }
}

/// The kubelet takes 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
fn eks_millicores(nominal: u64) -> u64 {
    let between = |start: u64, end: u64| nominal.clamp(start, end) - start;
    between(0, 1_000) * 6 / 100
        + between(1_000, 2_000) / 100
        + between(2_000, 4_000) / 200
        + between(4_000, u64::MAX) / 400
}

/// The memory that is left to pods.
fn eks_mebibytes(nominal: u64, arch: Arch, pods: u32) -> u64 {
    const EVICTION_THRESHOLD: u64 = 100;
    let addressable = nominal.saturating_sub(if arch == Arch::Arm64 { 64 } else { 0 });
    let capacity = addressable - (addressable * 75).div_ceil(1_000);
    let kubelet = 255 + 11 * u64::from(pods);
    capacity.saturating_sub(kubelet + EVICTION_THRESHOLD)
}

/// The pod limit of most AWS types of this size.
pub(super) fn usual_pods(slots: f64) -> u32 {
    match slots.ceil() as u32 {
        0..=1 => 8,
        2..=3 => 29,
        4..=15 => 58,
        16..=63 => 234,
        _ => 737,
    }
}
