//! The state of a run so far, built from its journal.

use std::collections::{BTreeMap, HashMap, HashSet};

use rase_core::{Artifact, Budget, Cost, Digest, Level, ModelRole, Role, SkillFolder, Trial};
use rase_record::{
    Chain, Entry, Event, ImproverVersion, LoopChange, Method, OpenError, OperatorAccount, Policy,
    RunFolder, Setup, Stage, StopReason,
};

use crate::{
    Confusion, Drafts, Generation, Phase, Programs, ReviewedRow, confusions::Confusions,
    episodes::Episodes, review::review, search_trials::SearchTrials,
};

/// An artifact, and where it first came from.
#[derive(Debug, Clone)]
pub struct Lineage {
    pub artifact: Artifact,
    pub generation: u32,
    /// The method that made the artifact, or `None` if the user supplied it.
    pub made_by: Option<Method>,
    pub parent: Option<Digest>,
}

#[derive(Debug, Clone)]
pub struct History {
    pub setup: Setup,
    /// The current budget. Resuming the run may have raised it above the one in `setup`.
    pub budget: Budget,
    /// The current policy. Resuming the run may have replaced the one in `setup`.
    pub policy: Option<Policy>,
    pub level: Option<Level>,
    pub artifacts: HashMap<Digest, Lineage>,
    /// Every generation so far. Only the last one keeps its trials.
    pub generations: Vec<Generation>,
    pub earlier_phases: Vec<Phase>,
    pub phase: Phase,
    /// Whether the budget was raised after this phase's search, which asks for another phase.
    pub is_extended: bool,
    pub costs: BTreeMap<Role, Cost>,
    /// The same costs, by the model that they went to.
    pub model_costs: BTreeMap<ModelRole, Cost>,
    pub retries: u64,
    pub accepted: u32,
    /// The last artifact that the gate accepted, or else the baseline.
    pub champion: Digest,
    pub notes: Vec<String>,
    pub aborted: Option<String>,
    pub elapsed_ms: u64,
    /// The hash of the latest entry.
    pub head: Digest,
    /// Every version of the improver that was adopted, in order.
    pub improvers: Vec<ImproverVersion>,
    /// The drafts' assessments and rulings, if the run improves a document.
    pub drafts: Option<Drafts>,
    /// The programs' values, if the run is on a single problem.
    pub programs: Option<Programs>,
    /// The loop version that wrote the latest entries, and the host that first used it in this run.
    pub active_loop: LoopChange,
    /// How many entries belong to older loops. It is 0 for a run whose loop never changed.
    pub older_entries: u64,
    /// How many entries the journal has.
    pub entries: u64,
    /// What each operator had cost and gained when the latest search ended.
    pub operators: Vec<OperatorAccount>,
    search_trials: SearchTrials,
    confusions: Confusions,
    episodes: Episodes,
    /// The numbers of the training rows that some skill has passed.
    passed_rows: HashSet<usize>,
}

impl History {
    /// Reads a run's whole journal. It takes no lock, so the run may still be in progress.
    pub fn read(folder: &RunFolder) -> Result<Self, OpenError> {
        let mut history = Self::new(folder.setup()?);
        for entry in folder.entries(Chain::Main)? {
            history.apply(&entry.map_err(|cause| folder.damaged(Chain::Main, cause))?);
        }
        Ok(history)
    }

    pub fn new(setup: Setup) -> Self {
        let given = |artifact: &Artifact| {
            (
                artifact.id(),
                Lineage { artifact: artifact.clone(), generation: 0, made_by: None, parent: None },
            )
        };
        Self {
            artifacts: setup.given_artifacts().map(given).collect(),
            champion: setup.baseline.id(),
            notes: setup.plan.notes.clone(),
            budget: setup.settings.budget,
            policy: setup.policy.clone(),
            level: setup.settings.level,
            drafts: setup.settings.document.as_ref().map(|_| Drafts::default()),
            programs: setup.settings.problem.as_ref().map(|_| Programs::default()),
            active_loop: LoopChange {
                loop_version: setup.loop_version,
                prompts: setup.prompts,
                host_version: setup.host_version.clone(),
                host_commit: setup.host_commit.clone(),
            },
            older_entries: 0,
            entries: 0,
            setup,
            generations: Vec::new(),
            earlier_phases: Vec::new(),
            phase: Phase::default(),
            is_extended: false,
            costs: BTreeMap::new(),
            model_costs: BTreeMap::new(),
            retries: 0,
            accepted: 0,
            aborted: None,
            elapsed_ms: 0,
            head: Digest::default(),
            improvers: Vec::new(),
            operators: Vec::new(),
            search_trials: SearchTrials::default(),
            confusions: Confusions::default(),
            episodes: Episodes::default(),
            passed_rows: HashSet::new(),
        }
    }

    pub fn apply(&mut self, entry: &Entry) {
        (self.elapsed_ms, self.head, self.entries) = (entry.elapsed_ms, entry.hash, entry.seq + 1);
        match &entry.event {
            Event::Call { call, reply, retries, .. } => {
                self.add_cost(call.role, call.model_role(), reply.cost(), *retries)
            }
            Event::SealedCall { role, cost, retries, .. } => {
                self.add_cost(*role, role.model_role(), *cost, *retries)
            }
            Event::LevelChosen { level } => self.level = Some(*level),
            Event::GenerationBegan { number } => {
                // A baseline that a budget cut short is measured again in the next phase.
                self.generations.pop_if(|last| last.number == *number);
                self.generations.last_mut().into_iter().for_each(|last| last.trials = Vec::new());
                let improver = self.improvers.last().cloned().unwrap_or_default();
                let incumbent = self.generations.iter().rev().find_map(|earlier| earlier.leader);
                let generation = Generation::new(*number, incumbent, improver, entry.elapsed_ms);
                self.generations.push(generation);
            }
            Event::ImproverAdopted { improver } => {
                self.improvers.push(improver.clone());
            }
            Event::Proposed { proposal } => {
                if let Some(artifact) = proposal.candidate.clone() {
                    let generation = self.generations.last().map_or(0, |last| last.number);
                    let lineage = Lineage {
                        artifact,
                        generation,
                        made_by: Some(proposal.method),
                        parent: Some(proposal.parent),
                    };
                    self.artifacts.entry(lineage.artifact.id()).or_insert(lineage);
                }
            }
            Event::Accounted { operators } => self.operators.clone_from(operators),
            Event::Trial {
                stage: stage @ (Stage::Race | Stage::MetaTrial),
                instance,
                trial,
                ..
            } => {
                if *stage == Stage::Race {
                    self.search_trials.add(trial);
                }
                self.passed_rows.extend(instance.row_number().filter(|_| trial.succeeded()));
            }
            Event::ChampionReplaced { champion } => {
                (self.champion, self.accepted) = (*champion, self.accepted + 1)
            }
            Event::Noted { note } if !self.notes.contains(note) => self.notes.push(note.clone()),
            Event::PhaseBegan { .. } => {
                let next =
                    Phase { last_generation: self.phase.last_generation, ..Phase::default() };
                self.earlier_phases.push(std::mem::replace(&mut self.phase, next));
                self.is_extended = false;
            }
            Event::Finished { .. } => self.phase.spent = Some((self.total_cost(), self.elapsed_ms)),
            Event::LoopChanged { change, .. } => {
                (self.active_loop, self.older_entries) = (change.clone(), self.entries);
            }
            Event::Aborted { cause } => self.aborted = Some(cause.clone()),
            Event::Resumed { budget, policy } => {
                self.policy.clone_from(policy);
                self.is_extended |= self.phase.stop_reason.is_some() && *budget != self.budget;
                (self.budget, self.aborted) = (*budget, None);
            }
            _ => {}
        }
        if let Event::Trial { stage: Stage::Race | Stage::Review, trial, .. } = &entry.event {
            self.confusions.add(trial);
            self.episodes.add(trial);
        }
        self.phase.apply(&entry.event);
        if let Some(programs) = &mut self.programs {
            programs.apply(&entry.event, self.costs.values().map(|cost| cost.calls).sum());
        }
        if let Some(drafts) = &mut self.drafts {
            drafts.apply(&entry.event, self.phase.last_generation);
        }
        if let Some(generation) = self.generations.last_mut() {
            generation.apply(entry, &self.search_trials);
        }
    }

    fn add_cost(&mut self, role: Role, model: ModelRole, cost: Cost, retries: u32) {
        *self.model_costs.entry(model).or_default() += cost;
        *self.costs.entry(role).or_default() += cost;
        self.retries += u64::from(retries);
    }

    pub fn total_cost(&self) -> Cost {
        self.costs.values().copied().sum()
    }

    /// The money spent so far, if the run has prices.
    pub fn money(&self) -> Option<f64> {
        self.setup.settings.prices.total(&self.model_costs)
    }

    pub fn is_simulated(&self) -> bool {
        self.setup.is_simulated()
    }

    pub fn finished_generations(&self) -> impl DoubleEndedIterator<Item = &Generation> {
        self.generations.iter().filter(|generation| generation.leader.is_some())
    }

    /// The artifact of the current phase's sealed test or, before that test, the leader.
    pub fn best(&self) -> &Artifact {
        let leader = self.finished_generations().next_back().and_then(|last| last.leader);
        let id = self.phase.finalist.map(|(artifact, _)| artifact).or(leader);
        id.and_then(|id| self.artifacts.get(&id)).map_or(&self.setup.baseline, |l| &l.artifact)
    }

    /// The folder that the result came from, if the user gave one.
    pub fn skill_folder(&self) -> Option<&SkillFolder> {
        let settings = &self.setup.settings;
        settings.folder_of(self.best()).or(settings.skill_folders.first()).map(|folder| &**folder)
    }

    /// The latest failed and the latest successful episode of the result in training, for each task.
    pub(crate) fn sample_episodes(&self) -> impl Iterator<Item = &Trial> {
        self.episodes.of(self.best().id())
    }

    pub fn reviewed_rows<'h>(&self, phase: &'h Phase) -> Vec<ReviewedRow<'h>> {
        review(phase, self.setup.baseline.id(), &self.passed_rows)
    }

    /// The wrong labels that the result gave most often in training.
    pub fn commonest_confusions(&self) -> Vec<Confusion> {
        self.confusions.commonest(self.best().id())
    }

    /// Describes a stop reason in the terms of the command that started the run.
    pub fn describe(&self, reason: StopReason) -> String {
        match reason {
            StopReason::Generations if self.drafts.is_some() => {
                "the cap on loops (--loops)".to_owned()
            }
            StopReason::Broken if self.programs.is_some() => {
                "an initial program that has no value".to_owned()
            }
            _ => reason.to_string(),
        }
    }

    /// The file extension of this run's artifacts, in the format in which they are read or run.
    pub fn extension(&self) -> &str {
        let settings = &self.setup.settings;
        let default = if settings.machinery.solving.is_code() { "py" } else { "md" };
        settings.document.as_ref().map_or(default, |document| document.extension())
    }

    /// The path of an artifact's file, relative to the run folder.
    pub(crate) fn artifact_file(&self, id: Digest) -> String {
        format!("{}.{}", self.skill_stem(id), self.extension())
    }

    /// The path of an artifact's file, relative to the run folder and without an extension.
    pub(crate) fn skill_stem(&self, id: Digest) -> String {
        let label = if self.is_simulated() { "simulated-" } else { "" };
        let generation = self.artifacts.get(&id).map_or(0, |lineage| lineage.generation);
        format!("evolved_skills/{label}gen{generation}-{}", id.short())
    }
}
