//! A paired test by betting, valid however early it is stopped.
//!
//! Each of a few gamblers stakes a fixed share of their wealth on every difference. If the
//! challenger is no better, their mean wealth is a supermartingale, so by Ville's inequality it
//! ever reaches `1/α` with probability at most `α`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pair;

const BETS: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
/// The wealth below which the test gives up. It is low enough that a few early losses do not end
/// the test of a true gain.
const GIVE_UP_BELOW: f64 = 0.1;

/// The state of a betting test: the challenger is accepted, the test gave up on it, or the evidence
/// is not yet enough for either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Accepted,
    GaveUp,
    Undecided,
}

#[derive(Debug, Clone)]
pub struct BettingTest {
    alpha: f64,
    margin: f64,
    wealths: [f64; BETS.len()],
}

impl BettingTest {
    /// Starts a test that accepts a challenger that is better than the incumbent.
    pub fn new(alpha: f64) -> Self {
        Self::not_worse_by(0.0, alpha)
    }

    /// Starts a test that accepts a challenger that is less than `margin` behind the incumbent.
    pub fn not_worse_by(margin: f64, alpha: f64) -> Self {
        Self { alpha, margin, wealths: [1.0; BETS.len()] }
    }

    pub fn observe(&mut self, pair: Pair) {
        for (wealth, bet) in self.wealths.iter_mut().zip(BETS) {
            *wealth *= 1.0 + bet * (pair.difference() + self.margin);
        }
    }

    pub fn wealth(&self) -> f64 {
        self.wealths.iter().sum::<f64>() / BETS.len() as f64
    }

    pub fn standing(&self) -> Standing {
        match self.wealth() {
            wealth if wealth >= 1.0 / self.alpha => Standing::Accepted,
            wealth if wealth < GIVE_UP_BELOW => Standing::GaveUp,
            _ => Standing::Undecided,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{seeded_rng, stats::coin_pair};

    fn acceptance_rate(pair: impl FnMut() -> Pair) -> f64 {
        acceptance_rate_within(0.0, pair)
    }

    fn acceptance_rate_within(margin: f64, mut pair: impl FnMut() -> Pair) -> f64 {
        let accepted = (0..2000).filter(|_| {
            let mut test = BettingTest::not_worse_by(margin, 0.05);
            for _ in 0..300 {
                if test.standing() == Standing::Undecided {
                    test.observe(pair());
                }
            }
            test.standing() == Standing::Accepted
        });
        accepted.count() as f64 / 2000.0
    }

    #[test]
    fn one_win_pays_the_mean_bet() {
        let mut test = BettingTest::new(0.05);
        test.observe(Pair { incumbent: Some(0.0), challenger: Some(1.0) });
        assert!((test.wealth() - 1.5).abs() < 1e-12);
    }

    #[test]
    fn an_equal_challenger_passes_at_most_alpha_of_the_time() {
        let mut rng = seeded_rng(&"null");
        for ability in [0.1, 0.5, 0.9] {
            assert!(acceptance_rate(|| coin_pair(&mut rng, ability, ability)) <= 0.05);
        }
    }

    #[test]
    fn a_gain_of_a_fifth_is_usually_found() {
        let mut rng = seeded_rng(&"gain");
        assert!(acceptance_rate(|| coin_pair(&mut rng, 0.4, 0.6)) >= 0.9);
    }

    #[test]
    fn harm_as_large_as_the_margin_passes_at_most_alpha_of_the_time() {
        let mut rng = seeded_rng(&"margin");
        for ability in [0.2, 0.6, 1.0] {
            let harmed = || coin_pair(&mut rng, ability, ability - 0.1);
            assert!(acceptance_rate_within(0.1, harmed) <= 0.05);
        }
        assert!(acceptance_rate_within(0.1, || coin_pair(&mut rng, 0.95, 0.95)) >= 0.9);
    }

    #[test]
    fn breaking_the_evaluator_in_place_of_losing_does_not_pay() {
        let mut rng = seeded_rng(&"traps");
        let rate = acceptance_rate(|| {
            let pair = coin_pair(&mut rng, 0.5, 0.5);
            Pair { challenger: pair.challenger.filter(|&score| score > 0.0), ..pair }
        });
        assert!(rate <= 0.05);
    }
}
