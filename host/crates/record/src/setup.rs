//! What is fixed when a run starts.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use rase_core::{
    Anchor, Artifact, Budget, Digest, Instance, Level, Message, ModelIdentity, template::Template,
    text::counted,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Document, Event, Judging, Machinery, Policy, Rates, Solving};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    pub format_version: u32,
    pub loop_version: u32,
    pub host_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hardware: Option<Hardware>,
    pub model: ModelIdentity,
    pub improver_model: ModelIdentity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_model: Option<ModelIdentity>,
    pub suite: Option<String>,
    /// Scores compare between runs of one version of a suite.
    pub suite_version: Option<u32>,
    pub tasks: Vec<FrozenTask>,
    pub transfer_tasks: Vec<FrozenTask>,
    pub protected_tasks: Vec<FrozenTask>,
    pub data: Option<DataSet>,
    /// Where a task runs Python. Fuel repeats exactly only on the same runtime.
    pub python_runtime: Option<Digest>,
    /// The sandbox's limits, by name.
    pub limits: BTreeMap<String, u64>,
    /// Of the templates of debates, proposals and meta-evolution.
    pub prompts: Digest,
    pub baseline: Artifact,
    pub settings: Settings,
    pub plan: Plan,
    /// The front matter of the `SKILL.md` that the baseline came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill_card: Option<SkillCard>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// In a redacted copy, the last hash of the journal that it was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redacted_from: Option<Digest>,
}

impl Setup {
    /// One hash of all that judges an artifact: evaluators, limits, splits and the gate's rule.
    pub fn judge(&self) -> Digest {
        let Settings { seed, sealed_seed, level, gate, alpha, protect_margin, .. } = self.settings;
        let rows = self.data.as_ref().map(|data| data.digest);
        let evaluators = (&self.tasks, &self.protected_tasks, self.python_runtime, &self.limits);
        let (splits, rule) = ((rows, seed, sealed_seed, level), (gate, alpha, protect_margin));
        let of_code = Digest::of(&(self.loop_version, evaluators, splits, rule));
        let Settings { judging, document, .. } = &self.settings;
        let sources = document.as_ref().map(|own| (&own.intent, &own.facts, &self.baseline));
        let with_model = |judging| Digest::of(&(of_code, judging, &self.judge_model, sources));
        judging.as_ref().map_or(of_code, with_model)
    }

    /// The first event of a journal.
    pub fn started(&self) -> Event {
        Event::Started { setup: Box::new(self.clone()), judge: self.judge() }
    }

    /// The baseline, and any skill that the user sets against it.
    pub fn given_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        let rival = self.settings.evaluation.iter().flat_map(|evaluation| &evaluation.rival);
        [&self.baseline].into_iter().chain(rival).chain(&self.settings.challenger)
    }

    /// Every component that the run keeps a copy of.
    pub fn components(&self) -> impl Iterator<Item = Digest> {
        let modules = self.settings.machinery.modules().map(|module| module.component);
        self.all_tasks().map(|task| task.component).chain(modules)
    }

    pub fn all_tasks(&self) -> impl Iterator<Item = &FrozenTask> {
        self.tasks.iter().chain(&self.transfer_tasks).chain(&self.protected_tasks)
    }
}

/// Of the machine on which the run started. A model's server may be on another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hardware {
    pub processor: String,
    /// Those that the host may use.
    pub cores: usize,
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.processor, counted(self.cores, "core"))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrozenTask {
    pub id: String,
    pub version: String,
    pub component: Digest,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
}

/// The keys of Agent Skills that an export hands on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct SkillCard {
    pub name: Option<String>,
    pub description: Option<String>,
    pub license: Option<String>,
    pub compatibility: Option<String>,
    pub allowed_tools: Option<String>,
    pub metadata: BTreeMap<String, String>,
}

/// What `eval` tests, in place of a search's result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evaluation {
    /// `None` scores the baseline alone.
    pub rival: Option<Artifact>,
    /// The numbers of the rows to leave out, as a search has seen them.
    pub seen_rows: BTreeSet<usize>,
}

/// The user's rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DataSet {
    pub file_name: String,
    /// Of the instances, however the file spelt them.
    pub digest: Digest,
    pub rows: usize,
    pub input_field: String,
    pub target_field: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GateRule {
    /// The leader must beat the champion on held-out instances.
    Evidence,
    /// Every new leader becomes the champion.
    Greedy,
    /// A draft of a document must pass the house rules.
    House,
}

/// What the user asked for, with the defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub seed: u64,
    pub sealed_seed: u64,
    /// `None` leaves it to a trial of the baseline.
    pub level: Option<Level>,
    pub budget: Budget,
    /// Generations without a new leader that end the search.
    pub patience: u32,
    pub population: usize,
    pub debate_agents: usize,
    pub meta: bool,
    /// Whether candidates may add worked examples.
    pub examples: bool,
    /// Without it, every candidate is a blind rewrite of the baseline: the control of plain sampling.
    pub feedback: bool,
    pub gate: GateRule,
    pub alpha: f64,
    /// A protected task must be shown to lose less than this.
    pub protect_margin: f64,
    /// `None` leaves it to the budget.
    pub sealed_pairs: Option<usize>,
    /// Sent ahead of the skill. It never evolves.
    pub fixed_system: Option<String>,
    /// Of the solver, as are the next two.
    pub temperature: f64,
    /// `None` leaves it to each task.
    pub max_reply_tokens: Option<u32>,
    pub think: bool,
    /// Less evidence and shorter replies in debates and proposals, for slow models.
    pub brief: bool,
    pub concurrency: usize,
    #[serde(default, skip_serializing_if = "Template::is_empty")]
    pub template: Template,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<Evaluation>,
    /// It takes the place of a search's result, and meets the same tests but for the gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenger: Option<Artifact>,
    /// The improver's first text, in place of the shipped one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub improver_text: Option<String>,
    #[serde(default, skip_serializing_if = "Machinery::is_usual")]
    pub machinery: Machinery,
    /// Where an evaluator asks the judge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judging: Option<Judging>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<Document>,
}

impl Settings {
    /// Only `eval` of a program does without.
    pub fn needs_model(&self) -> bool {
        self.evaluation.is_none() || self.calls_for_a_trial(&self.machinery.solving) > 0
    }

    pub fn searches(&self) -> bool {
        self.evaluation.is_none() && self.challenger.is_none()
    }

    /// An `eval` of one skill, which compares nothing.
    pub fn scores_one(&self) -> bool {
        self.evaluation.as_ref().is_some_and(|given| given.rival.is_none())
    }

    /// The most, with the judge's.
    pub fn calls_for_a_trial(&self, solving: &Solving) -> u32 {
        solving.calls().saturating_add(self.judging.as_ref().map_or(0, Judging::calls))
    }

    /// How `artifact` answers an instance.
    pub fn solving(&self, artifact: &Artifact) -> &Solving {
        if artifact.unaided { &Solving::Model } else { &self.machinery.solving }
    }

    /// What the solver is sent.
    pub fn conversation(&self, skill: &Artifact, instance: &Instance) -> Vec<Message> {
        self.template.conversation(skill, self.fixed_system.as_deref(), instance)
    }
}

/// How the call budget is shared out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// New candidates in each generation.
    pub candidates: usize,
    /// Whether half of them add worked examples. The model writes the others.
    pub examples: bool,
    /// How many training instances a candidate has seen by the end of each rung.
    pub rungs: Vec<usize>,
    pub debate_agents: usize,
    /// In each transfer probe.
    pub transfer_instances: usize,
    /// In the last test of transfer, which gives an interval.
    pub transfer_pairs: usize,
    /// Over all protected tasks, in equal shares.
    pub protected_pairs: usize,
    pub gate_pairs: usize,
    pub sealed_pairs: usize,
    /// Other views of the sealed rows, such as a molecule with shuffled properties.
    #[serde(default)]
    pub control_pairs: usize,
    /// Training rows on which the baseline and the result are set side by side.
    #[serde(default)]
    pub review_pairs: usize,
    #[serde(default)]
    pub rates: Rates,
    /// For a document's blind comparison.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub comparison_calls: u64,
    pub expected_generations: u32,
    pub expected_calls: u64,
    /// What was skipped or shortened, and why.
    pub notes: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Plan {
    /// The most that the tests after a search cost.
    pub fn proof_calls(&self) -> u64 {
        self.calls_for(self.proof_trials()) + self.comparison_calls
    }

    pub fn calls_for(&self, trials: usize) -> u64 {
        trials as u64 * self.rates.trial
    }

    pub fn proof_trials(&self) -> usize {
        2 * (self.protected_pairs + self.gate_pairs) + self.trials_after_gate()
    }

    pub fn trials_after_gate(&self) -> usize {
        2 * (self.transfer_pairs + self.review_pairs) + self.sealed_trials()
    }

    pub fn sealed_trials(&self) -> usize {
        2 * (self.sealed_pairs + self.control_pairs)
    }
}
