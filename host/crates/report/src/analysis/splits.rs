//! The result's score on each split, which shows how much selection inflated its training score.

use rase_core::stats::Estimate;
use rase_record::GateTest;
use schemars::JsonSchema;
use serde::Serialize;

use super::Figure;
use crate::{History, Sides};

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Splits {
    /// The result's training score in the last generation that it led.
    pub training: Option<Figure>,
    /// The result's score over all of its gate tests. A test stops once it is decided, so this
    /// score is biased upwards too.
    pub held_out: Option<Figure>,
    pub sealed: Option<Figure>,
    /// The training score minus the held-out score.
    pub gap_to_held_out: Option<Figure>,
    pub gap_to_sealed: Option<Figure>,
}

impl Splits {
    pub(super) fn of(history: &History) -> Self {
        if history.drafts.is_some() {
            return Self::default();
        }
        let result = history.best().id();
        let led =
            history.finished_generations().rfind(|generation| generation.leader == Some(result));
        let tests = history.generations.iter().flat_map(|generation| &generation.gate_tests);
        let result_scores = |GateTest { champion, challenger, pairs, protects, .. }: &GateTest| {
            let scores = pairs.iter().filter_map(|pair| match protects {
                None if *challenger == result => pair.scores.challenger,
                None if *champion == result => pair.scores.incumbent,
                _ => None,
            });
            Vec::from_iter(scores)
        };
        let [training, held_out, sealed] = [
            led.and_then(|generation| generation.estimate),
            Estimate::of_scores(tests.flat_map(result_scores)),
            Sides::of_scores(&history.phase.sealed_pairs).r#final,
        ]
        .map(|estimate| estimate.map(Figure::from));
        let gap = |other: Option<Figure>| Some(training?.minus(other?));
        let (gap_to_held_out, gap_to_sealed) = (gap(held_out), gap(sealed));
        Self { training, held_out, sealed, gap_to_held_out, gap_to_sealed }
    }

    /// The name, the score and the gap from training of each split that was measured.
    pub fn rows(&self) -> Vec<(&'static str, Figure, Option<Figure>)> {
        let rows = [
            ("training", self.training, None),
            ("validation", self.held_out, self.gap_to_held_out),
            ("test", self.sealed, self.gap_to_sealed),
        ];
        rows.into_iter().filter_map(|(name, score, gap)| Some((name, score?, gap))).collect()
    }
}
