//! The keys of `[faults.NAME]`

use crate::scenario::keys::prelude::*;

pub(crate) const FAULT: Section = selected_by("effect", &[KEYS]);

#[rustfmt::skip]
const KEYS: &[KeySpec] = &[
    key("pools", NAMES, ALL_POOLS, "Whose nodes it strikes."),
    key("types", NAMES, Means("all"), "Globs of the types or families that it strikes, in pools with a `catalog`."),
    key("zones", NAMES, Means("all"), "Globs of the zones that it strikes."),
    key("per", Per::KIND, NONE, "With `at` or `every`: each such group is struck on a schedule of its own."),
    key("on", FaultMoment::KIND, NONE, "Strikes as any boot ends (at time 0 for nodes that start ready), or only on return from preemption."),
    key("chance", Share, Is("100%"), "With `on`: the chance that it strikes each time."),
    key("at", Time, NONE, "Instead of `on`: strikes once, at this time."),
    key("every", DRAWN_INTERVAL, NONE, "Instead of `on`: strikes again and again, first one gap after time 0."),
    key("nodes", Either(&NODES, &Share), Is("100%"), "With `at` or `every`: how many of the nodes that are up, picked at random."),
    key("effect", EffectName::KIND, Required, "What it does."),
    key("after", DRAWN_TIME, Is("2s"), "How long after its start each new attempt fails.").only(&["fail_tasks"]),
    key("lasts", DRAWN_TIME, Means("until the node is rebooted, preempted or removed; `no_capacity` and `shortage` for ever"), "How long the effect holds.")
        .only(&["fail_tasks", "hang_tasks", "unusable", "no_capacity", "shortage"]),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FaultMoment {
    Boot,
    Return,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EffectName {
    Preempt,
    FailTasks,
    HangTasks,
    Unusable,
    NoCapacity,
    Shortage,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Per {
    Offering,
    Type,
    Family,
    Zone,
}

choices! {
    FaultMoment { "boot" => Self::Boot, "return" => Self::Return }
    EffectName {
        "preempt" => Self::Preempt,
        "fail_tasks" => Self::FailTasks,
        "hang_tasks" => Self::HangTasks,
        "unusable" => Self::Unusable,
        "no_capacity" => Self::NoCapacity,
        "shortage" => Self::Shortage,
    }
    Per { "offering" => Self::Offering, "type" => Self::Type, "family" => Self::Family, "zone" => Self::Zone }
}
