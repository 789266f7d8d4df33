//! The rules of ARC's HorizontalRunnerAutoscaler.

use super::overrides::{self, Windows};
use super::setting::{Setting, SettingField};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::note::Code;
use crate::units::{Span, parse_number};

/// What a HorizontalRunnerAutoscaler adds to its bounds.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunnerScaling {
    /// As a scenario names it.
    pub(crate) metric: Option<Setting<&'static str>>,
    pub(crate) schedule: Option<Setting<Windows>>,
    pub(crate) scale_down_delay: Option<Setting<Span>>,
    pub(crate) reservation: Option<Setting<Span>>,
    pub(crate) up_threshold: Option<Setting<f64>>,
    pub(crate) down_threshold: Option<Setting<f64>>,
    pub(crate) up_factor: Option<Setting<f64>>,
    pub(crate) down_factor: Option<Setting<f64>>,
    /// Each stands in place of its factor.
    pub(crate) up_adjustment: Option<Setting<u32>>,
    pub(crate) down_adjustment: Option<Setting<u32>>,
}

impl RunnerScaling {
    /// `is_shared` runners serve an organisation or an enterprise, not one repository.
    pub(super) fn read(spec: &SettingField, is_shared: bool) -> Result<Self> {
        let delay = spec.get("scaleDownDelaySecondsAfterScaleOut").count()?;
        let mut scaling = Self {
            scale_down_delay: delay
                .map(|delay| delay.map(|seconds| Span::from_secs(seconds.into()))),
            schedule: overrides::read(&spec.get("scheduledOverrides"))?,
            ..Self::default()
        };
        scaling.read_triggers(&spec.get("scaleUpTriggers"))?;
        scaling.read_metrics(&spec.get("metrics"), is_shared)?;
        Ok(scaling)
    }

    fn read_triggers(&mut self, triggers: &SettingField) -> Result<()> {
        for (index, trigger) in triggers.items().iter().enumerate() {
            if index > 0 {
                trigger.warn(
                    Code::SettingLeftOut,
                    format!(
                        "scale-up trigger {} is left out: only the first is modelled",
                        index + 1
                    ),
                );
                continue;
            }
            let event = trigger.get("githubEvent");
            if let Some(kind) = ["checkRun", "pullRequest", "push"]
                .into_iter()
                .find(|kind| event.peek(kind).exists())
            {
                trigger.warn(Code::Approximated, format!(
                    "the {kind} trigger is modelled as workflowJob: one runner for each queued job"
                ));
            }
            trigger.skip(&["githubEvent"]);
            // ARC ignores the amount of a workflowJob trigger.
            if trigger.peek("amount").is("1") || event.peek("workflowJob").exists() {
                trigger.get("amount");
            } else {
                trigger.warn_of_unmodelled(&[("amount", "each event reserves one runner")]);
            }
            let duration = trigger.get("duration");
            // ARC takes zero as unset.
            let given = duration.parse(str::parse::<Span>)?.filter(|given| !given.value.is_zero());
            self.reservation = Some(given.unwrap_or_else(|| duration.gives(Span::MINUTE * 10)));
            self.metric = Some(triggers.gives("webhook"));
        }
        Ok(())
    }

    /// ARC checks none of these numbers.
    fn read_busy_metric(&mut self, metric: &SettingField) -> Result<()> {
        const NEVER_UP: &str = "so the runners can never scale up";
        let threshold = metric.get("scaleUpThreshold");
        self.up_threshold =
            threshold.number(0.0, 1.0, &format!("above all the runners, {NEVER_UP}"))?;
        let factor = metric.get("scaleUpFactor");
        let is_above_one = |field: &SettingField| {
            field.text().and_then(|text| parse_number(text).ok()).is_some_and(|it| it > 1.0)
        };
        let effect = if is_above_one(&factor) { "above poolsim's limit" } else { NEVER_UP };
        self.up_factor = factor.number(1.0, limits::SCALE_UP_FACTOR, effect)?;
        if self.up_factor.is_some()
            && factor.text().and_then(|text| parse_number(text).ok()) == Some(1.0)
        {
            factor.warn(Code::SettingStalls, format!("scaleUpFactor is 1, {NEVER_UP}"));
        }
        if is_above_one(&threshold) {
            self.up_factor = Some(threshold.gives(1.0));
        }
        self.down_threshold =
            metric.get("scaleDownThreshold").number(0.0, 1.0, "above all the runners")?;
        self.down_factor = metric.get("scaleDownFactor").number(
            0.0,
            1.0,
            "so ARC adds runners when they are idle",
        )?;
        self.up_adjustment = adjustment(metric, "scaleUpAdjustment", "scaleUpFactor")?;
        self.down_adjustment = adjustment(metric, "scaleDownAdjustment", "scaleDownFactor")?;
        self.up_adjustment.take_if(|_| is_above_one(&threshold));
        Ok(())
    }

    fn read_metrics(&mut self, metrics: &SettingField, is_shared: bool) -> Result<()> {
        let mut kinds = Vec::new();
        for metric in metrics.items() {
            let kind = metric.get("type");
            if kind.is("PercentageRunnersBusy") {
                self.read_busy_metric(&metric)?;
                kinds.push("busy");
            } else if kind.is("TotalNumberOfQueuedAndInProgressWorkflowRuns") {
                if metric.get("repositoryNames").items().is_empty() && is_shared {
                    metric.warn(Code::SettingStalls, "the queue metric of an organisation's runners needs repositoryNames: without them ARC reports \
                         an error and never scales. The scenario scales as if they were given");
                }
                kinds.push("queue");
            } else {
                let remedy =
                    "write PercentageRunnersBusy or TotalNumberOfQueuedAndInProgressWorkflowRuns";
                let cause = format!(
                    "{} is not one of ARC's metrics",
                    quoted(kind.text().unwrap_or_default())
                );
                return Err(metric.refuse(Error::new(cause).help(remedy)));
            }
        }
        let name = match kinds[..] {
            [] => return Ok(()),
            [only] => only,
            ["busy", "queue"] => "busy_then_queue",
            _ => {
                let remedy = "keep one, or PercentageRunnersBusy and then TotalNumberOfQueuedAndInProgressWorkflowRuns";
                return Err(metrics
                    .refuse(Error::new("ARC does not allow these metrics together").help(remedy)));
            }
        };
        self.metric = Some(metrics.gives(name));
        Ok(())
    }
}

/// ARC takes zero as unset.
fn adjustment<'a>(
    metric: &SettingField<'a>,
    key: &'a str,
    factor: &'a str,
) -> Result<Option<Setting<u32>>> {
    let field = metric.get(key);
    let adjustment = field.size()?.filter(|runners| runners.value > 0);
    if adjustment.is_some() && metric.peek(factor).exists() {
        return Err(field.refuse(
            Error::new(format!("ARC does not allow this beside {factor}")).help("keep one of them"),
        ));
    }
    Ok(adjustment)
}
