//! Inference with whole runs as the unit. More instances measure one run better, but say nothing
//! about the next run.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::mean;
use crate::Digest;

/// Derives from `seed` the seed of a later run that must see different training instances.
pub fn fresh_seed(seed: u64, start: usize) -> u64 {
    // 48 bits are few enough for any JSON parser to hold exactly.
    Digest::of(&("fresh start", seed, start)).as_u64() >> 16
}

/// The result of one run, or the difference between a pair of runs.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Observation {
    pub value: f64,
    /// The standard error that is due to the sampling of instances alone.
    pub error: f64,
}

impl Observation {
    /// Averages one value per instance. With no values the result is exactly 0, which is the gain
    /// of an unchanged artifact.
    pub fn of(values: &[f64]) -> Self {
        let value = mean(values.iter().copied()).unwrap_or(0.0);
        Self { value, error: deviation(values) / (values.len().max(1) as f64).sqrt() }
    }

    /// The mean of `own` minus the mean of `other`. Lists of equal length are taken to be paired by
    /// instance.
    pub fn between(own: &[f64], other: &[f64]) -> Self {
        if own.len() == other.len() {
            return Self::of(&Vec::from_iter(own.iter().zip(other).map(|(a, b)| a - b)));
        }
        let [own, other] = [own, other].map(Self::of);
        Self { value: own.value - other.value, error: own.error.hypot(other.error) }
    }

    /// The mean of independent observations.
    pub fn pooled(parts: &[Self]) -> Self {
        let squares: f64 = parts.iter().map(|part| part.error.powi(2)).sum();
        let value = mean(parts.iter().map(|part| part.value)).unwrap_or(0.0);
        Self { value, error: squares.sqrt() / parts.len().max(1) as f64 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OverRuns {
    pub mean: f64,
    /// The confidence interval. It is `None` if fewer than two runs changed anything, or if all
    /// agree exactly, because neither case shows how runs vary.
    pub interval: Option<[f64; 2]>,
}

impl OverRuns {
    /// A t interval, widened so that `comparisons` of them all hold with a chance of 95%. A few
    /// runs may agree by luck, so their spread is taken to be at least that of their instances.
    ///
    /// `reuse` is the fraction of all rows that each run is tested on, or 0 for generated
    /// instances. The sampling error of those rows is common to every run, so more runs do not
    /// reduce it.
    pub fn of(runs: &[Observation], comparisons: usize, reuse: f64) -> Option<Self> {
        /// A spread below this is only rounding error.
        const MIN_SPREAD: f64 = 1e-9;
        let values = Vec::from_iter(runs.iter().map(|run| run.value));
        let centre = mean(values.iter().copied())?;
        let noise = mean(runs.iter().map(|run| run.error.powi(2)))?.sqrt();
        let spread = Some(deviation(&values).max(noise)).filter(|spread| *spread > MIN_SPREAD);
        // The exact zeros of unchanged runs would make a lone small effect look well measured.
        let changed = runs.iter().filter(|run| **run != Observation::default()).count();
        let t_value = quantile(runs.len(), confidence(comparisons)).filter(|_| changed > 1);
        let error =
            spread.map(|spread| (spread / (runs.len() as f64).sqrt()).hypot(noise * reuse.sqrt()));
        let margin = error.zip(t_value).map(|(error, t)| t * error);
        Some(Self {
            mean: centre,
            interval: margin.map(|margin| [centre - margin, centre + margin]),
        })
    }
}

/// The smallest true mean that `runs` runs with this standard deviation detect with about 80%
/// power.
pub fn smallest_effect(runs: usize, comparisons: usize, deviation: f64) -> Option<f64> {
    let t_value = quantile(runs, confidence(comparisons))? + quantile(runs, 0.8)?;
    Some(t_value * deviation / (runs as f64).sqrt())
}

/// The one-sided confidence level, with Bonferroni's correction.
fn confidence(comparisons: usize) -> f64 {
    1.0 - 0.025 / comparisons.max(1) as f64
}

fn quantile(runs: usize, chance: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, runs as f64 - 1.0).ok()?.inverse_cdf(chance))
}

fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied()).unwrap_or(0.0);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    (squares / (values.len().max(2) - 1) as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use rand::Rng;

    use super::*;
    use crate::seeded_rng;

    fn exact(values: &[f64]) -> Vec<Observation> {
        values.iter().map(|&value| Observation { value, error: 0.0 }).collect()
    }

    fn normal(rng: &mut impl Rng) -> f64 {
        (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0
    }

    #[test]
    fn matches_intervals_worked_by_hand() {
        // The deviation is 0.1. With two degrees of freedom, t is 4.3027, and 6.2053 for two tests.
        for (comparisons, t) in [(1, 4.3027), (2, 6.2053)] {
            let found = OverRuns::of(&exact(&[0.1, 0.2, 0.3]), comparisons, 0.0).unwrap();
            let [low, high] = found.interval.unwrap();
            assert!((high - 0.2 - t * 0.1 / 3f64.sqrt()).abs() < 1e-4, "{found:?}");
            assert!((low + high - 0.4).abs() < 1e-9);
        }
    }

    #[test]
    fn runs_that_agree_by_luck_show_nothing() {
        let lucky = [Observation::of(&[1.0, 0.0, 0.0, 0.0, 0.0]); 3];
        assert!(OverRuns::of(&lucky, 1, 0.0).unwrap().interval.unwrap()[0] < 0.0);
        for values in [&[0.3][..], &[0.0; 5], &[0.1; 3]] {
            assert_eq!(OverRuns::of(&exact(values), 1, 0.0).unwrap().interval, None);
        }
        assert_eq!(OverRuns::of(&[], 1, 0.0), None);
    }

    #[test]
    fn one_run_that_changed_among_unchanged_ones_gives_no_interval() {
        let (unchanged, changed) =
            (Observation::of(&[]), Observation { value: 0.025, error: 0.025 });
        let lone = OverRuns::of(&[unchanged, unchanged, changed], 1, 0.0).unwrap();
        assert_eq!(lone, OverRuns { mean: 0.025 / 3.0, interval: None });
        assert!(OverRuns::of(&[unchanged, changed, changed], 1, 0.0).unwrap().interval.is_some());
    }

    #[test]
    fn no_number_of_seeds_makes_ten_rows_say_more_than_ten_rows_can() {
        let run = Observation::of(&[1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.0]);
        let low = |reuse| OverRuns::of(&[run; 1000], 1, reuse).unwrap().interval.unwrap()[0];
        assert!(low(1.0) < run.value - 1.96 * run.error);
        assert!(low(1.0) < 0.0);
        assert!(low(0.0) > 0.28);
    }

    #[test]
    fn shared_instances_cancel_and_others_add() {
        let (own, other) = ([1.0, 0.0, 1.0, 0.0], [0.5, -0.5, 0.5, -0.5]);
        assert_eq!(Observation::between(&own, &other), Observation { value: 0.5, error: 0.0 });
        assert_eq!(Observation::between(&own, &[]), Observation::of(&own));
        let parts = [(0.1, 0.3), (0.3, 0.4)].map(|(value, error)| Observation { value, error });
        assert_eq!(Observation::pooled(&parts), Observation { value: 0.2, error: 0.25 });
    }

    #[test]
    fn four_arms_that_do_nothing_claim_something_one_time_in_twenty() {
        let mut rng = seeded_rng(&"arms");
        let mut misses = || {
            let runs = exact(&[(); 5].map(|()| normal(&mut rng)));
            let [low, high] = OverRuns::of(&runs, 4, 0.0).unwrap().interval.unwrap();
            low > 0.0 || high < 0.0
        };
        let claims = (0..2000).filter(|_| [(); 4].map(|()| misses()).contains(&true)).count();
        assert!((70..130).contains(&claims), "{claims}");
    }

    #[test]
    fn the_smallest_effect_is_found_about_four_times_in_five() {
        let mut rng = seeded_rng(&"power");
        for (runs, comparisons) in [(3, 2), (5, 1), (20, 3)] {
            let effect = smallest_effect(runs, comparisons, 1.0).unwrap();
            let found = (0..1000).filter(|_| {
                let values = Vec::from_iter((0..runs).map(|_| effect + normal(&mut rng)));
                OverRuns::of(&exact(&values), comparisons, 0.0).unwrap().interval.unwrap()[0] > 0.0
            });
            let found = found.count();
            assert!((700..860).contains(&found), "{runs} runs: {found}");
        }
        assert_eq!(smallest_effect(1, 1, 1.0), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn more_comparisons_never_narrow_an_interval(
            runs in prop::collection::vec((-1.0..1.0, 0.01..0.3), 2..30),
            comparisons in 1usize..50,
        ) {
            let runs = Vec::from_iter(runs.iter().map(|&(value, error)| Observation { value, error }));
            let [few, more] = [comparisons, comparisons + 1].map(|n| OverRuns::of(&runs, n, 0.0).unwrap());
            let ([low, high], [lower, higher]) = (few.interval.unwrap(), more.interval.unwrap());
            prop_assert!(lower < low);
            prop_assert!(low < few.mean);
            prop_assert!(few.mean < high);
            prop_assert!(high < higher);
        }
    }
}
