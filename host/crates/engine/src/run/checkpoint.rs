//! What a run carries over from an older loop.
//!
//! That loop's steps cannot be replayed, so its state is read from its events instead. Only facts
//! that every loop records are used: trials, leaders, champions and improvers.

use std::collections::{BTreeMap, HashMap};

use rase_core::{
    Artifact, Budget, Call, Cost, Digest, Level, ModelRole, Reply, Role, Trajectory, Trial,
    split::{Case, Training},
    stats::Standing,
};
use rase_record::{Chain, ChainError, Event, Method, OpenError, Operator, RunFolder, Setup, Stage};

use crate::{
    calls::ReplayStart,
    proof::{Finalist, GateState},
    sample::UsedInstances,
    search::{Versions, population::Population},
};

pub struct Checkpoint {
    pub(super) budget: Budget,
    pub(super) spent: BTreeMap<ModelRole, Cost>,
    /// The replies of the main chain, by the keys of their calls.
    pub(super) replies: Vec<(Digest, Reply)>,
    pub(super) used: UsedInstances,
    /// How many training instances were drawn for the level and for the search.
    pub(super) training_drawn: usize,
    pub(super) level: Option<Level>,
    pub(super) improver: Option<Versions>,
    pub(super) population: Population,
    pub(super) gate: GateState,
    /// The last generation that ended. One that was cut short is run again.
    pub(super) generation: Option<u32>,
    pub(super) phase: u32,
    start: ReplayStart,
}

/// The state that is needed only while the events are read.
#[derive(Default)]
struct ReadState {
    artifacts: HashMap<Digest, Artifact>,
    generation: u32,
    /// The parent of each artifact that was proposed, and how it was made.
    origins: HashMap<Digest, (Digest, Method)>,
    /// The challenger that the latest gate test accepted.
    accepted: Option<Digest>,
}

/// The last turn of each solver call that no trial has cited yet, by the call's key.
type UnscoredTurns = HashMap<Digest, String>;

/// What the main chain says that the sealed chain holds.
#[derive(Default)]
struct SealedExtent {
    calls: usize,
    /// The latest hash of the sealed chain that the main one records.
    head: Digest,
    /// Whether any sealed entries after `head` belong to a later loop.
    ends_at_head: bool,
}

impl SealedExtent {
    fn note(&mut self, event: &Event) {
        self.ends_at_head = matches!(event, Event::LoopChanged { .. });
        match event {
            Event::SealedCall { .. } => self.calls += 1,
            Event::Finished { sealed_head, .. } | Event::LoopChanged { sealed_head, .. } => {
                self.head = *sealed_head;
            }
            _ => {}
        }
    }
}

impl Checkpoint {
    /// Reads the first `entries` of the main chain, and the sealed entries that came before them.
    /// They end either with the chain or with a change of loop.
    pub fn read(folder: &RunFolder, setup: &Setup, entries: usize) -> Result<Self, OpenError> {
        let mut checkpoint = Self {
            budget: setup.settings.budget,
            spent: BTreeMap::new(),
            replies: Vec::new(),
            used: UsedInstances::default(),
            training_drawn: 0,
            level: setup.settings.level,
            improver: None,
            population: Population::of(&setup.baseline, &setup.settings),
            gate: GateState::of(&setup.baseline),
            generation: None,
            phase: 1,
            start: ReplayStart { main: entries, ..ReplayStart::default() },
        };
        let artifacts = setup.given_artifacts().map(|given| (given.id(), given.clone())).collect();
        let mut state = ReadState { artifacts, ..ReadState::default() };
        let (mut sealed, mut unscored) = (SealedExtent::default(), UnscoredTurns::new());
        for entry in folder.entries(Chain::Main)?.take(entries) {
            let event = entry.map_err(|cause| folder.damaged(Chain::Main, cause))?.event;
            sealed.note(&event);
            checkpoint.note_instances(&event, &mut unscored);
            checkpoint.apply(event, &mut state);
        }
        checkpoint.population.table.refit();
        checkpoint.training_drawn += checkpoint.population.table.cases().len();
        checkpoint.read_sealed(folder, sealed, &mut unscored)?;
        unscored.into_values().for_each(|turn| checkpoint.used.add_unscored_turn(turn));
        Ok(checkpoint)
    }

    /// Fails if entries are lost, since their instances could then be used in another test.
    fn read_sealed(
        &mut self,
        folder: &RunFolder,
        extent: SealedExtent,
        unscored: &mut UnscoredTurns,
    ) -> Result<(), OpenError> {
        let (mut calls, mut has_head) = (0, extent.head == Digest::default());
        let exists = folder.has(Chain::Sealed.file());
        for entry in
            exists.then(|| folder.entries(Chain::Sealed)).transpose()?.into_iter().flatten()
        {
            if has_head && extent.ends_at_head {
                break;
            }
            let entry = entry.map_err(|cause| folder.damaged(Chain::Sealed, cause))?;
            self.note_instances(&entry.event, unscored);
            self.start.sealed += 1;
            self.start.sealed_head = entry.hash;
            calls += usize::from(matches!(entry.event, Event::Call { .. }));
            has_head |= entry.hash == extent.head;
        }
        if has_head && calls >= extent.calls {
            return Ok(());
        }
        let cause = ChainError { line: self.start.sealed as u64 + 1, fault: "is missing".into() };
        Err(folder.damaged(Chain::Sealed, cause))
    }

    /// Where the entries of the current loop begin.
    pub fn replay_start(&self) -> ReplayStart {
        self.start
    }

    /// The last hash of the sealed chain under the older loop.
    pub fn sealed_head(&self) -> Digest {
        self.start.sealed_head
    }

    fn note_instances(&mut self, event: &Event, unscored: &mut UnscoredTurns) {
        match event {
            Event::Call { key, call: Call { role: Role::Solver, request, .. }, .. } => {
                unscored.extend(request.messages.last().map(|turn| (*key, turn.content.clone())));
            }
            Event::Trial { stage, instance, trial, calls, .. } => {
                calls.iter().for_each(|key| drop(unscored.remove(key)));
                let is_test = match stage {
                    Stage::Levelling
                    | Stage::Race
                    | Stage::MetaTrial
                    | Stage::Transfer
                    | Stage::Review => false,
                    Stage::Protection
                    | Stage::Gate
                    | Stage::TransferTest
                    | Stage::Seal
                    | Stage::Control
                    | Stage::NearestRow => true,
                };
                self.used.add_trial(&trial.task, instance, is_test);
            }
            _ => {}
        }
    }

    fn apply(&mut self, event: Event, state: &mut ReadState) {
        match event {
            Event::Call { key, call, reply, .. } => {
                *self.spent.entry(call.model_role()).or_default() += reply.cost();
                self.replies.push((key, reply));
            }
            Event::SealedCall { role, cost, .. } => {
                *self.spent.entry(role.model_role()).or_default() += cost;
            }
            Event::Resumed { budget, .. } => self.budget = budget,
            Event::PhaseBegan { number } => self.phase = number,
            Event::LevelChosen { level } => self.level = Some(level),
            Event::ImproverAdopted { improver } => {
                let made = self.improver.as_ref().map_or(0, |versions| versions.made);
                self.improver =
                    Some(Versions { made: made.max(improver.version), current: improver });
            }
            Event::MetaTried { trial } => {
                if let (Some(versions), Some(tried)) = (&mut self.improver, trial.challenger) {
                    versions.made = versions.made.max(tried.version);
                }
            }
            Event::Proposed { proposal } => {
                if let Some(new) = proposal.candidate {
                    state.origins.insert(new.id(), (proposal.parent, proposal.method));
                    state.artifacts.insert(new.id(), new);
                }
            }
            Event::GenerationBegan { number } => state.generation = number,
            Event::Trial { stage: Stage::Race, instance, trial, .. } => {
                self.add_trial(&Case::new(&trial.task, instance), *trial, state);
            }
            Event::Trial { stage: Stage::Levelling, .. } => self.training_drawn += 1,
            Event::GenerationEnded { population, .. } => {
                let table = &mut self.population.table;
                table.refit();
                let index = |id| table.index_of(state.artifacts.get(id)?);
                let mut kept = Vec::from_iter(population.iter().filter_map(index));
                kept.retain(|index| table.active().contains(index));
                self.population.keep(&kept, population.len(), population.len());
                self.generation = Some(state.generation);
            }
            Event::GateTested { test } if test.protects.is_none() => {
                state.accepted = (test.standing == Standing::Accepted).then_some(test.challenger);
            }
            Event::ChampionReplaced { champion } => {
                let confirmed = state.accepted.take() == Some(champion);
                if let Some(artifact) = state.artifacts.get(&champion).cloned() {
                    self.gate.champion = Finalist { artifact, confirmed };
                }
            }
            Event::SealOpened { artifact, confirmed, .. } => {
                if let Some(artifact) = state.artifacts.get(&artifact).cloned() {
                    self.gate.finalist = Finalist { artifact, confirmed };
                }
            }
            _ => {}
        }
    }

    /// Puts a trial of the older search into the table, and its artifact too if that is new.
    fn add_trial(&mut self, case: &Case<Training>, trial: Trial, state: &ReadState) {
        let Some(artifact) = state.artifacts.get(&trial.artifact) else { return };
        let population = &mut self.population;
        let index = population.table.index_of(artifact).unwrap_or_else(|| {
            let origin = state.origins.get(&trial.artifact);
            let parent = origin.and_then(|(parent, _)| state.artifacts.get(parent));
            let parent = parent.filter(|parent| population.has_tried(parent));
            let parent = parent.unwrap_or(population.leader()).clone();
            let is_written = origin.is_none_or(|(_, method)| method.is_written());
            let operator = if is_written { Operator::Writing } else { Operator::Examples };
            population.add_child(artifact.clone(), &parent, operator)
        });
        population.table.record(index, case, Trajectory::new(case, trial));
    }
}
