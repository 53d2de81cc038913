//! One generation, and its `generation_N.json`.

use std::collections::BTreeMap;

use rase_core::{Cost, Digest, Trial, stats::mean};
use rase_record::{
    DebateTurn, Entry, Event, FORMAT_VERSION, FailureMode, GateTest, MetaTrial, Placing, Proposal,
    Stage,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::History;

#[derive(Debug, Clone, Default)]
pub struct Generation {
    pub number: u32,
    /// `None` until the generation has ended.
    pub leader: Option<Digest>,
    pub population: Vec<Digest>,
    pub improver: u32,
    pub failure_modes: Vec<FailureMode>,
    pub debate: Vec<DebateTurn>,
    pub meta: Option<MetaTrial>,
    pub proposals: Vec<Proposal>,
    pub placings: Vec<Placing>,
    /// The last generation also holds the final test.
    pub gate_tests: Vec<GateTest>,
    pub trials: Vec<(Stage, Trial)>,
    pub cost: Cost,
    began_ms: u64,
    latest_ms: u64,
}

/// An artifact on one task. Broken trials are counted, and are in no mean.
#[derive(Debug, Clone, PartialEq, Serialize)]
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

impl Generation {
    pub(crate) fn new(number: u32, improver: u32, began_ms: u64) -> Self {
        Self { number, improver, began_ms, ..Self::default() }
    }

    pub(crate) fn apply(&mut self, entry: &Entry) {
        let is_open = self.leader.is_none();
        match &entry.event {
            Event::Call { reply, .. } if is_open => self.cost += reply.cost(),
            Event::Trial { stage, trial, .. } => self.trials.push((*stage, Trial::clone(trial))),
            Event::Analysed { failure_modes, .. } => self.failure_modes.clone_from(failure_modes),
            Event::Debated { transcript } => self.debate.clone_from(transcript),
            Event::ImproverAdopted { improver } => self.improver = improver.version,
            Event::MetaTried { trial } => self.meta = Some(trial.clone()),
            Event::Proposed { proposal } => self.proposals.push(proposal.clone()),
            Event::Raced { placings } => self.placings.clone_from(placings),
            Event::GateTested { test } => self.gate_tests.push(test.clone()),
            Event::GenerationEnded { leader, population } => {
                (self.leader, self.population) = (Some(*leader), population.clone());
            }
            _ => {}
        }
        if is_open {
            self.latest_ms = entry.elapsed_ms;
        }
    }

    /// The leader's results in `stage`, by task.
    pub fn tasks(&self, stage: Stage) -> BTreeMap<&str, TaskScore> {
        let mut by_task: BTreeMap<&str, Vec<&Trial>> = BTreeMap::new();
        for (trial_stage, trial) in &self.trials {
            if *trial_stage == stage && Some(trial.artifact) == self.leader {
                by_task.entry(&trial.task).or_default().push(trial);
            }
        }
        by_task.into_iter().map(|(task, trials)| (task, TaskScore::of(&trials))).collect()
    }

    /// The leader's mean over tasks, with equal weights.
    pub fn score(&self, stage: Stage) -> Option<f64> {
        mean(self.tasks(stage).values().filter_map(|task| task.score))
    }

    pub fn success_rate(&self) -> Option<f64> {
        mean(self.tasks(Stage::Race).values().filter_map(|task| task.success_rate))
    }

    /// What became of a proposal, in a word or two.
    pub fn fate(&self, proposal: &Proposal) -> &'static str {
        let Some(id) = proposal.candidate.as_ref().map(|candidate| candidate.id()) else {
            return "rejected";
        };
        match self.placings.iter().find(|placing| placing.artifact == id) {
            _ if proposal.stage == Stage::MetaTrial => "tried-for-meta",
            None => "not-raced",
            Some(_) if self.leader == Some(id) => "leader",
            Some(_) if self.population.contains(&id) => "kept",
            Some(_) => "dropped",
        }
    }

    pub(crate) fn to_json(&self, history: &History) -> Value {
        let earlier = history.generations.iter().rfind(|other| other.number < self.number);
        let change = earlier.map(|earlier| {
            let less = |now: Option<f64>, then: Option<f64>| Some(now? - then?);
            let before = earlier.tasks(Stage::Race);
            let by_task = |(task, now): (&str, TaskScore)| {
                (task.to_owned(), less(now.score, before.get(task).and_then(|then| then.score)))
            };
            let tasks: BTreeMap<_, _> = self.tasks(Stage::Race).into_iter().map(by_task).collect();
            json!({
                "score": less(self.score(Stage::Race), earlier.score(Stage::Race)),
                "tasks": tasks,
                "leader_changed": self.leader.is_some() && self.leader != earlier.leader,
            })
        });
        let proposal = |proposal: &Proposal| {
            let id = proposal.candidate.as_ref().map(|candidate| candidate.id());
            let is_written = proposal.reply.is_some();
            let mut value = json!(proposal);
            value["id"] = json!(id);
            value["debate"] = json!(if is_written { &self.debate[..] } else { &[] });
            value["fate"] = json!(self.fate(proposal));
            value["race"] =
                json!(self.placings.iter().find(|placing| Some(placing.artifact) == id));
            value
        };
        let trajectory = |(stage, trial): &(Stage, Trial)| {
            let mut value = json!(trial);
            value["stage"] = json!(stage);
            value
        };
        let transfer = self.tasks(Stage::Transfer);
        json!({
            "format_version": FORMAT_VERSION,
            "simulated": history.is_simulated(),
            "generation": self.number,
            "complete": self.leader.is_some(),
            "leader": self.leader,
            "score": self.score(Stage::Race),
            "success_rate": self.success_rate(),
            "change": change,
            "tasks": self.tasks(Stage::Race),
            "model_calls": self.cost.calls,
            "tokens": self.cost.tokens(),
            "duration_seconds": self.latest_ms.saturating_sub(self.began_ms) as f64 / 1000.0,
            "improver": self.improver,
            "failure_modes": self.failure_modes,
            "debate": self.debate,
            "meta": self.meta,
            "proposals": self.proposals.iter().map(proposal).collect::<Vec<_>>(),
            "race": self.placings,
            "population": self.population,
            "gate": self.gate_tests,
            "transfer": (!transfer.is_empty()).then_some(transfer),
            "trajectories": self.trials.iter().map(trajectory).collect::<Vec<_>>(),
        })
    }
}
