//! The candidates as the operators and strategies see them: a leader, the best few, and their trials.

use std::{cmp::Reverse, sync::Arc};

use rase_core::{Artifact, Bank, Trajectory, split::Training};
use rase_record::{Operator, Settings};

use super::selection::{Origin, Table};

/// A member that trails the leader by more than this, on the instances they share, is not a parent.
const PARENT_MARGIN: f64 = 0.1;
/// The model fits this many candidates besides those that are kept and those that are new.
const EXTRA_ACTIVE: usize = 20;
const ANCESTORS_KEPT: usize = 4;
/// This is added to every size, so that one more sentence in a short skill costs little.
const BASE_SIZE_BYTES: usize = 800;

pub(crate) struct Population {
    pub table: Table,
    /// The indices of the kept candidates at the end of the last generation, best first. There is
    /// always at least one.
    members: Vec<usize>,
    sizes: Sizes,
}

/// Measures artifacts as the solver is sent them.
#[derive(Clone, Default)]
pub(crate) struct Sizes {
    banks: Vec<Arc<Bank>>,
    /// Whether the size is paid for on every call, as a skill's is.
    is_charged: bool,
}

impl Sizes {
    pub fn new(settings: &Settings) -> Self {
        let banks = settings.training_bank.iter().chain(&settings.given_banks).cloned().collect();
        Self { banks, is_charged: settings.machinery.solving.is_prompt() }
    }

    /// The size in bytes, with retrieved examples of average size.
    pub fn bytes(&self, artifact: &Artifact) -> usize {
        let retrieved = artifact.retrieval.and_then(|retrieval| {
            let bank = self.banks.iter().find(|bank| bank.id() == retrieval.bank)?;
            Some(retrieval.nearest * bank.mean_row_size())
        });
        artifact.shown_size() + retrieved.unwrap_or(0)
    }

    fn log_size(&self, artifact: &Artifact) -> f64 {
        let size = (BASE_SIZE_BYTES + self.bytes(artifact)) as f64;
        if self.is_charged { libm::log(size) } else { 0.0 }
    }
}

impl Population {
    pub fn of(baseline: &Artifact, settings: &Settings) -> Self {
        let sizes = Sizes::new(settings);
        Self { table: Table::new(baseline, sizes.log_size(baseline)), members: vec![0], sizes }
    }

    pub fn leader(&self) -> &Artifact {
        self.artifact(self.leader_index())
    }

    pub fn leader_index(&self) -> usize {
        self.members[0]
    }

    pub fn leader_value(&self) -> Option<f64> {
        self.table.entries()[self.leader_index()].value()
    }

    pub fn artifact(&self, index: usize) -> &Artifact {
        &self.table.entries()[index].artifact
    }

    pub fn members(&self) -> Vec<&Artifact> {
        self.members.iter().map(|&index| self.artifact(index)).collect()
    }

    pub fn has_tried(&self, artifact: &Artifact) -> bool {
        self.table.index_of(artifact).is_some()
    }

    /// Adds a child of `parent`, and returns its index.
    pub fn add_child(&mut self, child: Artifact, parent: &Artifact, operator: Operator) -> usize {
        let (parent, operator) = (self.table.index_of(parent), Some(operator));
        self.add(child, Origin { parent, operator, donors: Vec::new() })
    }

    pub fn add(&mut self, artifact: Artifact, origin: Origin) -> usize {
        let log_size = self.sizes.log_size(&artifact);
        self.table.add(artifact, origin, log_size)
    }

    /// Keeps the first `size` of `ranking`, whose first becomes the leader. `newcomers` is the number
    /// of candidates that a generation makes.
    pub fn keep(&mut self, ranking: &[usize], size: usize, newcomers: usize) {
        if !ranking.is_empty() {
            self.members = ranking.iter().copied().take(size.max(1)).collect();
        }
        let mut kept = self.members.clone();
        // The best-known ancestors stay in the fit, so that the search can go back to them.
        let mut ancestors = Vec::from_iter(self.lineage(self.leader_index()).skip(1));
        ancestors.retain(|index| self.table.active().contains(index));
        ancestors.sort_by_key(|&index| Reverse(self.table.entries()[index].scores.len()));
        kept.extend(ancestors.into_iter().take(ANCESTORS_KEPT));
        self.table.retire(size + newcomers + EXTRA_ACTIVE, &kept);
    }

    /// The trajectories of all candidates that have not retired, oldest candidate first.
    pub fn trajectories(&self) -> impl DoubleEndedIterator<Item = &Trajectory<Training>> {
        self.table.active().iter().flat_map(|&index| &self.table.entries()[index].trajectories)
    }

    /// The artifact's trajectories, newest first.
    pub fn trajectories_of(&self, artifact: &Artifact) -> Vec<&Trajectory<Training>> {
        let entry = self.table.index_of(artifact).map(|index| &self.table.entries()[index]);
        entry.into_iter().flat_map(|entry| entry.trajectories.iter().rev()).collect()
    }

    /// The mean of `a`'s score minus `b`'s, on the instances that both have run.
    pub fn lead(&self, a: &Artifact, b: &Artifact) -> Option<f64> {
        let (lead, _) = self.table.paired_lead(self.table.index_of(a)?, self.table.index_of(b)?)?;
        Some(lead)
    }

    /// The members that are close enough to the leader to be parents, the leader first.
    pub fn parents(&self) -> Vec<&Artifact> {
        let mut parents = self.members();
        parents
            .retain(|member| self.lead(self.leader(), member).is_none_or(|l| l <= PARENT_MARGIN));
        parents
    }

    /// A candidate and its ancestors, the baseline last.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&child| self.table.entries()[child].origin.parent)
    }
}
