//! A setup with its replications so far. Every kind of study simulates through `Runner::evaluate`.

use std::borrow::BorrowMut;
use std::sync::Arc;

use super::runner::ReplicationJob;
use super::samples::Samples;
use super::{MetricColumn, Runner, Setup};
use crate::error::Result;

#[derive(Clone)]
pub(super) struct PointEvaluation<'a> {
    pub(super) setup: &'a Setup,
    pub(super) samples: Samples,
}

impl<'a> PointEvaluation<'a> {
    /// With no replications yet. They will be numbered from 0.
    pub(super) fn new(setup: &'a Setup, layouts: &[Arc<[MetricColumn]>]) -> Self {
        Self { setup, samples: Samples::new(layouts[setup.layout].clone(), 0) }
    }

    /// The same setup with no replications yet, to be numbered from `first`.
    pub(super) fn restarted_at(&self, first: u32) -> Self {
        Self { setup: self.setup, samples: Samples::new(self.samples.columns.clone(), first) }
    }
}

impl Runner<'_> {
    /// Brings each evaluation, owned or borrowed, up to the count of replications beside it.
    ///
    /// `done` gets each that was simulated, with its index, as soon as it is complete and in order.
    pub(super) fn evaluate<'a, E: BorrowMut<PointEvaluation<'a>>>(
        &mut self,
        targets: impl IntoIterator<Item = (E, u32)>,
        mut done: impl FnMut(usize, E),
    ) -> Result<()> {
        let mut jobs = Vec::new();
        let mut open = Vec::new();
        for (mut evaluation, count) in targets {
            let PointEvaluation { setup, samples } = evaluation.borrow_mut();
            samples.repeat_if_deterministic(count);
            jobs.push(ReplicationJob {
                setup,
                numbers: samples.first + samples.len..samples.first + count.max(samples.len),
            });
            open.push(Some((evaluation, count)));
        }
        self.run(jobs, |index, sample| {
            let Some((mut evaluation, count)) = open[index].take() else { return };
            let samples = &mut evaluation.borrow_mut().samples;
            samples.push(sample);
            if samples.len == count {
                done(index, evaluation);
            } else {
                open[index] = Some((evaluation, count));
            }
        })
    }
}
