//! Meta-evolution: the improver's prompt or source is rewritten, and adopted only if it does
//! better.
//!
//! Old and new write equally many of a generation's candidates, from the same parent, evidence and
//! advice. All of them are ordinary candidates, so the trial costs only the rewrite.

use rase_core::stats::Pair;
use rase_record::{ImproverVersion, MetaTrial, Rejection};

use super::population::Population;

/// A trial of improvers whose candidates have yet to run.
pub(super) struct PendingTrial {
    pub incumbent: u32,
    pub reply: String,
    pub rewritten: Result<ImproverVersion, Rejection>,
    /// The indices of the incumbent's candidates, and then of the challenger's.
    pub candidates: [Vec<usize>; 2],
}

impl PendingTrial {
    /// Compares each side's best estimate, among its candidates and their `parent`.
    pub fn conclude(self, population: &Population, parent: usize) -> MetaTrial {
        let table = &population.table;
        let [incumbent, challenger] = self.candidates.map(|side| {
            let ability = |index: usize| table.entries()[index].ability.mean;
            table.expected_score(side.into_iter().map(ability).fold(ability(parent), f64::max))
        });
        let scores = Pair { incumbent: Some(incumbent), challenger: Some(challenger) };
        MetaTrial {
            incumbent: self.incumbent,
            reply: self.reply,
            scores: self.rewritten.is_ok().then_some(scores),
            adopted: self.rewritten.is_ok() && challenger > incumbent,
            rejection: self.rewritten.as_ref().err().copied(),
            challenger: self.rewritten.ok(),
        }
    }
}
