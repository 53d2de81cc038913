//! The sealed test's interval, and the outcome that follows from it.

use std::fmt;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Pair, mean};

const MOST_BROKEN_SHARE: f64 = 0.05;
const NO_MOVEMENT_MARGIN: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Improved,
    Regressed,
    NoMovement,
    Unresolved,
    Broken,
}

impl Outcome {
    pub fn of(pairs: &[Pair], result: Option<&SealedResult>) -> Self {
        let trials = pairs.iter().flat_map(|pair| [pair.incumbent, pair.challenger]);
        let broken = trials.filter(Option::is_none).count();
        if broken as f64 > MOST_BROKEN_SHARE * (2 * pairs.len()) as f64 {
            return Self::Broken;
        }
        match result {
            Some(result) if result.low > 0.0 => Self::Improved,
            Some(result) if result.high < 0.0 => Self::Regressed,
            Some(result) if result.low.abs().max(result.high) <= NO_MOVEMENT_MARGIN => {
                Self::NoMovement
            }
            _ => Self::Unresolved,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Improved => "improved",
            Self::Regressed => "regressed",
            Self::NoMovement => "no-movement",
            Self::Unresolved => "unresolved",
            Self::Broken => "broken",
        })
    }
}

/// Mean scores and the gain, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SealedResult {
    pub baseline: f64,
    pub r#final: f64,
    /// Broken trials count against this, though they are in neither mean.
    pub gain: f64,
    pub low: f64,
    pub high: f64,
    pub n: usize,
}

impl SealedResult {
    /// A paired t interval, with one +1 and one −1 added to the differences. Without them, a
    /// small pass/fail sample that happens to agree throughout gets an interval of no width.
    ///
    /// `None` where either side has no score at all.
    pub fn compare(pairs: &[Pair]) -> Option<Self> {
        let padded = || pairs.iter().map(Pair::difference).chain([1.0, -1.0]);
        let count = (pairs.len() + 2) as f64;
        let centre = mean(padded())?;
        let variance = padded().map(|d| (d - centre).powi(2)).sum::<f64>() / (count - 1.0);
        let quantile = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975);
        let margin = quantile * (variance / count).sqrt();
        Some(Self {
            baseline: mean(pairs.iter().filter_map(|pair| pair.incumbent))?,
            r#final: mean(pairs.iter().filter_map(|pair| pair.challenger))?,
            gain: mean(pairs.iter().map(Pair::difference))?,
            low: (centre - margin).max(-1.0),
            high: (centre + margin).min(1.0),
            n: pairs.len(),
        })
    }

    /// For a search that ended where it began: the gain is known to be none.
    pub fn unchanged(pairs: &[Pair]) -> Option<Self> {
        Some(Self { gain: 0.0, low: 0.0, high: 0.0, ..Self::compare(pairs)? })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{seeded_rng, stats::coin_pair};

    fn pairs(groups: &[(usize, Option<f64>, Option<f64>)]) -> Vec<Pair> {
        let repeat = |&(n, incumbent, challenger)| vec![Pair { incumbent, challenger }; n];
        groups.iter().flat_map(repeat).collect()
    }

    fn outcome(groups: &[(usize, Option<f64>, Option<f64>)]) -> Outcome {
        let pairs = pairs(groups);
        Outcome::of(&pairs, SealedResult::compare(&pairs).as_ref())
    }

    const WRONG: Option<f64> = Some(0.0);
    const RIGHT: Option<f64> = Some(1.0);

    #[test]
    fn matches_an_interval_worked_by_hand() {
        // Padded: five +1, four 0, one −1. Mean 0.4, variance 4.4/9, t(9) = 2.262157.
        let result =
            SealedResult::compare(&pairs(&[(4, WRONG, RIGHT), (4, RIGHT, RIGHT)])).unwrap();
        assert_eq!((result.baseline, result.r#final, result.gain, result.n), (0.5, 1.0, 0.5, 8));
        assert!((result.low + 0.10018).abs() < 1e-4 && (result.high - 0.90018).abs() < 1e-4);
    }

    #[test]
    fn every_outcome_is_reached() {
        assert_eq!(outcome(&[(20, WRONG, RIGHT), (20, RIGHT, RIGHT)]), Outcome::Improved);
        assert_eq!(outcome(&[(20, RIGHT, WRONG), (20, RIGHT, RIGHT)]), Outcome::Regressed);
        assert_eq!(outcome(&[(200, RIGHT, RIGHT)]), Outcome::NoMovement);
        assert_eq!(outcome(&[(10, RIGHT, RIGHT)]), Outcome::Unresolved);
        assert_eq!(outcome(&[(90, WRONG, RIGHT), (10, WRONG, None)]), Outcome::Improved);
        assert_eq!(outcome(&[(89, WRONG, RIGHT), (11, WRONG, None)]), Outcome::Broken);
        assert_eq!(outcome(&[(5, None, None)]), Outcome::Broken);
        assert_eq!(outcome(&[]), Outcome::Unresolved);
    }

    #[test]
    fn the_interval_covers_the_truth_in_small_samples() {
        let mut rng = seeded_rng(&"coverage");
        for (n, before, after) in [(10, 0.9, 0.98), (10, 0.5, 0.5), (20, 0.1, 0.8), (60, 0.4, 0.6)]
        {
            let covered = (0..1000).filter(|_| {
                let sample: Vec<_> = (0..n).map(|_| coin_pair(&mut rng, before, after)).collect();
                let result = SealedResult::compare(&sample).unwrap();
                (result.low..=result.high).contains(&(after - before))
            });
            assert!(covered.count() >= 930, "{n} pairs, {before} to {after}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn swapping_sides_mirrors_an_interval_that_holds_its_gain(
            scores in prop::collection::vec((0.0..=1.0, 0.0..=1.0), 1..60)
        ) {
            let side = |a, b| Pair { incumbent: Some(a), challenger: Some(b) };
            let forward: Vec<_> = scores.iter().map(|&(a, b)| side(a, b)).collect();
            let backward: Vec<_> = scores.iter().map(|&(a, b)| side(b, a)).collect();
            let forward = SealedResult::compare(&forward).unwrap();
            let backward = SealedResult::compare(&backward).unwrap();
            prop_assert!(forward.low <= forward.gain && forward.gain <= forward.high);
            prop_assert!((forward.low + backward.high).abs() < 1e-9);
        }
    }
}
