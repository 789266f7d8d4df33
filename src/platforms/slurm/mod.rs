//! Slurm, and other clusters whose nodes are always on.

pub(crate) mod draft;

use super::{LostNode, PlatformRules, Scaling, kubernetes};

pub(super) const RULES: PlatformRules = PlatformRules {
    catalog: "aws",
    lost_node: LostNode {
        is_free: false,
        why: "on a grid or a local machine, a lost node fails its tasks",
        spot_restarts: None,
    },
    scaling: Scaling::Provisioner(kubernetes::KARPENTER),
};
