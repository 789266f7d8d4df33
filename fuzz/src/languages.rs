//! Units, conditions and autoscale formulas.

use std::sync::LazyLock;

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::error::Result;
use crate::formats::Files;
use crate::formula::{Formula, MetricSamples, PoolFacts, PoolState, traps};
use crate::scenario::{Condition, Metric, Source, Statistic};
use crate::units::{Bytes, Dist, Hazard, Price, Quantity, Rate, Schedule, Share, Span, Window};

pub(crate) fn units(bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(span) = text.parse::<Span>() {
        assert_eq!(span.to_string().parse(), Ok(span));
    }
    if let Ok(size) = text.parse::<Bytes>() {
        assert_eq!(size.to_string().parse(), Ok(size));
    }
    assert!(text.parse().ok().is_none_or(|Share(share)| (0.0..=1.0).contains(&share)));
    assert!(text.parse().ok().is_none_or(|rate: Rate| rate.per_hour().is_finite()));
    assert!(text.parse().ok().is_none_or(|price: Price| price.per_hour.is_finite()));
    assert!(text.parse().ok().and_then(Hazard::mean_life).is_none_or(|life| life <= Span::FOREVER));
    if let Ok(window) = text.parse::<Window>() {
        let schedule = Schedule::new(&[(window, true)], false);
        assert!(
            schedule.values().any(|is_inside| is_inside) && !schedule.at(Span::DAY).1.is_zero()
        );
    }
    draw::<u32>(&text).or(draw::<Bytes>(&text)).or(draw::<Span>(&text))
}

fn draw<T: Quantity>(text: &str) -> Result<()> {
    let dist = Dist::parse(text, |_| Ok(vec![T::from_magnitude(1.0)]))?;
    assert!(dist.mean() >= 0.0);
    assert!([0.0, 0.1, 0.5, 0.999_999].map(|share| dist.quantile(share)).is_sorted());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for drawn in [(); 4].map(|()| dist.sample(&mut rng)) {
        assert!(dist.max().is_none_or(|most| drawn <= most));
    }
    Ok(())
}

pub(crate) fn conditions(bytes: &[u8]) -> Result<()> {
    static METRICS: LazyLock<Vec<Metric>> = LazyLock::new(|| {
        Source::open(&Files::default(), "checkpointing").unwrap().resolve().unwrap().metrics()
    });
    let condition = Condition::parse(&String::from_utf8_lossy(bytes), &METRICS)?;
    assert!(condition.value.is_finite());
    if let Statistic::Quantile(share) = condition.statistic {
        assert!(share > 0.0 && share < 1.0);
    }
    assert_eq!(Condition::parse(&condition.text, &METRICS), Ok(condition));
    Ok(())
}

pub(crate) fn formulas(bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    let formula = Formula::parse(&text).map_err(|error| error.locate("input", &text))?;
    let now = Timestamp::from_second(1_700_000_000).unwrap();
    let mut samples = MetricSamples::until(now);
    for metric in formula.metrics() {
        samples.give(metric, &[0.0, 3.0, 3.0, 250.0]);
    }
    let pool = PoolState {
        target_dedicated: 2,
        target_spot: 3,
        dedicated_nodes: 2,
        spot_nodes: 1,
        slots_per_node: 4,
    };
    let evaluation = formula.evaluate(now, &pool, &samples, &mut || 0.5);
    assert!(evaluation.results().contains("$NodeDeallocationOption="));
    // These evaluate it many times over, so only some inputs pay for them.
    if bytes.len().is_multiple_of(8) {
        let facts = PoolFacts {
            start_time: now,
            lag: Span::MINUTE,
            interval: Span::MINUTE * 5,
            slots_per_node: 4,
            tasks_per_node: 2,
            has_dedicated: true,
            has_spot: true,
            keeps_preempted: true,
        };
        traps(&formula, &facts);
        formula.largest_pool(now, 4);
    }
    evaluation.outcome().map(drop).map_err(|failure| failure.locate("input"))
}
