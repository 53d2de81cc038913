//! One search and the tests that end it.

use rase_core::{
    Cost, Digest, Trial,
    stats::{Outcome, SealedResult},
};
use rase_record::{BlindTrial, ControlPair, Event, GateTest, MarkedPair, Stage, StopReason};

#[derive(Debug, Clone, Default)]
pub struct Phase {
    pub last_generation: u32,
    pub stop_reason: Option<StopReason>,
    pub protection: Vec<GateTest>,
    pub transfer_pairs: Vec<MarkedPair>,
    pub transfer_result: Option<SealedResult>,
    /// The trials that review the training rows, each with its row number.
    pub review: Vec<(usize, Trial)>,
    /// The artifact of the sealed test, and whether it had passed the gate.
    pub finalist: Option<(Digest, bool)>,
    pub sealed_pairs: Vec<MarkedPair>,
    pub controls: Vec<ControlPair>,
    /// For each sealed pair, the score of copying the nearest training row's answer.
    pub nearest_row: Vec<Option<f64>>,
    pub sealed_result: Option<SealedResult>,
    pub comparison: Vec<BlindTrial>,
    pub outcome: Option<Outcome>,
    /// The run's total cost and elapsed milliseconds when this phase's sealed test finished.
    pub spent: Option<(Cost, u64)>,
}

impl Phase {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::GenerationBegan { number } => self.last_generation = *number,
            Event::SearchEnded { reason } => self.stop_reason = Some(*reason),
            Event::GateTested { test } if test.protects.is_some() => {
                self.protection.push(test.clone());
            }
            Event::TransferTested { result, pairs } => {
                (self.transfer_result, self.transfer_pairs) = (*result, pairs.clone());
            }
            Event::Trial { stage: Stage::Review, instance, trial, .. } => {
                self.review.extend(instance.row_number().map(|row| (row, Trial::clone(trial))));
            }
            Event::SealOpened { artifact, confirmed, .. } => {
                self.finalist = Some((*artifact, *confirmed));
            }
            Event::Finished { outcome, result, pairs, controls, nearest_row, .. } => {
                self.nearest_row.clone_from(nearest_row);
                self.controls.clone_from(controls);
                (self.outcome, self.sealed_result) = (Some(*outcome), *result);
                self.sealed_pairs.clone_from(pairs);
            }
            Event::Rechecked { result, outcome } => {
                (self.finalist, self.outcome) = (Some((*result, false)), Some(*outcome));
            }
            Event::Compared { result, outcome, trials } => {
                (self.finalist, self.outcome) = (Some((*result, false)), Some(*outcome));
                self.comparison.clone_from(trials);
            }
            _ => {}
        }
    }
}
