//! An item response model: a candidate's expected score on an instance is the logistic function of
//! its ability plus the instance's ease.
//!
//! The prior of an ability is its parent's ability plus a step. The posterior is the Gaussian around
//! its mode. Scores need not be pass or fail, so their variance is that of a coin times a dispersion,
//! which is fitted too. Only `libm` is used, so that every platform makes the same decisions.

use std::collections::BTreeMap;

/// The prior variance of an instance's ease, in log odds.
const EASE_VARIANCE: f64 = 2.0;
/// The prior dispersion of 1 counts for this many trials.
const DISPERSION_PRIOR_TRIALS: f64 = 8.0;
const MIN_DISPERSION: f64 = 0.01;
const NEWTON_STEPS: usize = 4;
/// A longer Newton step could overshoot where the logistic function is flat.
const MAX_NEWTON_STEP: f64 = 1.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Normal {
    pub mean: f64,
    pub variance: f64,
}

impl Normal {
    /// A gain counts only as far as it exceeds its uncertainty, so that luck is not paid for.
    pub fn sure_gain(self) -> f64 {
        (self.mean - self.deviation()).max(0.0)
    }

    pub fn deviation(self) -> f64 {
        self.variance.max(0.0).sqrt()
    }
}

/// What is known of an instance.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ease {
    /// The belief from the trials of candidates that are no longer fitted.
    prior: Normal,
    pub mean: f64,
    pub precision: f64,
}

impl Default for Ease {
    fn default() -> Self {
        let prior = Normal { mean: 0.0, variance: EASE_VARIANCE };
        Self { prior, mean: 0.0, precision: 1.0 / EASE_VARIANCE }
    }
}

impl Ease {
    /// Moves the evidence of one trial into the prior, when its candidate leaves the fit.
    pub fn absorb(&mut self, ability: f64, score: f64, dispersion: f64) {
        let expected = logistic(ability + self.mean);
        let (weight, Normal { mean, variance }) = (information(expected, dispersion), self.prior);
        let precision = 1.0 / variance + weight;
        let pull = mean / variance + weight * self.mean + (score - expected) / dispersion;
        self.prior = Normal { mean: pull / precision, variance: 1.0 / precision };
    }
}

pub(super) struct Candidate<'t> {
    /// The parent's place among the candidates. Without one, `step` is the prior of the ability.
    pub parent: Option<usize>,
    pub step: Normal,
    /// The ability from which the fit starts.
    pub start: f64,
    /// The candidate's scores, by the index of the instance.
    pub scores: &'t BTreeMap<usize, f64>,
}

#[derive(Debug, Clone)]
pub(super) struct Fit {
    abilities: Vec<f64>,
    covariance: Vec<Vec<f64>>,
    pub dispersion: f64,
}

/// A candidate's place, with its score on some instance.
type Observation = (usize, f64);

/// One instance's part in a Newton step.
struct InstanceTerms {
    gradient: f64,
    /// Each observation's candidate and information.
    weights: Vec<(usize, f64)>,
}

pub(super) fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

/// The Fisher information of a trial with this `expected` score.
pub(super) fn information(expected: f64, dispersion: f64) -> f64 {
    expected * (1.0 - expected) / dispersion
}

impl Fit {
    /// Fits the abilities of `candidates`, and updates the `eases` of the instances that they ran.
    pub fn new(candidates: &[Candidate], eases: &mut [Ease], dispersion: f64) -> Self {
        let mut columns: BTreeMap<usize, Vec<Observation>> = BTreeMap::new();
        for (place, candidate) in candidates.iter().enumerate() {
            for (instance, score) in candidate.scores {
                columns.entry(*instance).or_default().push((place, *score));
            }
        }
        let abilities = candidates.iter().map(|candidate| candidate.start).collect();
        let mut fit = Self { abilities, covariance: Vec::new(), dispersion };
        for _ in 0..NEWTON_STEPS {
            fit.newton_step(candidates, &columns, eases);
        }
        fit.dispersion = fit.residual_dispersion(&columns, eases);
        fit
    }

    pub fn ability(&self, place: usize) -> Normal {
        Normal { mean: self.abilities[place], variance: self.covariance[place][place] }
    }

    /// The belief about the ability of `a` minus that of `b`.
    pub fn difference(&self, a: usize, b: usize) -> Normal {
        let c = &self.covariance;
        Normal {
            mean: self.abilities[a] - self.abilities[b],
            variance: (c[a][a] + c[b][b] - 2.0 * c[a][b]).max(0.0),
        }
    }

    /// Takes one Newton step. No two eases share a trial, so they are eliminated first, and only a
    /// matrix of the candidates is inverted.
    fn newton_step(
        &mut self,
        candidates: &[Candidate],
        columns: &BTreeMap<usize, Vec<Observation>>,
        eases: &mut [Ease],
    ) {
        let (mut gradient, mut precision) = self.prior_terms(candidates);
        let mut instances = Vec::with_capacity(columns.len());
        for (instance, column) in columns {
            let ease = &mut eases[*instance];
            let pull = (ease.prior.mean - ease.mean) / ease.prior.variance;
            let mut terms = InstanceTerms { gradient: pull, weights: Vec::new() };
            ease.precision = 1.0 / ease.prior.variance;
            for &(place, score) in column {
                let expected = logistic(self.abilities[place] + ease.mean);
                let weight = information(expected, self.dispersion);
                gradient[place] += (score - expected) / self.dispersion;
                terms.gradient += (score - expected) / self.dispersion;
                precision[place][place] += weight;
                ease.precision += weight;
                terms.weights.push((place, weight));
            }
            for &(a, weight) in &terms.weights {
                let (share, row) = (weight / ease.precision, &mut precision[a]);
                gradient[a] -= share * terms.gradient;
                terms.weights.iter().for_each(|&(b, other)| row[b] -= share * other);
            }
            instances.push(terms);
        }
        self.covariance = inverse(precision);
        let limited = |step: f64| step.clamp(-MAX_NEWTON_STEP, MAX_NEWTON_STEP);
        let step = |row: &Vec<f64>| limited(row.iter().zip(&gradient).map(|(c, g)| c * g).sum());
        let steps = Vec::from_iter(self.covariance.iter().map(step));
        self.abilities.iter_mut().zip(&steps).for_each(|(ability, step)| *ability += step);
        for (instance, InstanceTerms { gradient, weights }) in columns.keys().zip(instances) {
            let taken: f64 = weights.iter().map(|&(place, weight)| weight * steps[place]).sum();
            let ease = &mut eases[*instance];
            ease.mean += limited((gradient - taken) / ease.precision);
        }
    }

    /// The gradient and the precision matrix of the abilities' prior.
    fn prior_terms(&self, candidates: &[Candidate]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let count = candidates.len();
        let (mut gradient, mut precision) = (vec![0.0; count], vec![vec![0.0; count]; count]);
        for (place, &Candidate { parent, step, .. }) in candidates.iter().enumerate() {
            let expected = parent.map_or(0.0, |parent| self.abilities[parent]) + step.mean;
            let (weight, shortfall) = (1.0 / step.variance, expected - self.abilities[place]);
            gradient[place] += weight * shortfall;
            precision[place][place] += weight;
            if let Some(parent) = parent {
                gradient[parent] -= weight * shortfall;
                precision[parent][parent] += weight;
                precision[place][parent] -= weight;
                precision[parent][place] -= weight;
            }
        }
        (gradient, precision)
    }

    fn residual_dispersion(
        &self,
        columns: &BTreeMap<usize, Vec<Observation>>,
        eases: &[Ease],
    ) -> f64 {
        let coin_variance = 0.25 * DISPERSION_PRIOR_TRIALS;
        let (mut observed, mut of_coins) = (coin_variance, coin_variance);
        let (mut trials, mut coins) = (1.0, 0.0);
        for (instance, column) in columns {
            let ease = eases[*instance];
            for &(place, score) in column {
                let expected = logistic(self.abilities[place] + ease.mean);
                // The fitted ease has taken up this share of the trial's residual.
                let leverage = information(expected, self.dispersion) / ease.precision;
                observed += (score - expected) * (score - expected);
                of_coins += expected * (1.0 - expected) * (1.0 - leverage).max(0.0);
                trials += 1.0;
                coins += f64::from(score == 0.0 || score == 1.0);
            }
        }
        // Pass-or-fail scores have the variance of a coin, however well they agree.
        let coin_share = coins / trials;
        let floor = MIN_DISPERSION.max(coin_share * coin_share);
        (observed / of_coins).clamp(floor, 1.0)
    }
}

/// Inverts a positive definite matrix by Gauss-Jordan elimination, which then needs no pivoting.
fn inverse(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for pivot in 0..matrix.len() {
        let mut pivot_row = std::mem::take(&mut matrix[pivot]);
        let scale = 1.0 / std::mem::replace(&mut pivot_row[pivot], 1.0);
        pivot_row.iter_mut().for_each(|value| *value *= scale);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&pivot_row).for_each(|(value, other)| *value -= factor * other);
        }
        matrix[pivot] = pivot_row;
    }
    matrix
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use rand::Rng;
    use rase_core::seeded_rng;

    use super::*;

    const STEP: Normal = Normal { mean: 0.0, variance: 1.0 };

    /// Fits a parent and its children until the fit has settled.
    fn fit(scores: &[BTreeMap<usize, f64>]) -> Fit {
        let (mut eases, mut dispersion) = (vec![Ease::default(); 400], 1.0);
        let mut starts = vec![0.0; scores.len()];
        let mut again = || {
            let candidates = scores.iter().enumerate().map(|(place, scores)| {
                let parent = (place > 0).then_some(0);
                Candidate { parent, step: STEP, start: starts[place], scores }
            });
            let fit = Fit::new(&Vec::from_iter(candidates), &mut eases, dispersion);
            (starts, dispersion) = (fit.abilities.clone(), fit.dispersion);
            fit
        };
        (0..4).for_each(|_| drop(again()));
        again()
    }

    #[test]
    fn an_untried_child_is_its_parent_plus_the_prior_step() {
        let difference = fit(&[[(0, 1.0), (1, 0.0), (2, 1.0)].into(), [].into()]).difference(1, 0);
        assert!(difference.mean.abs() < 1e-6);
        assert!((difference.variance - STEP.variance).abs() < 1e-6);
    }

    #[test]
    fn half_of_the_hard_instances_beat_all_of_the_easy_ones() {
        let parent = BTreeMap::from_iter((0..24).map(|i| (i, f64::from(i < 12))));
        let on_easy = BTreeMap::from_iter((0..12).map(|i| (i, 1.0)));
        let on_hard = BTreeMap::from_iter((12..24).map(|i| (i, f64::from(i < 22))));
        let mut scores = vec![parent; 4];
        scores.extend([on_easy, on_hard]);
        assert!(fit(&scores).difference(5, 4).mean > 0.0);
    }

    #[test]
    fn a_small_steady_gain_in_graded_scores_is_certain() {
        let scores =
            |gain| BTreeMap::from_iter((0..40).map(|i| (i, 0.3 + i as f64 / 100.0 + gain)));
        let difference = fit(&[scores(0.0), scores(0.08)]).difference(1, 0);
        assert!(difference.mean > 1.5 * difference.deviation(), "{difference:?}");
    }

    #[test]
    fn the_belief_about_a_step_covers_the_true_one() {
        let mut rng = seeded_rng(&"steps");
        let covered = (0..100).filter(|_| {
            let step: f64 = rng.random_range(-1.5..1.5);
            let eases = Vec::from_iter((0..60).map(|_| rng.random_range(-2.5..2.5)));
            let mut scores = |ability: f64| {
                let toss = |ease: &f64| f64::from(rng.random_bool(logistic(ability + ease)));
                eases.iter().map(toss).enumerate().collect()
            };
            let belief = fit(&[scores(0.0), scores(step)]).difference(1, 0);
            (belief.mean - step).abs() < 2.0 * belief.deviation()
        });
        assert!(covered.count() >= 90);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_table_gives_finite_beliefs(
            scores in prop::collection::vec(
                prop::collection::btree_map(
                    0usize..30, prop_oneof![Just(0.0), Just(1.0), 0.0..1.0], 0..30
                ),
                1..6,
            )
        ) {
            let fit = fit(&scores);
            for place in 0..scores.len() {
                let Normal { mean, variance } = fit.ability(place);
                prop_assert!(mean.abs() < 10.0);
                prop_assert!(variance > 0.0 && variance <= 2.0 * STEP.variance + 1e-9);
            }
        }
    }
}
