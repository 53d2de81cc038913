//! The statistical tests behind a claimed gain: the gate, the sealed test, and the comparison of
//! runs.

mod estimate;
mod gate;
mod runs;
mod seal;

pub use estimate::{Estimate, Strata, smallest_gain};
pub use gate::{BettingTest, Standing};
pub use runs::{Observation, OverRuns, fresh_seed, smallest_effect};
use schemars::JsonSchema;
pub use seal::{Outcome, SealedResult, pairs_to_settle};
use serde::{Deserialize, Serialize};

/// Two artifacts' scores on one instance. A score is absent if its trial is broken, which means
/// that the evaluator failed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pair {
    pub incumbent: Option<f64>,
    pub challenger: Option<f64>,
}

impl Pair {
    /// The challenger's score minus the incumbent's. A broken trial takes the score that is worst
    /// for the challenger. Dropping it would let an artifact win by breaking the evaluator wherever
    /// it would have lost.
    pub fn difference(&self) -> f64 {
        self.challenger.unwrap_or(0.0) - self.incumbent.unwrap_or(1.0)
    }

    /// The difference if every broken trial had gone the challenger's way.
    fn best_case_difference(&self) -> f64 {
        self.challenger.unwrap_or(1.0) - self.incumbent.unwrap_or(0.0)
    }
}

/// Returns the arithmetic mean, or `None` if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0u64), |(sum, n), x| (sum + x, n + 1));
    (count > 0).then(|| sum / count as f64)
}

#[cfg(test)]
pub(crate) fn coin_pair(rng: &mut impl rand::Rng, incumbent: f64, challenger: f64) -> Pair {
    let mut toss = |chance| Some(f64::from(u8::from(rng.random_bool(chance))));
    Pair { incumbent: toss(incumbent), challenger: toss(challenger) }
}
