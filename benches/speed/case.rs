//! The two cases that all sides simulate: 100 nodes of one slot, first come, first served.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::Exp1;

pub(crate) const NODES: usize = 100;
pub(crate) const MEAN_DURATION: f64 = 300.0;
pub(crate) const MEAN_LIFETIME: f64 = 3_600.0;
pub(crate) const MEAN_OUTAGE: f64 = 300.0;

/// Times are in seconds. A preempted task starts over, and keeps its place in the queue.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) arrivals_an_hour: u32,
    pub(crate) is_preemptible: bool,
    pub(crate) mean_wait: f64,
    pub(crate) wait_error: f64,
}

/// Its mean wait is Erlang C's.
pub(crate) const CASE_A: Case = Case {
    name: "A",
    arrivals_an_hour: 1_080,
    is_preemptible: false,
    mean_wait: 6.508,
    wait_error: 0.0,
};
/// Its mean wait was simulated apart from poolsim.
pub(crate) const CASE_B: Case = Case {
    name: "B",
    arrivals_an_hour: 960,
    is_preemptible: true,
    mean_wait: 42.4,
    wait_error: 0.2,
};

impl Case {
    pub(crate) fn mean_gap(&self) -> f64 {
        3_600.0 / f64::from(self.arrivals_an_hour)
    }

    /// The case with `times` as many nodes and arrivals.
    pub(crate) fn as_toml(&self, times: u32, tasks: u64) -> String {
        let (nodes, rate) = (NODES as u32 * times, self.arrivals_an_hour * times);
        let preemption = format!(
            "lifetime = 'exponential({MEAN_LIFETIME}s)', outage = 'exponential({MEAN_OUTAGE}s)'"
        );
        let preemption = if self.is_preemptible { &preemption[..] } else { "" };
        format!(
            "pools.p = {{ nodes = {nodes}, price = '1/h', preemption = {{ {preemption} }} }}
            workloads.w = {{ arrivals = '{rate}/h', count = {tasks}, duration = 'exponential({MEAN_DURATION}s)' }}"
        )
    }
}

#[inline]
pub(crate) fn exponential(rng: &mut Xoshiro256PlusPlus, mean: f64) -> f64 {
    mean * rng.sample::<f64, _>(Exp1)
}
