//! The search, generation by generation.

use std::fmt;

use rase_core::stats::Estimate;
use schemars::JsonSchema;
use serde::Serialize;

use super::Figure;
use crate::{Generation, History};

/// The training score must beat the best so far by more than this to count as a rise.
const MIN_RISE: f64 = 0.01;
/// The number of generations without a rise that make a plateau.
const FLAT_GENERATIONS: u32 = 2;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Point {
    pub generation: u32,
    /// The leader's score on this generation's training instances.
    pub score: Option<Figure>,
    pub success_rate: Option<f64>,
    /// The leader's score on tasks that it never trained on, if it was probed on them.
    pub transfer: Option<Figure>,
    /// The gain over the previous leader, on the same instances. Without a journal, it is the
    /// change in `score`.
    pub gain: Option<Figure>,
    pub gain_per_10k_tokens: Option<Figure>,
    pub tokens: Option<u64>,
    pub seconds: Option<f64>,
}

impl Point {
    pub(crate) fn all_of(history: &History) -> Vec<Self> {
        // A document is one instance, so its scores have no spread.
        let figure = |estimate: Estimate| match history.drafts {
            Some(_) => Figure::from(estimate.mean),
            None => estimate.into(),
        };
        let point = |generation: &Generation| {
            let tokens = generation.cost().tokens();
            let zero_gain = generation.incumbent.map(|_| 0.0.into());
            let gain = generation.advance.map(figure).or(zero_gain);
            Self {
                generation: generation.number,
                score: generation.estimate.map(figure),
                success_rate: generation.success_rate(),
                transfer: generation.transfer_estimate.map(figure),
                gain,
                gain_per_10k_tokens: gain.and_then(|gain| gain.per_10k(tokens)),
                tokens: Some(tokens),
                seconds: Some(generation.seconds()),
            }
        };
        history.finished_generations().map(point).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Plateau {
    /// The last generation that gained and set a new best score, or 0 if none did.
    pub last_rise: u32,
    /// Whether at least two generations followed the last rise.
    pub levelled_off: bool,
}

impl Plateau {
    pub(super) fn of(points: &[Point]) -> Option<Self> {
        let last = points.last().filter(|_| points.len() > 1)?.generation;
        let (mut best, mut last_rise) = (f64::MIN, 0);
        for Point { generation, score, gain, .. } in points {
            let Some(score) = score else { continue };
            // A rise needs a gain, because an unchanged leader can score higher on easier
            // instances.
            if gain.is_some_and(|gain| gain.value > 0.0) && score.value > best + MIN_RISE {
                last_rise = *generation;
            } else if best > f64::MIN {
                continue;
            }
            best = score.value;
        }
        Some(Self { last_rise, levelled_off: last - last_rise >= FLAT_GENERATIONS })
    }
}

impl fmt::Display for Plateau {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.last_rise, self.levelled_off) {
            (0, _) => f.write_str("no new leader set a best training score"),
            (rise, true) => write!(f, "the score levelled off after generation {rise}"),
            (rise, false) => {
                write!(f, "the score rose in generation {rise}, and is not seen to level off")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plateau(course: &[(f64, f64)]) -> Option<(u32, bool)> {
        let point = |(generation, &(score, gain)): (u32, &(f64, f64))| Point {
            generation,
            score: Some(score.into()),
            gain: (generation > 0).then(|| gain.into()),
            ..Point::default()
        };
        let points = Vec::from_iter((0..).zip(course).map(point));
        Plateau::of(&points).map(|plateau| (plateau.last_rise, plateau.levelled_off))
    }

    #[test]
    fn only_a_new_leader_with_a_new_best_score_is_a_rise() {
        assert_eq!(plateau(&[(0.3, 0.0)]), None);
        assert_eq!(plateau(&[(0.3, 0.0), (0.5, 0.2), (0.5, 0.0)]), Some((1, false)));
        let lucky_then_recovering = [(0.3, 0.0), (0.5, 0.2), (0.7, 0.0), (0.4, 0.0), (0.5, 0.1)];
        assert_eq!(plateau(&lucky_then_recovering), Some((1, true)));
        assert_eq!(plateau(&[(0.3, 0.0), (0.7, 0.0), (0.5, 0.1)]), Some((2, false)));
        assert_eq!(plateau(&[(0.3, 0.0), (0.305, 0.1), (0.3, 0.0)]), Some((0, true)));
    }
}
