//! The state of one generation, built from the journal's entries.

use std::collections::{BTreeMap, HashSet};

use rase_core::{
    Artifact, Cost, Digest, Role, Trial,
    stats::{Estimate, mean},
};
use rase_record::{
    DebateTurn, Entry, Event, FailureMode, GateTest, ImproverVersion, MetaTrial, Placing, Proposal,
    Remark, Stage,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::search_trials::SearchTrials;

#[derive(Debug, Clone, Default)]
pub struct Generation {
    pub number: u32,
    /// The leader at the end of the generation, or `None` until it has ended.
    pub leader: Option<Digest>,
    pub population: Vec<Digest>,
    pub improver: ImproverVersion,
    pub failure_modes: Vec<FailureMode>,
    pub debate: Vec<DebateTurn>,
    pub remarks: Vec<Remark>,
    pub meta: Option<MetaTrial>,
    pub branches: Vec<Branch>,
    pub placings: Vec<Placing>,
    /// The last generation of a phase also holds its final tests, and their trials.
    pub gate_tests: Vec<GateTest>,
    pub trials: Vec<(Stage, Trial)>,
    /// The leader's results on training instances, by task.
    pub tasks: BTreeMap<String, TaskScore>,
    pub transfer: BTreeMap<String, TaskScore>,
    /// The leader's score over all of `tasks`, with its interval.
    pub estimate: Option<Estimate>,
    pub transfer_estimate: Option<Estimate>,
    /// The leader when the generation began.
    pub incumbent: Option<Digest>,
    /// A new leader's gain over the incumbent, on the instances that both ran.
    pub advance: Option<Estimate>,
    /// The cost of the generation by role, excluding the tests that end a phase.
    pub costs: BTreeMap<Role, Cost>,
    began_ms: u64,
    latest_ms: u64,
    is_over: bool,
    with_broken_trials: HashSet<Digest>,
}

/// A proposal without its candidate's text, which is stored once in `History::artifacts`.
#[derive(Debug, Clone)]
pub struct Branch {
    pub id: Option<Digest>,
    pub proposal: Proposal,
    /// The candidate's gain over its parent, on the instances that both ran. It is `None` if
    /// there are none.
    pub against_parent: Option<Estimate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// The proposal never became a candidate.
    Rejected,
    TriedForMeta,
    /// The candidate's generation did not finish.
    CutShort,
    Leader,
    Kept,
    /// The candidate was dropped, and an evaluator failed on one of its answers.
    Broken,
    Dropped,
}

/// An artifact's results on one task. Broken trials are counted, but left out of every mean.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct TaskScore {
    pub score: Option<f64>,
    pub success_rate: Option<f64>,
    pub dimensions: BTreeMap<String, f64>,
    pub attempts: usize,
    pub broken: usize,
    pub tokens: u64,
}

impl TaskScore {
    fn of(trials: &[&Trial]) -> Self {
        let verdicts = || trials.iter().filter_map(|trial| trial.verdict());
        let mut dimensions: BTreeMap<String, f64> = BTreeMap::new();
        let judged = verdicts().count();
        for dimension in verdicts().flat_map(|verdict| &verdict.dimensions) {
            *dimensions.entry(dimension.name.clone()).or_default() += dimension.score;
        }
        dimensions.values_mut().for_each(|sum| *sum /= judged as f64);
        Self {
            score: mean(verdicts().map(|verdict| verdict.score)),
            success_rate: mean(verdicts().map(|verdict| f64::from(verdict.success))),
            dimensions,
            attempts: trials.len(),
            broken: trials.len() - judged,
            tokens: trials.iter().map(|trial| trial.cost).sum::<Cost>().tokens(),
        }
    }
}

/// The results on each task, and the mean over tasks with its interval.
fn results_by_task<'t>(
    trials: impl Iterator<Item = &'t Trial>,
) -> (BTreeMap<String, TaskScore>, Option<Estimate>) {
    let mut by_task: BTreeMap<&str, Vec<&Trial>> = BTreeMap::new();
    for trial in trials {
        by_task.entry(&trial.task).or_default().push(trial);
    }
    let scores = |trials: &Vec<&Trial>| trials.iter().filter_map(|trial| trial.score()).collect();
    let estimate = Estimate::of_tasks(&Vec::from_iter(by_task.values().map(scores)));
    let tasks = by_task.into_iter().map(|(task, trials)| (task.into(), TaskScore::of(&trials)));
    (tasks.collect(), estimate)
}

impl Generation {
    pub(crate) fn new(
        number: u32,
        incumbent: Option<Digest>,
        improver: ImproverVersion,
        began_ms: u64,
    ) -> Self {
        Self { number, incumbent, improver, began_ms, ..Self::default() }
    }

    pub(crate) fn apply(&mut self, entry: &Entry, all_trials: &SearchTrials) {
        if !self.is_over {
            self.latest_ms = entry.elapsed_ms;
        }
        match &entry.event {
            Event::Call { call, reply, .. } if !self.is_over => {
                *self.costs.entry(call.role).or_default() += reply.cost();
            }
            Event::Trial { stage, trial, .. } => {
                self.with_broken_trials.extend(trial.verdict().is_none().then_some(trial.artifact));
                self.trials.push((*stage, Trial::clone(trial)));
            }
            Event::Analysed { failure_modes, .. } => self.failure_modes.clone_from(failure_modes),
            Event::Debated { transcript } => self.debate.clone_from(transcript),
            Event::ImproverAdopted { improver } => self.improver = improver.clone(),
            Event::Remarked { remark } => self.remarks.push(remark.clone()),
            Event::MetaTried { trial } => self.meta = Some(trial.clone()),
            Event::Proposed { proposal } => self.branches.push(Branch {
                id: proposal.candidate.as_ref().map(Artifact::id),
                proposal: Proposal { candidate: None, ..proposal.clone() },
                against_parent: None,
            }),
            Event::Raced { placings } => self.placings.clone_from(placings),
            Event::GateTested { test } => self.gate_tests.push(test.clone()),
            Event::GenerationEnded { leader, population } => {
                (self.leader, self.population) = (Some(*leader), population.clone());
                let probe = self.trials_of(self.leader, Stage::Transfer);
                (self.transfer, self.transfer_estimate) = results_by_task(probe);
                self.measure(*leader, all_trials);
                self.is_over = true;
            }
            Event::SearchEnded { .. } => self.is_over = true,
            _ => {}
        }
    }

    fn trials_of(&self, artifact: Option<Digest>, stage: Stage) -> impl Iterator<Item = &Trial> {
        let staged = self.trials.iter().filter(move |(trial_stage, _)| *trial_stage == stage);
        staged.map(|(_, trial)| trial).filter(move |trial| Some(trial.artifact) == artifact)
    }

    fn pooled_estimate(&self) -> Option<Estimate> {
        self.placings.iter().find(|placing| Some(placing.artifact) == self.leader)?.estimate
    }

    /// Measures the leader and the candidates. A search with pooled estimates counts the trials of
    /// earlier generations too.
    fn measure(&mut self, leader: Digest, all_trials: &SearchTrials) {
        let pooled = self.pooled_estimate();
        (self.tasks, self.estimate) = match pooled {
            Some(_) => (results_by_task(all_trials.of(leader)).0, pooled),
            None => results_by_task(self.trials_of(self.leader, Stage::Race)),
        };
        let gain =
            |this: &Self, artifact: Option<Digest>, other: Option<Digest>, stage| match pooled {
                Some(_) => all_trials.gain(artifact?, other?),
                None => this.gain(artifact, other, stage),
            };
        let displaced = self.incumbent.filter(|incumbent| *incumbent != leader);
        self.advance = gain(self, Some(leader), displaced, Stage::Race);
        for index in 0..self.branches.len() {
            let Branch { id, proposal, .. } = &self.branches[index];
            self.branches[index].against_parent =
                gain(self, *id, Some(proposal.parent), proposal.stage);
        }
    }

    /// The mean gain of `artifact` over `other` in an older loop's race, whose entrants ran the same
    /// instances in the same order. As in the race, a broken trial scores 0.
    fn gain(
        &self,
        artifact: Option<Digest>,
        other: Option<Digest>,
        stage: Stage,
    ) -> Option<Estimate> {
        let scores = |id| self.trials_of(id, stage).map(|trial| trial.score().unwrap_or(0.0));
        Estimate::of_differences(scores(artifact).zip(scores(other)).map(|(a, b)| a - b))
    }

    /// The leader's estimated score on training instances. Under an older loop, it is the mean over
    /// tasks in the generation's race.
    pub fn score(&self) -> Option<f64> {
        let measured = mean(self.tasks.values().filter_map(|task| task.score))?;
        Some(self.pooled_estimate().map_or(measured, |estimate| estimate.mean))
    }

    pub fn transfer_score(&self) -> Option<f64> {
        mean(self.transfer.values().filter_map(|task| task.score))
    }

    pub fn success_rate(&self) -> Option<f64> {
        mean(self.tasks.values().filter_map(|task| task.success_rate))
    }

    pub fn cost(&self) -> Cost {
        self.costs.values().copied().sum()
    }

    pub fn seconds(&self) -> f64 {
        self.latest_ms.saturating_sub(self.began_ms) as f64 / 1e3
    }

    pub fn placing(&self, branch: &Branch) -> Option<&Placing> {
        self.placings.iter().find(|placing| Some(placing.artifact) == branch.id)
    }

    /// The debate that informed a proposal. It is empty if no model wrote the proposal.
    pub fn debate_behind(&self, branch: &Branch) -> &[DebateTurn] {
        if branch.proposal.method.is_written() { &self.debate } else { &[] }
    }

    pub fn fate(&self, Branch { id, proposal, .. }: &Branch) -> Fate {
        match *id {
            None => Fate::Rejected,
            Some(_) if proposal.stage == Stage::MetaTrial => Fate::TriedForMeta,
            Some(_) if self.leader.is_none() => Fate::CutShort,
            Some(id) if self.leader == Some(id) => Fate::Leader,
            Some(id) if self.population.contains(&id) => Fate::Kept,
            Some(id) if self.with_broken_trials.contains(&id) => Fate::Broken,
            Some(_) => Fate::Dropped,
        }
    }
}
