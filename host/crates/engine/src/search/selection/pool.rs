//! The training instances that all candidates share.

use std::{collections::HashMap, ops::Range};

use rase_core::{
    Digest,
    split::{Case, Training},
};

use super::irt::Ease;

/// Only this many of the latest instances are offered to candidates.
const MAX_IN_USE: usize = 400;

#[derive(Default)]
pub(super) struct Pool {
    pub cases: Vec<Case<Training>>,
    pub eases: Vec<Ease>,
    /// The number of trials on each instance.
    pub uses: Vec<usize>,
    indices: HashMap<Digest, usize>,
}

impl Pool {
    /// Adds `case` unless it is there already, and returns its index.
    pub fn add(&mut self, case: &Case<Training>) -> usize {
        *self.indices.entry(Digest::of(&(&case.task, &case.instance.prompt))).or_insert_with(|| {
            self.cases.push(case.clone());
            self.eases.push(Ease::default());
            self.uses.push(0);
            self.cases.len() - 1
        })
    }

    pub fn in_use(&self) -> Range<usize> {
        self.cases.len().saturating_sub(MAX_IN_USE)..self.cases.len()
    }

    /// The instances in use that some candidate has run.
    pub fn tried(&self) -> impl Iterator<Item = usize> {
        self.in_use().filter(|&instance| self.uses[instance] > 0)
    }

    pub fn untried_count(&self) -> usize {
        self.in_use().len() - self.tried().count()
    }
}
