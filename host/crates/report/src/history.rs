//! A run so far, folded from its journal.

use std::collections::{BTreeMap, HashMap};

use rase_core::{
    Artifact, Cost, Digest, Role,
    stats::{Outcome, SealedResult},
};
use rase_record::{Entry, Event, Method, ScoredPair, Setup, StopReason};

use crate::Generation;

/// An artifact, and where it first came from.
#[derive(Debug, Clone)]
pub struct Lineage {
    pub artifact: Artifact,
    pub generation: u32,
    /// `None` for the baseline.
    pub made_by: Option<Method>,
}

#[derive(Debug, Clone)]
pub struct History {
    pub setup: Setup,
    pub artifacts: HashMap<Digest, Lineage>,
    pub generations: Vec<Generation>,
    pub costs: BTreeMap<Role, Cost>,
    pub retries: u64,
    pub accepted: u32,
    pub notes: Vec<String>,
    pub stop_reason: Option<StopReason>,
    /// What the sealed test tried, and whether it had passed the gate.
    pub sealed_artifact: Option<(Digest, bool)>,
    pub sealed_pairs: Vec<ScoredPair>,
    pub sealed_result: Option<SealedResult>,
    pub outcome: Option<Outcome>,
    pub aborted: Option<String>,
    pub elapsed_ms: u64,
    improver: u32,
}

impl History {
    pub fn new(setup: Setup) -> Self {
        let baseline = Lineage { artifact: setup.baseline.clone(), generation: 0, made_by: None };
        Self {
            artifacts: HashMap::from([(setup.baseline.id(), baseline)]),
            notes: setup.plan.notes.clone(),
            setup,
            generations: Vec::new(),
            costs: BTreeMap::new(),
            retries: 0,
            accepted: 0,
            stop_reason: None,
            sealed_artifact: None,
            sealed_pairs: Vec::new(),
            sealed_result: None,
            outcome: None,
            aborted: None,
            elapsed_ms: 0,
            improver: 0,
        }
    }

    /// `None` for a journal that does not open with its setup.
    pub fn of(entries: &[Entry]) -> Option<Self> {
        let Event::Started { setup, .. } = &entries.first()?.event else { return None };
        let mut history = Self::new(Setup::clone(setup));
        entries.iter().for_each(|entry| history.apply(entry));
        Some(history)
    }

    pub fn apply(&mut self, entry: &Entry) {
        self.elapsed_ms = entry.elapsed_ms;
        match &entry.event {
            Event::Call { call, reply, retries, .. } => {
                self.book(call.role, reply.cost(), *retries)
            }
            Event::SealedCall { role, cost, retries, .. } => self.book(*role, *cost, *retries),
            Event::GenerationBegan { number } => {
                self.generations.push(Generation::new(*number, self.improver, entry.elapsed_ms));
            }
            Event::ImproverAdopted { improver } => self.improver = improver.version,
            Event::Proposed { proposal } => {
                if let Some(artifact) = proposal.candidate.clone() {
                    let generation = self.generations.last().map_or(0, |last| last.number);
                    let lineage = Lineage { artifact, generation, made_by: Some(proposal.method) };
                    self.artifacts.entry(lineage.artifact.id()).or_insert(lineage);
                }
            }
            Event::ChampionReplaced { .. } => self.accepted += 1,
            Event::Noted { note } => self.notes.push(note.clone()),
            Event::SearchEnded { reason } => self.stop_reason = Some(*reason),
            Event::SealOpened { artifact, confirmed, .. } => {
                self.sealed_artifact = Some((*artifact, *confirmed));
            }
            Event::Finished { outcome, result, pairs, .. } => {
                (self.outcome, self.sealed_result) = (Some(*outcome), *result);
                self.sealed_pairs.clone_from(pairs);
            }
            Event::Aborted { cause } => self.aborted = Some(cause.clone()),
            _ => {}
        }
        if let Some(generation) = self.generations.last_mut() {
            generation.apply(entry);
        }
    }

    fn book(&mut self, role: Role, cost: Cost, retries: u32) {
        *self.costs.entry(role).or_default() += cost;
        self.retries += u64::from(retries);
    }

    pub fn total_cost(&self) -> Cost {
        self.costs.values().copied().sum()
    }

    pub fn is_simulated(&self) -> bool {
        self.setup.model.simulated
    }

    pub fn finished_generations(&self) -> impl Iterator<Item = &Generation> {
        self.generations.iter().filter(|generation| generation.leader.is_some())
    }

    /// What the sealed test tried or, before it, the leader.
    pub fn best(&self) -> &Artifact {
        let leader = self.finished_generations().last().and_then(|generation| generation.leader);
        let id = self.sealed_artifact.map(|(artifact, _)| artifact).or(leader);
        id.and_then(|id| self.artifacts.get(&id)).map_or(&self.setup.baseline, |l| &l.artifact)
    }

    /// Relative to the run folder, without an extension.
    pub(crate) fn skill_stem(&self, id: Digest) -> String {
        let label = if self.is_simulated() { "simulated-" } else { "" };
        let generation = self.artifacts.get(&id).map_or(0, |lineage| lineage.generation);
        format!("evolved_skills/{label}gen{generation}-{}", id.short())
    }
}
