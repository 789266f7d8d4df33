//! Azure Batch's autoscale language: parse and evaluate.
//!
//! `docs/formulas.md` describes the language, and lists what is assumed where Azure is silent.

mod evaluate;
mod file;
mod functions;
mod hints;
mod outcome;
mod parse;
mod probe;
mod samples;
mod syntax;
mod tokens;
mod traps;
mod value;

pub(crate) use evaluate::PoolState;
pub(crate) use file::{read, without_comments};
pub(crate) use outcome::Deallocation;
pub(crate) use probe::PoolFacts;
pub(crate) use samples::{AzureMetric, MetricSamples, Reading, SAMPLE_PERIOD};
pub(crate) use syntax::Formula;
pub(crate) use tokens::SyntaxError;
pub(crate) use traps::traps;
pub(crate) use value::parse_time;

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VALUES: [&str; 10] = [
        "0",
        "-2.5",
        "1e308",
        "x",
        "\"é\"",
        "time()",
        "TimeInterval_Year * 29000",
        "TimeInterval_Minute",
        "$ActiveTasks",
        "$ActiveTasks.GetSample(3)",
    ];
    const FORMS: [&str; 12] = [
        "# + @",
        "# - @",
        "# * @",
        "# / @",
        "# ? @ : -#",
        "(#).hour < @",
        "val(#, @)",
        "percentile(#, @)",
        "std(lg(#, @))",
        "time(#)",
        "$ActiveTasks.GetSample(#)",
        "$ActiveTasks.GetSample(#, @, 0)",
    ];

    fn expression() -> impl Strategy<Value = String> {
        prop::sample::select(&VALUES[..]).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
            let fill =
                |(form, a, b): (&str, String, String)| form.replace('#', &a).replace('@', &b);
            (prop::sample::select(&FORMS[..]), inner.clone(), inner).prop_map(fill)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(5_000) })]

        #[test]
        fn any_formula_and_any_start_of_one_ends_in_a_result_or_a_placed_error(value in expression(), cut in 0..80usize) {
            let whole = format!("$TargetDedicatedNodes = 9; y = {value}");
            let mut samples = MetricSamples::until(Timestamp::UNIX_EPOCH);
            samples.give(AzureMetric::ActiveTasks, &[1.0, 2.0]);
            let start = &whole[..whole.floor_char_boundary(cut)];
            if let Err(error) = Formula::parse(start) {
                prop_assert!(start.get(error.range).is_some());
            }
            let formula = Formula::parse(&whole).unwrap();
            let evaluation = formula.evaluate(Timestamp::UNIX_EPOCH, &PoolState::default(), &samples, &mut || 0.5);
            let target = if evaluation.outcome().is_ok() { "$TargetDedicatedNodes=9;" } else { "$TargetDedicatedNodes=0;" };
            prop_assert!(evaluation.results().starts_with(target));
        }
    }
}
