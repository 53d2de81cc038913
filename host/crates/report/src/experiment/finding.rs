//! One quantity, over the seeds.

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
    /// `None` where it was not measured.
    pub mean: Option<f64>,
    /// At 95% for all of `comparisons` together: the low end, then the high one.
    pub interval: Option<[f64; 2]>,
    pub comparisons: usize,
    /// By seed. `None` is a run without a measure, which counts as 0.
    pub values: Vec<Option<f64>>,
    /// What the runs behind it cost.
    pub tokens: u64,
}

/// How many intervals must hold together, and what share of all the rows each run is tested on.
type Family = (usize, f64);

impl Finding {
    pub(super) fn of(
        seeds: impl Iterator<Item = Option<Observation>>,
        (comparisons, reuse): Family,
        tokens: u64,
    ) -> Self {
        let seeds = Vec::from_iter(seeds);
        let observed = Vec::from_iter(seeds.iter().map(|seed| seed.unwrap_or_default()));
        let found = OverRuns::of(&observed, comparisons, reuse);
        let interval = found.and_then(|found| found.interval);
        let lost = seeds.iter().filter(|seed| seed.is_none()).count();
        Self {
            outcome: Outcome::of_interval(interval, lost, seeds.len()),
            mean: found.map(|found| found.mean).filter(|_| lost < seeds.len()),
            interval,
            comparisons,
            values: seeds.iter().map(|seed| seed.map(|seed| seed.value)).collect(),
            tokens,
        }
    }

    /// Two scores from 0 to 1 differ by at most 1, and two gains over different baselines by 2.
    pub(super) fn within(self, most: f64) -> Self {
        Self { interval: self.interval.map(|ends| ends.map(|end| end.clamp(-most, most))), ..self }
    }

    pub(super) fn unmeasured() -> Self {
        Self::of([].into_iter(), (0, 0.0), 0)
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

/// The mean, with its interval. A precision gives the digits.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(2);
        let Some(mean) = self.mean else { return f.write_str("-") };
        f.write_str(&signed(mean, digits))?;
        let ends = self.interval.map(|ends| ends.map(|end| signed(end, digits)));
        ends.map_or(Ok(()), |[low, high]| write!(f, " ({low} to {high})"))
    }
}
