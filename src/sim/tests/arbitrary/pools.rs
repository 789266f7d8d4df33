//! A pool, drawn at random.

use std::path::Path;

use super::{Drawer, LONG, PERIODS, SHORT};

pub(super) fn pool(draw: &mut Drawer, name: &str, price_factor: f64, folder: &Path) {
    draw.line(format!("[pools.{name}]"));
    draw.set("nodes", &["1", "2", "3", "6"]);
    draw.set("slots", &["2", "4", "7"]);
    let price = match draw.one_in(4) {
        true => format!("{{ file = '{}' }}", draw.data_file(folder, &format!("prices-x{price_factor}"))),
        false => format!("{}/h", 0.31 * price_factor),
    };
    draw.set("price", &[&price]);
    draw.maybe(
        2,
        &[
            ("boot", SHORT),
            ("memory", &["4GB", "6GB"]),
            ("preemption.notice", &["30s", "2m"]),
            ("preemption.outage", LONG),
        ],
    );
    draw.maybe(
        3,
        &[
            ("cold_start", &["true"]),
            ("speed", &["0.7", "2"]),
            ("oom", &["all_tasks"]),
            ("preemption.then", &["replace"]),
        ],
    );
    draw.maybe(
        5,
        &[("max_tasks", &["1", "5"]), ("preemption.max_lifetime", &["40m", "1h"]), ("billing.minimum", PERIODS)],
    );
    draw.maybe(5, &[("billing.increment", PERIODS), ("billing.free_if_preempted_within", &["10m", "1h"])]);
    draw.maybe(6, &[("dispatch", SHORT), ("start_gap", &["5s", "1m"])]);
    let (key, options) = draw
        .pick(&[("preemption.rate", &["30%/h", "80%/h"][..]), ("preemption.lifetime", &["30m", "exponential(1h)"])]);
    draw.maybe(2, &[(key, options)]);
    if draw.one_in(4) {
        let file = draw.data_file(folder, "capacity");
        draw.set("preemption.trace", &[&file]);
        draw.maybe(2, &[("preemption.trace_start", &["0s", "7m"]), ("preemption.trace_scale", &["0.5", "2"])]);
    }
    if draw.one_in(3) {
        draw.set("health.after_failures", &["1", "3"]);
        draw.maybe(
            2,
            &[
                ("health.unusable_for", PERIODS),
                ("health.action", &["reboot", "exclude"]),
                ("health.max_share", &["30%"]),
            ],
        );
    }
}
