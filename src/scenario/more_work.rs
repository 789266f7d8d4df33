//! A workload with more to do, in whichever way it states its amount.

use super::spec::{Arrivals, Workload};
use super::{Edit, KeyPath, Resolved};
use crate::units::Rate;

impl Resolved {
    pub(crate) fn more_work(&self, workload: &Workload, factor: f64) -> Vec<Edit> {
        let key = |name| workload.key().at(name);
        let count = |key: KeyPath| {
            let count = self.number(&key).unwrap_or(1.0);
            Edit::advise(key, (count * factor).ceil() as u64)
        };
        match &workload.arrivals {
            Arrivals::Trace(trace) => {
                let (name, now) = if workload.is_pipeline() {
                    ("scale", trace.scale)
                } else {
                    ("load", trace.load)
                };
                vec![Edit::advise(key(name), (now * factor * 1e3).round() / 1e3)]
            }
            Arrivals::Every(gap) => {
                vec![Edit::advise(key("arrivals"), format!("every {}", gap.scaled(1.0 / factor)))]
            }
            Arrivals::Poisson(_) => {
                let parts =
                    self.source().keys_of(&key("arrivals")).into_iter().chain([key("arrivals")]);
                let faster = |part: KeyPath| {
                    let rate: Rate = self.source().given(&part)?.read()?;
                    let per_hour = (rate.count / rate.period.hours() * factor * 1e6).round() / 1e6;
                    Some(Edit::advise(part, format!("{per_hour}/h")))
                };
                parts.filter_map(faster).collect()
            }
            Arrivals::InFlight(_) => vec![count(key("in_flight"))],
            Arrivals::AtOnce => {
                let tasks = self.task_tables(workload).into_iter().map(|table| table.at("tasks"));
                let many =
                    Vec::from_iter(tasks.filter(|key| self.number(key) > Some(1.0)).map(count));
                if many.is_empty() { vec![count(key("count"))] } else { many }
            }
        }
    }
}
