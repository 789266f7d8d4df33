//! A fault, drawn at random.

use super::{Drawer, LONG, PERIODS, SHORT};

pub(super) fn fault(draw: &mut Drawer, index: u32, has_catalog: bool) {
    draw.line(format!("[faults.f{index}]"));
    let is_by_offering = has_catalog && draw.one_in(2);
    if is_by_offering {
        draw.maybe(3, &[("types", &["lean", "['t', 'w']"]), ("zones", &["y"])]);
        draw.set("pools", &["['a']", "['a', 'b']"]);
    } else {
        draw.pools("pools");
    }
    let effect = draw.set(
        "effect",
        &["preempt", "fail_tasks", "hang_tasks", "unusable", "no_capacity", "shortage"],
    );
    let is_of_market = ["no_capacity", "shortage"].contains(&effect);
    let (key, options) =
        draw.pick(&[("at", PERIODS), ("every", LONG), ("on", &["boot", "return"])]);
    if key == "on" && is_of_market {
        draw.set("at", PERIODS);
    } else {
        draw.set(key, options);
    }
    if is_by_offering && key != "on" {
        draw.maybe(2, &[("per", &["offering", "type", "family", "zone"])]);
    }
    if !is_of_market {
        if key == "on" {
            draw.set("chance", &["20%", "60%"])
        } else {
            draw.set("nodes", &["1", "50%", "100%"])
        };
    }
    if effect == "fail_tasks" {
        draw.maybe(2, &[("after", SHORT)]);
    }
    if effect != "preempt" {
        draw.maybe(2, &[("lasts", LONG)]);
    }
}
