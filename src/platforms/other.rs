//! Work of which nothing shows where it runs.

use super::{LostNode, PlatformRules, Scaling, kubernetes};

pub(super) const RULES: PlatformRules = PlatformRules {
    catalog: "aws",
    lost_node: LostNode {
        is_free: false,
        why: "the trace shows no executor; on most, a lost node fails its tasks",
        spot_restarts: None,
    },
    scaling: Scaling::Provisioner(kubernetes::KARPENTER),
};
