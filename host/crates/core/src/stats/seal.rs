//! The sealed test's interval, and the outcome that follows from it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Estimate, Pair, Strata,
    estimate::{DIFFERENCE_BOUNDS, padded_spread},
    mean,
};

const MAX_BROKEN_SHARE: f64 = 0.05;
const NO_MOVEMENT_MARGIN: f64 = 0.05;

/// The conclusion of a test. A sealed test is `improved` or `regressed` if the gain's interval is
/// above or below zero, otherwise `no-movement` if it is within ±0.05, and otherwise `unresolved`.
/// It is `broken` if the evaluator failed in over 5% of the trials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Improved,
    Regressed,
    NoMovement,
    Unresolved,
    Broken,
}

impl Outcome {
    /// The outcome of a single problem. Its values are exact, so it needs no interval.
    pub fn of_values(baseline: Option<f64>, best: Option<f64>, rechecked: Option<f64>) -> Self {
        match baseline.zip(best) {
            None => Self::Broken,
            Some((baseline, best)) if best <= baseline => Self::NoMovement,
            _ if rechecked == best => Self::Improved,
            _ => Self::Unresolved,
        }
    }

    pub fn of(pairs: &[Pair], result: Option<&SealedResult>) -> Self {
        let trials = pairs.iter().flat_map(|pair| [pair.incumbent, pair.challenger]);
        let broken = trials.filter(Option::is_none).count();
        Self::of_interval(result.map(|result| [result.low, result.high]), broken, 2 * pairs.len())
    }

    /// Classifies an interval. It is based on `all` trials or runs, of which `broken` failed.
    pub fn of_interval(interval: Option<[f64; 2]>, broken: usize, all: usize) -> Self {
        match interval {
            _ if broken as f64 > MAX_BROKEN_SHARE * all as f64 => Self::Broken,
            Some([low, _]) if low > 0.0 => Self::Improved,
            Some([_, high]) if high < 0.0 => Self::Regressed,
            Some([low, high]) if low.abs().max(high) <= NO_MOVEMENT_MARGIN => Self::NoMovement,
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

/// The mean scores of the baseline and the final artifact, and the gain with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SealedResult {
    pub baseline: f64,
    pub r#final: f64,
    /// The mean paired difference. Broken trials count against it, though they are in neither mean
    /// score.
    pub gain: f64,
    pub low: f64,
    pub high: f64,
    /// The number of pairs.
    pub n: usize,
}

/// Formats the gain with its interval.
impl std::fmt::Display for SealedResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [gain, low, high] = [self.gain, self.low, self.high].map(|x| crate::text::signed(x, 2));
        write!(f, "{gain} (95% interval {low} to {high})")
    }
}

impl SealedResult {
    /// Compares the two sides. The interval's low end counts every broken trial as a loss for the
    /// challenger, and its high end as a win. Returns `None` if either side has no score at all.
    pub fn compare(pairs: &[Pair]) -> Option<Self> {
        Self::within(pairs, None)
    }

    fn within(pairs: &[Pair], strata: Option<&Strata>) -> Option<Self> {
        let estimate = |difference: fn(&Pair) -> f64| {
            let differences = Vec::from_iter(pairs.iter().map(difference));
            match strata {
                Some(strata) => Estimate::of_stratified_differences(&differences, strata),
                None => Estimate::of_differences(differences),
            }
        };
        let worst_case = estimate(Pair::difference)?;
        let best_case = estimate(Pair::best_case_difference)?;
        Some(Self {
            baseline: mean(pairs.iter().filter_map(|pair| pair.incumbent))?,
            r#final: mean(pairs.iter().filter_map(|pair| pair.challenger))?,
            gain: worst_case.mean,
            low: worst_case.low,
            high: best_case.high,
            n: pairs.len(),
        })
    }

    /// Like [`Self::compare`], but the gain is exactly zero if the search left the baseline
    /// `unchanged`.
    pub fn of(pairs: &[Pair], unchanged: bool) -> Option<Self> {
        Self::stratified(pairs, unchanged, None)
    }

    /// Like [`Self::of`], for pairs that were drawn in proportion from `strata`.
    pub fn stratified(pairs: &[Pair], unchanged: bool, strata: Option<&Strata>) -> Option<Self> {
        let result = Self::within(pairs, strata)?;
        Some(if unchanged { Self { gain: 0.0, low: 0.0, high: 0.0, ..result } } else { result })
    }
}

/// The total number of pairs that would resolve an unresolved test with 80% probability, if the
/// true gain and spread are those of `pairs`. A test is resolved when its interval excludes zero or
/// fits within the no-movement margin.
pub fn pairs_to_settle(pairs: &[Pair]) -> Option<usize> {
    /// The normal quantiles of 97.5% and of 80%, summed.
    const Z_SUM: f64 = 2.8;
    let gain = mean(pairs.iter().map(Pair::difference))?.abs();
    let (_, deviation) =
        padded_spread(&Vec::from_iter(pairs.iter().map(Pair::difference)), DIFFERENCE_BOUNDS);
    let needed = (Z_SUM * deviation / gain.max(NO_MOVEMENT_MARGIN - gain)).powi(2);
    Some((needed as usize).max(pairs.len() + 1).next_multiple_of(10))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use rand::seq::IndexedRandom;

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
        assert!((result.low + 0.10018).abs() < 1e-4);
        assert!((result.high - 0.90018).abs() < 1e-4);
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

    #[test]
    fn strata_narrow_the_interval_and_it_still_covers() {
        let (mut rng, tasks) = (seeded_rng(&"strata"), [(0.05, 0.9), (0.6, 0.6), (0.7, 0.3)]);
        for n in [10, 44, 120] {
            let (mut covered, mut width_ratio) = (0, 0.0);
            for first in 0..1000 {
                let of_pairs = Vec::from_iter((first..first + n).map(|place| place % 3));
                let pair = |&task: &usize| coin_pair(&mut rng, tasks[task].0, tasks[task].1);
                let sample = Vec::from_iter(of_pairs.iter().map(pair));
                let strata = Strata { of_pairs, rows: None };
                let result = SealedResult::stratified(&sample, false, Some(&strata)).unwrap();
                let plain = SealedResult::compare(&sample).unwrap();
                covered += u32::from((result.low..=result.high).contains(&0.15));
                width_ratio += (result.high - result.low) / (plain.high - plain.low) / 1000.0;
            }
            assert!(covered >= 935, "{covered} of 1000, with {n} pairs");
            assert!(width_ratio < if n > 10 { 0.8 } else { 0.95 }, "{width_ratio}, with {n} pairs");
        }
    }

    #[test]
    fn a_files_chance_mix_of_labels_does_not_pass_for_a_gain() {
        use rand::Rng;
        let mut rng = seeded_rng(&"label mix");
        let improved = (0..1000).filter(|_| {
            // The challenger wins every row of one label, and loses every row of the other.
            let winners = (0..400).filter(|_| rng.random_bool(0.5)).count() * 160 / 400;
            let sample = pairs(&[(winners, WRONG, RIGHT), (160 - winners, RIGHT, WRONG)]);
            let of_pairs = (0..160).map(|place| usize::from(place < winners)).collect();
            let strata = Strata { of_pairs, rows: Some(400) };
            SealedResult::stratified(&sample, false, Some(&strata)).unwrap().low > 0.0
        });
        assert!(improved.count() <= 35);
    }

    #[test]
    fn a_few_broken_trials_do_not_pass_for_a_regression() {
        assert_eq!(outcome(&[(460, RIGHT, RIGHT), (40, RIGHT, None)]), Outcome::Unresolved);
    }

    #[test]
    fn as_many_pairs_as_are_advised_usually_settle_it() {
        let seen = pairs(&[(9, WRONG, RIGHT), (4, RIGHT, WRONG), (27, RIGHT, RIGHT)]);
        let advised = pairs_to_settle(&seen).unwrap();
        let mut rng = seeded_rng(&"settle");
        let settled = (0..500).filter(|_| {
            let again: Vec<Pair> = (0..advised).map(|_| *seen.choose(&mut rng).unwrap()).collect();
            SealedResult::compare(&again).unwrap().low > 0.0
        });
        assert!((375..460).contains(&settled.count()), "{advised} pairs");
        assert_eq!(pairs_to_settle(&[]), None);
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
            prop_assert!(forward.low <= forward.gain);
            prop_assert!(forward.gain <= forward.high);
            prop_assert!((forward.low + backward.high).abs() < 1e-9);
        }
    }
}
