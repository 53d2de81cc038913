//! Cutting the user's rows into splits.

use std::collections::{HashMap, HashSet};

use rand::seq::SliceRandom;
use rase_core::{Digest, Instance, seeded_rng, split::SplitName};
use rase_record::Settings;

use super::{HELD_OUT_SHARE, TRAINING_SHARE, prompt_hash, unit_hash};

/// With fewer different rows than this, there is nothing to learn from and test on.
pub const LEAST_ROWS: usize = 10;
/// With fewer, the gate's rows go to the sealed test.
const ROWS_FOR_A_GATE: usize = 600;

/// How many different rows each split has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowCounts {
    pub training: usize,
    pub held_out: usize,
    pub sealed: usize,
}

pub(super) struct Rows(HashMap<SplitName, Vec<Instance>>);

impl Rows {
    /// Of rows that share a prompt, the first stands for all. A group keeps all its rows in
    /// training, and one in a test. The sealed seed alone picks the sealed ones.
    pub fn cut(scorer: &str, rows: Vec<Instance>, settings: &Settings) -> Self {
        let mut prompts = HashSet::new();
        let mut units: HashMap<Digest, Vec<Instance>> = HashMap::new();
        for row in rows.into_iter().filter(|row| prompts.insert(prompt_hash(row))) {
            units.entry(unit_hash(scorer, &row)).or_default().push(row);
        }
        let mut units: Vec<(Digest, Vec<Instance>)> = units.into_iter().collect();
        let share = |part: f64| (units.len() as f64 * part).round() as usize;
        let training = share(TRAINING_SHARE);
        let held_out = if units.len() < ROWS_FOR_A_GATE { 0 } else { share(HELD_OUT_SHARE) };
        let Settings { seed, sealed_seed, .. } = *settings;
        units.sort_by_cached_key(|(unit, _)| Digest::of(&("sealed", sealed_seed, unit)));
        units[..training + held_out].sort_by_cached_key(|(unit, _)| Digest::of(&(seed, unit)));

        let mut splits: HashMap<SplitName, Vec<Instance>> = HashMap::new();
        for (place, (unit, mut members)) in units.into_iter().enumerate() {
            let (split, kept, seed) = match place {
                _ if place < training => (SplitName::Training, members.len(), seed),
                _ if place < training + held_out => (SplitName::HeldOut, 1, seed),
                _ => (SplitName::Sealed, 1, sealed_seed),
            };
            members.shuffle(&mut seeded_rng(&(seed, unit)));
            splits.entry(split).or_default().extend(members.into_iter().take(kept));
        }
        Self(splits)
    }

    /// Only training rows come round again.
    pub fn get(&self, split: SplitName, place: usize) -> Option<&Instance> {
        let rows = self.0.get(&split)?;
        rows.get(if split == SplitName::Training { place % rows.len() } else { place })
    }

    pub fn counts(&self) -> RowCounts {
        let count = |split| self.0.get(&split).map_or(0, Vec::len);
        RowCounts {
            training: count(SplitName::Training),
            held_out: count(SplitName::HeldOut),
            sealed: count(SplitName::Sealed),
        }
    }
}
