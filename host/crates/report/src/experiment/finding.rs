//! The estimate of one quantity over an experiment's seeds.

use std::fmt;

use rase_core::{
    stats::{Observation, Outcome, OverRuns},
    text::signed,
};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    pub outcome: Outcome,
    /// The mean over the seeds, or `None` if the quantity was not measured.
    pub mean: Option<f64>,
    /// The confidence interval as `[low, high]`. It is corrected so that all `comparisons`
    /// intervals hold together at 95%.
    pub interval: Option<[f64; 2]>,
    pub comparisons: usize,
    /// The value for each seed. `None` stands for a run without a measurement, which counts as 0.
    pub values: Vec<Option<f64>>,
    /// The total tokens of the runs behind this finding.
    pub tokens: u64,
}

/// What a finding's interval must be widened for.
pub(super) struct Correction {
    /// The number of intervals that must hold together.
    pub comparisons: usize,
    /// The share of all the rows that each run is tested on, or 0 for generated instances.
    pub reuse: f64,
}

impl Finding {
    pub(super) fn of(
        seeds: impl Iterator<Item = Option<Observation>>,
        Correction { comparisons, reuse }: Correction,
        tokens: u64,
    ) -> Self {
        let seeds = Vec::from_iter(seeds);
        let observed = Vec::from_iter(seeds.iter().map(|seed| seed.unwrap_or_default()));
        let estimate = OverRuns::of(&observed, comparisons, reuse);
        let interval = estimate.and_then(|estimate| estimate.interval);
        let lost = seeds.iter().filter(|seed| seed.is_none()).count();
        Self {
            outcome: Outcome::of_interval(interval, lost, seeds.len()),
            mean: estimate.map(|estimate| estimate.mean).filter(|_| lost < seeds.len()),
            interval,
            comparisons,
            values: seeds.iter().map(|seed| seed.map(|seed| seed.value)).collect(),
            tokens,
        }
    }

    /// Clamps the interval to ±`limit`. Two scores from 0 to 1 differ by at most 1, and two gains
    /// over different baselines by at most 2.
    pub(super) fn clamped(self, limit: f64) -> Self {
        Self {
            interval: self.interval.map(|ends| ends.map(|end| end.clamp(-limit, limit))),
            ..self
        }
    }

    pub(super) fn unmeasured() -> Self {
        Self::of([].into_iter(), Correction { comparisons: 0, reuse: 0.0 }, 0)
    }

    pub(super) fn meaning(&self) -> &'static str {
        let moved = self.values.iter().flatten().filter(|value| **value != 0.0).count();
        match (self.outcome, self.interval) {
            (Outcome::Broken, _) => "over 5% of its runs have no measure",
            (Outcome::Improved, _) => "the whole interval is above zero",
            (Outcome::Regressed, _) => "the whole interval is below zero",
            (Outcome::NoMovement, _) => "any effect is within 0.05",
            (Outcome::Unresolved, Some(_)) => "the interval holds zero, so no effect is shown",
            (Outcome::Unresolved, None) if self.values.len() < 2 => "one seed gives no interval",
            (Outcome::Unresolved, None) if moved == 1 => {
                "one seed alone moved, which gives no interval"
            }
            (Outcome::Unresolved, None) => "the seeds agree exactly, which gives no interval",
        }
    }
}

/// Shows the mean and its interval. The format's precision sets the number of decimals.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(2);
        let Some(mean) = self.mean else { return f.write_str("-") };
        f.write_str(&signed(mean, digits))?;
        let ends = self.interval.map(|ends| ends.map(|end| signed(end, digits)));
        ends.map_or(Ok(()), |[low, high]| write!(f, " ({low} to {high})"))
    }
}
