//! The test that decides the outcome. It runs once, after the last proposal.

use rase_core::{
    Artifact,
    split::Sealed,
    stats::{Outcome, Pair, SealedResult},
};
use rase_record::{Event, Stage};

use crate::{Failure, error::budgeted, gate::Court};

/// Room for sealed instances that cost more than training ones did.
const COST_MARGIN: f64 = 1.3;

pub(crate) struct Seal<'s> {
    pub baseline: &'s Artifact,
    pub artifact: &'s Artifact,
    pub confirmed: bool,
    pub planned_pairs: usize,
    /// What a pair took on training instances.
    pub tokens_per_pair: f64,
    /// The most that one call may cost. The ledger admits none without this much left.
    pub call_bound: u64,
}

impl Seal<'_> {
    pub async fn open(self, Court { desk, solver, dealer }: Court<'_, '_>) -> Result<(), Failure> {
        let left = desk.ledger.left();
        let by_tokens = left.tokens.map(|tokens| {
            tokens.saturating_sub(self.call_bound) as f64 / (COST_MARGIN * self.tokens_per_pair)
        });
        let by_time = (left.time)
            .map(|time| time.as_secs_f64() / (COST_MARGIN * 2.0 * solver.seconds_per_call()));
        let limits = [by_tokens, by_time].into_iter().flatten();
        let affordable = limits.fold(self.planned_pairs, |pairs, limit| pairs.min(limit as usize));
        let cases = dealer.fresh::<Sealed>(affordable).await?;
        if cases.len() < self.planned_pairs {
            let cause = if cases.len() < affordable { "instances" } else { "tokens or time" };
            let (pairs, planned) = (cases.len(), self.planned_pairs);
            desk.note(format!(
                "For want of {cause}, the sealed test has {pairs} of its {planned} pairs."
            ))?;
        }
        let (artifact, confirmed) = (self.artifact.id(), self.confirmed);
        desk.record(Event::SealOpened { artifact, confirmed, pairs: cases.len() })?;

        let compared =
            solver.compare(desk, [self.baseline, self.artifact], &cases, Stage::Seal).await;
        // The number of pairs was fixed beforehand, so a part of them gives no verdict.
        let pairs = match budgeted(compared)? {
            Ok(pairs) => pairs,
            Err(resource) => {
                desk.note(format!(
                    "The sealed test was cut short by {resource}, so it has no result."
                ))?;
                Vec::new()
            }
        };
        let scores: Vec<Pair> = pairs.iter().map(|pair| pair.scores).collect();
        let result = if self.baseline == self.artifact {
            SealedResult::unchanged(&scores)
        } else {
            SealedResult::compare(&scores)
        };
        let (outcome, sealed_head) = (Outcome::of(&scores, result.as_ref()), desk.sealed_head());
        Ok(desk.record(Event::Finished { outcome, result, pairs, sealed_head })?)
    }
}
