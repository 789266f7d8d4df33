//! A fault, drawn at random.

use super::{Drawer, LONG, PERIODS, SHORT};

pub(super) fn fault(draw: &mut Drawer, index: u32) {
    draw.line(format!("[faults.f{index}]"));
    draw.pools("pools");
    let effect = draw.set("effect", &["preempt", "fail_tasks", "hang_tasks", "unusable", "no_capacity"]);
    let (key, options) = draw.pick(&[("at", PERIODS), ("every", LONG), ("on", &["boot", "return"])]);
    if key == "on" && effect == "no_capacity" {
        draw.set("at", PERIODS);
    } else {
        draw.set(key, options);
    }
    if effect != "no_capacity" {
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
