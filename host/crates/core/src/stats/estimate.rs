//! A mean with its 95% interval.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::mean;

const SCORE_BOUNDS: [f64; 2] = [1.0, 0.0];
pub(super) const DIFFERENCE_BOUNDS: [f64; 2] = [1.0, -1.0];

/// A mean with its 95% t interval. The highest and lowest possible values are added to the sample
/// for the interval. Without them, a small pass/fail sample whose values all agree would get an
/// interval of zero width.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
    pub n: usize,
}

impl Estimate {
    /// Estimates the mean of scores, each from 0 to 1.
    pub fn of_scores(scores: impl IntoIterator<Item = f64>) -> Option<Self> {
        Self::of(&Vec::from_iter(scores), SCORE_BOUNDS)
    }

    /// Estimates the mean of differences between scores, each from −1 to 1.
    pub fn of_differences(differences: impl IntoIterator<Item = f64>) -> Option<Self> {
        Self::of(&Vec::from_iter(differences), DIFFERENCE_BOUNDS)
    }

    /// Estimates the mean over tasks from each task's scores, with equal weight for each task.
    /// Tasks of unequal size reduce the sample size to Kish's effective size.
    pub fn of_tasks(tasks: &[Vec<f64>]) -> Option<Self> {
        let tasks = || tasks.iter().filter(|scores| !scores.is_empty());
        let over_tasks = |value: &dyn Fn(f64) -> f64| {
            mean(tasks().filter_map(|scores| mean(scores.iter().copied().map(value))))
        };
        let (score, square) = (over_tasks(&|x| x)?, over_tasks(&|x| x * x)?);
        let size = tasks().count() as f64 / mean(tasks().map(|scores| 1.0 / scores.len() as f64))?;
        let centre = (size * score + 1.0) / (size + 2.0);
        let variance = (size * square + 1.0 - (size + 2.0) * centre * centre) / (size + 1.0);
        let [low, high] = interval_around((centre, variance.sqrt()), size, SCORE_BOUNDS)?;
        Some(Self { mean: score, low, high, n: tasks().map(Vec::len).sum() })
    }

    /// Estimates the mean of differences that were drawn from each stratum in proportion to its
    /// size. The variance between strata then counts only as far as their sizes are uncertain.
    pub(super) fn of_stratified_differences(values: &[f64], strata: &Strata) -> Option<Self> {
        let mut groups: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for (stratum, value) in strata.of_pairs.iter().zip(values) {
            groups.entry(*stratum).or_default().push(*value);
        }
        let (n, count) = (values.len() as f64, groups.len() as f64);
        // With under two values for each stratum, the variance within them is too poorly known.
        if count < 2.0 || n < 2.0 * count {
            return Self::of(values, DIFFERENCE_BOUNDS);
        }
        let within: f64 = groups.values().map(|group| squared_deviations(group)).sum();
        let between = (squared_deviations(values) - within * (n - 1.0) / (n - count)).max(0.0);
        // Rounding a stratum's share of the sample adds a variance of at most a quarter.
        let uncertain = count / (4.0 * n) + strata.rows.map_or(0.0, |rows| n / rows as f64);
        let (centre, deviation) = padded_spread(values, DIFFERENCE_BOUNDS);
        let variance = deviation.powi(2) - (1.0 - uncertain).max(0.0) * between / (n + 1.0);
        let quantile = StudentsT::new(0.0, 1.0, n - count + 2.0).ok()?.inverse_cdf(0.975);
        let margin = quantile * (variance / (n + 2.0)).sqrt();
        let [low, high] = [centre - margin, centre + margin].map(|end| end.clamp(-1.0, 1.0));
        let mean = mean(values.iter().copied())?;
        Some(Self { mean, low: low.min(mean), high: high.max(mean), n: values.len() })
    }

    fn of(values: &[f64], bounds: [f64; 2]) -> Option<Self> {
        let n = values.len();
        let [low, high] = interval_around(padded_spread(values, bounds), n as f64, bounds)?;
        Some(Self { mean: mean(values.iter().copied())?, low, high, n })
    }
}

/// The strata of a sample of pairs.
#[derive(Debug, Clone)]
pub struct Strata {
    /// The number of each pair's stratum.
    pub of_pairs: Vec<usize>,
    /// The number of rows from which the strata's sizes are known. It is `None` if they are exact.
    pub rows: Option<usize>,
}

fn squared_deviations(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied()).unwrap_or(0.0);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

fn interval_around(
    (centre, deviation): (f64, f64),
    size: f64,
    [max, min]: [f64; 2],
) -> Option<[f64; 2]> {
    let quantile = StudentsT::new(0.0, 1.0, size + 1.0).ok()?.inverse_cdf(0.975);
    let margin = quantile * deviation / (size + 2.0).sqrt();
    Some([centre - margin, centre + margin].map(|end| end.clamp(min, max)))
}

/// Returns the mean and the standard deviation of `values` with both `bounds` added to them.
pub(super) fn padded_spread(values: &[f64], bounds: [f64; 2]) -> (f64, f64) {
    let padded = || values.iter().copied().chain(bounds);
    let centre = mean(padded()).unwrap_or(0.0);
    let squares: f64 = padded().map(|value| (value - centre).powi(2)).sum();
    (centre, (squares / (values.len() + 1) as f64).sqrt())
}

/// The smallest gain on pass/fail scores whose interval is above zero, assuming that no pair is
/// lost. Returns `None` if even winning every pair is not enough.
pub fn smallest_gain(pairs: usize) -> Option<f64> {
    let winning = |won: usize| (0..pairs).map(move |pair| f64::from(pair < won));
    let estimates = (1..=pairs).filter_map(|won| Estimate::of_differences(winning(won)));
    estimates.into_iter().find(|estimate| estimate.low > 0.0).map(|estimate| estimate.mean)
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::seeded_rng;

    #[test]
    fn the_interval_of_a_score_covers_the_truth() {
        let mut rng = seeded_rng(&"score coverage");
        for (n, truth) in [(10, 0.5), (10, 0.95), (30, 0.1), (100, 0.7), (400, 0.3)] {
            let covered = (0..1000).filter(|_| {
                let scores = (0..n).map(|_| f64::from(rng.random_bool(truth)));
                let Estimate { low, high, .. } = Estimate::of_scores(scores).unwrap();
                (low..=high).contains(&truth)
            });
            assert!(covered.count() >= 930, "{n} instances at {truth}");
        }
        assert_eq!(Estimate::of_scores([]), None);
    }

    #[test]
    fn uneven_tasks_weigh_alike_and_the_interval_still_covers() {
        let even = Estimate::of_tasks(&[vec![0.0, 0.5], vec![], vec![1.0, 1.0]]).unwrap();
        let pooled = Estimate::of_scores([0.0, 0.5, 1.0, 1.0]).unwrap();
        assert!((even.low - pooled.low).abs() + (even.high - pooled.high).abs() < 1e-9);
        assert_eq!((even.mean, even.n), (0.625, 4));

        let mut rng = seeded_rng(&"task coverage");
        let covered = (0..1000).filter(|_| {
            let tasks = [(4, 0.6), (60, 0.1)]
                .map(|(n, truth)| (0..n).map(|_| f64::from(rng.random_bool(truth))).collect());
            let Estimate { low, high, .. } = Estimate::of_tasks(&tasks).unwrap();
            (low..=high).contains(&0.35)
        });
        assert!(covered.count() >= 930);
        assert_eq!(Estimate::of_tasks(&[vec![]]), None);
    }

    #[test]
    fn the_smallest_gain_is_as_worked_by_hand() {
        // 5 wins in 24: padded mean 5/26, margin 2.0595 × 0.4915 / √26 = 0.1985, which is more.
        assert_eq!(smallest_gain(24), Some(6.0 / 24.0));
        assert_eq!(smallest_gain(3), None);
    }
}
