//! The configuration that is fixed when a run starts.

use std::{collections::BTreeMap, fmt, sync::Arc};

use rase_core::{
    Anchor, Artifact, Bank, Budget, Digest, Level, ModelIdentity, Runtime, SCRIPT_SCORER_ID,
    SkillFolder, ToolForm, price::Prices, template::Template, text::counted,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Document, Evaluation, Executor, Job, Judging, Pipeline, Policy, Probing, Rates, RowSplit,
    judge_calls,
};

/// Everything that is fixed when a run starts. It is stored in the journal's first event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    /// The version of the journal's format.
    pub format_version: u32,
    /// The version of the search loop that the run started with.
    pub loop_version: u32,
    pub host_version: String,
    /// The Git commit that the host was built from, if it was known at build time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hardware: Option<Hardware>,
    /// The solver: the model that answers instances.
    pub model: ModelIdentity,
    pub improver_model: ModelIdentity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_model: Option<ModelIdentity>,
    pub suite: Option<String>,
    /// The version of the suite. Scores are comparable only between runs of the same version.
    pub suite_version: Option<u32>,
    pub tasks: Vec<FrozenTask>,
    pub transfer_tasks: Vec<FrozenTask>,
    pub protected_tasks: Vec<FrozenTask>,
    pub data: Option<DataSet>,
    /// The hash of the Python runtime, if the run uses one. Fuel counts repeat exactly only on the
    /// same runtime.
    pub python_runtime: Option<Digest>,
    /// Which runtime that is. In a run that has a hash and no name, it is the default one, and
    /// Python has no files and a stopped clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// The sandbox's limits, keyed by name.
    pub limits: BTreeMap<String, u64>,
    /// The hash of the prompt templates that the run's search uses.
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
    /// Hashes everything that decides how an artifact is scored: the evaluators, limits, splits and
    /// the gate's rule, and the judge model if there is one.
    pub fn judge(&self) -> Digest {
        let Settings { seed, sealed_seed, level, gate, alpha, protect_margin, .. } = self.settings;
        let rows = self.data.as_ref().map(|data| data.digest);
        let evaluators = (&self.tasks, &self.protected_tasks, self.python_runtime, &self.limits);
        let (splits, rule) = ((rows, seed, sealed_seed, level), (gate, alpha, protect_margin));
        let of_code = Digest::of(&(self.loop_version, evaluators, splits, rule));
        let Settings { judging, document, split, .. } = &self.settings;
        let of_code = split.map_or(of_code, |split| Digest::of(&(of_code, split)));
        let of_code = match self.settings.judge_requests {
            requests if requests.is_default() => of_code,
            requests => Digest::of(&(of_code, requests)),
        };
        let sources = document.as_ref().map(|doc| (&doc.intent, &doc.facts, &self.baseline));
        let with_model = |judging| Digest::of(&(of_code, judging, &self.judge_model, sources));
        if self.settings.has_judge() { with_model(judging) } else { of_code }
    }

    /// Whether the run has the user's own application, or their scorer in Python.
    pub fn runs_own_code(&self) -> bool {
        self.settings.has_application() || self.tasks.iter().any(|task| task.id == SCRIPT_SCORER_ID)
    }

    /// The model that `--model` names. Where an application answers, that is the improver.
    pub fn named_model(&self) -> &ModelIdentity {
        if self.settings.application_answers() { &self.improver_model } else { &self.model }
    }

    /// Whether any of the run's models is simulated.
    pub fn is_simulated(&self) -> bool {
        [&self.model, &self.improver_model]
            .into_iter()
            .chain(&self.judge_model)
            .any(|m| m.simulated)
    }

    /// The baseline, and any artifact that the user gave to compare with it.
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

/// The machine on which the run started. A model server may be on another machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hardware {
    pub processor: String,
    /// The number of cores that the host may use.
    pub cores: usize,
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.processor, counted(self.cores, "core"))
    }
}

/// A task, pinned to the hash of its component.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrozenTask {
    pub id: String,
    pub version: String,
    pub component: Digest,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
}

/// The Agent Skills front matter that is copied to an exported skill.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct SkillCard {
    pub name: Option<String>,
    pub description: Option<String>,
    pub license: Option<String>,
    pub compatibility: Option<String>,
    pub allowed_tools: Option<String>,
    pub metadata: BTreeMap<String, String>,
    /// The metadata, if some of its values are not text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nested_metadata: BTreeMap<String, serde_json::Value>,
    /// Every other key, and any of the above whose value is not text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other: BTreeMap<String, serde_json::Value>,
}

/// A description of the user's data file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DataSet {
    pub file_name: String,
    /// The hash of the instances, which does not depend on the file's format.
    pub digest: Digest,
    /// The number of rows.
    pub rows: usize,
    pub input_field: String,
    pub target_field: String,
}

/// The rule by which an artifact becomes the champion.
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
///
/// An experiment hashes this as it is serialised. A new field must therefore be skipped at its
/// default value, or experiments that have begun are refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub seed: u64,
    pub sealed_seed: u64,
    /// The difficulty of generated instances. If absent, it is chosen by trying the baseline.
    pub level: Option<Level>,
    pub budget: Budget,
    /// The number of generations without a new leader after which the search stops.
    pub patience: u32,
    /// The maximum number of candidates that are kept between generations.
    pub population: usize,
    pub debate_agents: usize,
    /// Whether meta-evolution may rewrite the improver's prompt.
    pub meta: bool,
    /// Whether candidates may add worked examples.
    pub examples: bool,
    /// Whether the improver sees the results of trials. If false, every candidate is a blind
    /// rewrite of the baseline, which is the plain-sampling control.
    pub feedback: bool,
    pub gate: GateRule,
    /// The allowed probability that the gate accepts a challenger that is no better.
    pub alpha: f64,
    /// The margin for protected tasks. Each must be shown to lose less than this much score.
    pub protect_margin: f64,
    /// The number of pairs in the sealed test. If absent, it is derived from the budget.
    pub sealed_pairs: Option<usize>,
    /// System text that is sent before the skill. It never evolves.
    pub fixed_system: Option<String>,
    /// The solver's sampling temperature.
    pub temperature: f64,
    /// The maximum length of a solver's reply, in tokens. If absent, each task sets its own.
    pub max_reply_tokens: Option<u32>,
    /// Whether the solver is asked to reason before it answers.
    pub think: bool,
    /// Whether an older loop kept debates and proposals short. The improver's size now decides that.
    pub brief: bool,
    /// The maximum number of model calls in flight.
    pub concurrency: usize,
    #[serde(default, skip_serializing_if = "Template::is_empty")]
    pub template: Template,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<Evaluation>,
    /// An artifact to test in place of a search's result. It takes the same tests, except the gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenger: Option<Artifact>,
    /// The improver's initial prompt, if it replaces the built-in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub improver_text: Option<String>,
    /// How candidates are proposed, and how an artifact answers an instance.
    #[serde(default, skip_serializing_if = "Pipeline::is_default")]
    pub machinery: Pipeline,
    /// The judge's configuration, if an evaluator has texts marked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judging: Option<Judging>,
    /// Present if an evaluator sends probes to the judge model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probing: Option<Probing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<Document>,
    /// The shares of the rows. If absent, the run is from before they could be chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<RowSplit>,
    /// Whether candidates may retrieve their examples, and constrain their replies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retrieval: bool,
    /// The maximum size of a candidate, if the user set one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_skill_tokens: Option<usize>,
    /// The maximum number of trials that are chosen at once. If absent, the budget decides it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub width: Option<usize>,
    /// Whether a generation makes more candidates than `population`, if that fills the width.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub widens_population: bool,
    /// Whether near-copies of a row form a group, and a skill that quotes a row is not tested on it.
    /// An older run keeps the splits that it started with.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finds_copies: bool,
    /// The training rows whose answers the scorer reveals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub training_bank: Option<Arc<Bank>>,
    /// The banks of the skills that the user gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given_banks: Vec<Arc<Bank>>,
    #[serde(default, skip_serializing_if = "RoleSettings::is_default")]
    pub improver_requests: RoleSettings,
    #[serde(default, skip_serializing_if = "RoleSettings::is_default")]
    pub judge_requests: RoleSettings,
    #[serde(default, skip_serializing_if = "Prices::is_empty")]
    pub prices: Prices,
    /// Whether the scores are those of the application's own metric. The run then has no task.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub application_scores: bool,
    /// How tools reach the solver. It is present if an environment or a row has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_form: Option<ToolForm>,
    /// The folders of the skills that the user gave as folders, the baseline's first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skill_folders: Vec<Arc<SkillFolder>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

/// A single problem, by the names of its two files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub program: String,
    pub evaluator: String,
}

/// How the requests to the improver's or the judge's model differ from the defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RoleSettings {
    /// Whether the model is asked to reason first. If absent, it is as for the solver.
    pub think: Option<bool>,
    /// The maximum length of every reply, in tokens. If absent, each request sets its own.
    pub reply_tokens: Option<u32>,
}

impl RoleSettings {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Settings {
    pub fn job(&self) -> Job<'_> {
        match (&self.evaluation, &self.document, &self.challenger) {
            (Some(evaluation), ..) => Job::Evaluate(evaluation),
            (_, Some(document), _) => Job::Improve(document),
            (.., Some(challenger)) => Job::Challenge(challenger),
            _ => self.problem.as_ref().map_or(Job::Search, Job::Solve),
        }
    }

    pub fn is_evaluation(&self) -> bool {
        matches!(self.job(), Job::Evaluate(_))
    }

    pub fn is_document(&self) -> bool {
        matches!(self.job(), Job::Improve(_))
    }

    /// Whether each candidate is scored once, on the one instance, and there is no sealed test.
    pub fn has_one_instance(&self) -> bool {
        matches!(self.job(), Job::Improve(_) | Job::Solve(_))
    }

    /// Whether the run calls a model. An `eval` of a program or of an application may not.
    pub fn needs_model(&self) -> bool {
        let has_solver = self.machinery.solving.calls() > 0 && !self.application_answers();
        !self.is_evaluation() || has_solver || self.has_judge()
    }

    /// Whether the user's application takes the place of the solver's model.
    pub fn application_answers(&self) -> bool {
        self.machinery.solving == Executor::Application
    }

    pub fn has_application(&self) -> bool {
        self.application_answers() || self.application_scores
    }

    pub fn searches(&self) -> bool {
        matches!(self.job(), Job::Search | Job::Improve(_) | Job::Solve(_))
    }

    /// Whether the run is an `eval` of a single artifact, with nothing to compare it to.
    pub fn scores_one(&self) -> bool {
        matches!(self.job(), Job::Evaluate(Evaluation { rival: None, .. }))
    }

    /// Whether an evaluator calls the judge model.
    pub fn has_judge(&self) -> bool {
        self.judging.is_some() || self.probing.is_some()
    }

    /// The maximum number of model calls in one trial, including the judge's. Probes are averaged
    /// over the tasks.
    pub fn calls_for_a_trial(&self, solving: &Executor) -> u32 {
        solving.calls().saturating_add(judge_calls(self.judging.as_ref(), self.probing))
    }

    /// How `artifact` answers an instance.
    pub fn solving(&self, artifact: &Artifact) -> &Executor {
        if artifact.unaided { &Executor::Model } else { &self.machinery.solving }
    }

    /// The folder whose references and scripts an agent with `skill` may use.
    pub fn folder_of(&self, skill: &Artifact) -> Option<&Arc<SkillFolder>> {
        let id = skill.folder?;
        self.skill_folders.iter().find(|folder| folder.id() == id)
    }

    /// The bank that `skill` retrieves from, if it retrieves.
    pub fn bank_of(&self, skill: &Artifact) -> Option<&Arc<Bank>> {
        let id = skill.retrieval?.bank;
        self.training_bank.iter().chain(&self.given_banks).find(|bank| bank.id() == id)
    }
}

/// How the call budget is divided among the stages of a run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The maximum number of new candidates per generation.
    pub candidates: usize,
    /// Whether candidates may add worked examples.
    pub examples: bool,
    /// The last value is the number of training instances that the baseline runs before the first
    /// proposal. Older loops raced their candidates in rungs of these sizes.
    pub rungs: Vec<usize>,
    /// The maximum number of trials that are chosen before any of their results is known. It is
    /// absent from the plans of older loops.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub width: Option<usize>,
    /// The number of trials that every new candidate gets, if it is more than one step of four.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_trials: Option<usize>,
    pub debate_agents: usize,
    /// The number of instances in each transfer probe.
    pub transfer_instances: usize,
    /// The number of pairs in the final transfer test, which gives an interval.
    pub transfer_pairs: usize,
    /// The total number of pairs for the protected tasks, divided equally among them.
    pub protected_pairs: usize,
    pub gate_pairs: usize,
    pub sealed_pairs: usize,
    /// The number of pairs on controls: altered versions of the sealed rows, such as a molecule
    /// with shuffled properties.
    #[serde(default)]
    pub control_pairs: usize,
    /// The number of training rows on which the report compares the baseline with the result.
    #[serde(default)]
    pub review_pairs: usize,
    #[serde(default)]
    pub rates: Rates,
    /// The number of model calls reserved for a document's blind comparison.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub comparison_calls: u64,
    pub expected_generations: u32,
    pub expected_calls: u64,
    /// Notes on what was skipped or shortened, and why.
    pub notes: Vec<String>,
}

pub(crate) fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Plan {
    /// The maximum number of model calls in the tests after a search.
    pub fn proof_calls(&self) -> u64 {
        self.reserved_calls(self.proof_trials())
    }

    /// The calls to hold back for this many trials of the tests.
    pub fn reserved_calls(&self, trials: usize) -> u64 {
        let spare = if trials > 0 { self.rates.spare } else { 0 };
        self.calls_for(trials) + spare + self.comparison_calls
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
