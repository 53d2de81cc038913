//! Decides which of an application's prompts each generation changes.
//!
//! Each prompt's turns stay in proportion to what its changes have gained, plus an allowance that
//! keeps every prompt in use.

use rase_core::parts;

use crate::search::population::Population;

/// Every prompt gets turns as if it had gained this much ability.
const ALLOWANCE: f64 = 0.15;
/// Gains and turns keep this share of their weight with each later candidate.
const WEIGHT_KEPT: f64 = 0.98;

pub(super) struct PartTurns {
    /// For each part, the number of candidates that the search had at each of its turns.
    turns: Vec<Vec<usize>>,
}

impl PartTurns {
    pub fn new(parts: usize) -> Self {
        Self { turns: vec![Vec::new(); parts] }
    }

    /// Returns the index of the next part. Every part has a turn first, starting from the last one,
    /// which usually writes the answer.
    pub fn next(&mut self, population: &Population) -> usize {
        let entries = population.table.entries();
        let weight = |at: usize| libm::pow(WEIGHT_KEPT, (entries.len() - at) as f64);
        let mut gains = vec![0.0; self.turns.len()];
        // A merge has no operator, and its gain has been counted for its donors.
        let made = entries.iter().enumerate().filter(|(_, entry)| entry.origin.operator.is_some());
        for (index, entry) in made {
            let parent = population.artifact(entry.origin.parent.unwrap_or(0));
            let [old, new] = [parent, &entry.artifact].map(|one| parts::split(&one.text));
            if let Some(changed) = old.iter().zip(&new).position(|(old, new)| old != new) {
                gains[changed] += weight(index) * entry.step.sure_gain();
            }
        }
        let rate = |&part: &usize| match &self.turns[part][..] {
            [] => f64::INFINITY,
            turns => {
                (gains[part] + ALLOWANCE) / (1.0 + turns.iter().map(|&at| weight(at)).sum::<f64>())
            }
        };
        let best = (0..gains.len()).max_by(|a, b| rate(a).total_cmp(&rate(b))).unwrap_or(0);
        self.turns[best].push(entries.len());
        best
    }
}
