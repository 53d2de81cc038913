//! The contents of `summary.json`.

use std::collections::BTreeMap;

use rase_core::{
    Cost, Digest, Level, ModelIdentity, Role,
    stats::{Outcome, SealedResult, Standing, pairs_to_settle},
};
use rase_record::{
    FORMAT_VERSION, GateTest, MarkedPair, OperatorAccount, Pipeline, Policy, StopReason,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Anchored, Breakdown, Change, Control, DocumentSummary, History, JudgeSummary, NearestRow,
    Phase, ProblemSummary, Sides, TrainingRows,
};

/// The summary of a run. The first seven keys are those of RASE-Bench, and their scores are on
/// training instances.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Summary {
    pub model_name: String,
    pub total_tokens: u64,
    pub duration_seconds: f64,
    pub final_best_score: f64,
    pub improvement_over_baseline: f64,
    pub generation_scores: Vec<f64>,
    pub generation_success_rates: Vec<f64>,
    pub format_version: u32,
    pub simulated: bool,
    pub model_calls: u64,
    pub accepted: u32,
    #[serde(flatten)]
    pub latest: PhaseSummary,
    /// Every phase, from the first to the latest.
    pub phases: Vec<PhaseSummary>,
    /// Why the run did not finish.
    pub aborted: Option<String>,
    pub notes: Vec<String>,
    pub model: ModelIdentity,
    /// What evolved, what proposed its candidates, and how it answered.
    pub machinery: Pipeline,
    pub proposals: Proposals,
    /// What each operator cost, and what it added to the leader on training instances.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operators: Vec<OperatorAccount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judging: Option<JudgeSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<DocumentSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<ProblemSummary>,
    pub suite: Option<String>,
    pub suite_version: Option<u32>,
    pub seed: u64,
    pub sealed_seed: u64,
    /// The difficulty level. It is `None` for rows and documents, and until `--level auto` has
    /// chosen one.
    pub level: Option<Level>,
    pub judge: Digest,
    pub python_runtime: Option<Digest>,
    /// The policy in force since the run was last started or resumed.
    pub policy: Option<Policy>,
    pub cost_by_role: BTreeMap<Role, Cost>,
    /// The money spent at the prices that were given, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    pub transport_retries: u64,
    /// The hash of the journal's last entry when this summary was written.
    pub journal_hash: Digest,
}

/// How many proposals a model or an improver wrote, including retries, and how many of them became
/// candidates.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Proposals {
    pub written: usize,
    pub usable: usize,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PhaseSummary {
    /// The path of the artifact of the sealed test or, before that test, of the leader. It is
    /// relative to the run folder.
    pub best_artifact: String,
    pub gate_confirmed: bool,
    /// The outcome, or `None` until the phase has finished.
    pub outcome: Option<Outcome>,
    pub sealed: Option<SealedResult>,
    /// About how many more sealed instances would resolve the outcome, if it is unresolved.
    pub more_instances_needed: Option<usize>,
    pub sealed_by_task: BTreeMap<String, Change>,
    pub sealed_by_label: BTreeMap<String, Change>,
    /// The sealed scores of the baseline and of the result, each with its interval.
    pub scores: Sides,
    /// A program's results on its task's own scale.
    pub anchored: Option<Anchored>,
    /// The scores on other views of the sealed instances, by the name of the view.
    pub controls: BTreeMap<String, Control>,
    /// The control that copies the nearest training row's answer, in a run on rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest_row: Option<NearestRow>,
    pub training_rows: Option<TrainingRows>,
    pub breakdown: Option<Breakdown>,
    /// The result compared with the baseline on tasks that were never trained on.
    pub transfer: Option<SealedResult>,
    pub transfer_by_task: BTreeMap<String, Change>,
    pub protected: Vec<ProtectedCheck>,
    pub last_generation: u32,
    pub stop_reason: Option<StopReason>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ProtectedCheck {
    pub task: String,
    /// Whether the leader was shown to lose less than the margin.
    pub cleared: bool,
    pub margin: f64,
    pub n: usize,
}

impl Summary {
    pub fn of(history: &History) -> Self {
        // The seven keys hold plain numbers, so a generation whose every trial broke shows as 0.
        let finished = || history.finished_generations();
        let scores: Vec<f64> = finished().map(|g| g.score().unwrap_or(0.0)).collect();
        let final_best_score = scores.last().copied().unwrap_or(0.0);
        let (setup, cost) = (&history.setup, history.total_cost());
        let branches = || history.generations.iter().flat_map(|generation| &generation.branches);
        let written = || branches().filter(|branch| branch.proposal.method.is_written());
        let phases = history.earlier_phases.iter().chain([&history.phase]);
        Self {
            model_name: setup.model.name.clone(),
            total_tokens: cost.tokens(),
            duration_seconds: history.elapsed_ms as f64 / 1000.0,
            final_best_score,
            improvement_over_baseline: final_best_score - scores.first().unwrap_or(&0.0),
            generation_scores: scores,
            generation_success_rates: finished().map(|g| g.success_rate().unwrap_or(0.0)).collect(),
            format_version: FORMAT_VERSION,
            simulated: history.is_simulated(),
            model_calls: cost.calls,
            accepted: history.accepted,
            latest: PhaseSummary::of(&history.phase, history),
            phases: phases.map(|phase| PhaseSummary::of(phase, history)).collect(),
            aborted: history.aborted.clone(),
            notes: history.notes.clone(),
            model: setup.model.clone(),
            machinery: setup.settings.machinery.clone(),
            proposals: Proposals {
                written: written().count(),
                usable: written().filter(|b| b.id.is_some()).count(),
            },
            operators: history.operators.clone(),
            judging: JudgeSummary::of(setup),
            document: DocumentSummary::of(history),
            problem: ProblemSummary::of(history),
            suite: setup.suite.clone(),
            suite_version: setup.suite_version,
            seed: setup.settings.seed,
            sealed_seed: setup.settings.sealed_seed,
            level: history
                .level
                .filter(|_| setup.data.is_none() && !setup.settings.has_one_instance()),
            judge: setup.judge(),
            python_runtime: setup.python_runtime,
            policy: history.policy.clone(),
            cost_by_role: history.costs.clone(),
            cost: history.money(),
            transport_retries: history.retries,
            journal_hash: history.head,
        }
    }
}

impl PhaseSummary {
    fn of(phase: &Phase, history: &History) -> Self {
        let (best, gate_confirmed) = phase.finalist.unwrap_or_else(|| (history.best().id(), false));
        let check = |test: &GateTest| ProtectedCheck {
            task: test.protects.clone().unwrap_or_default(),
            cleared: test.standing == Standing::Accepted,
            margin: history.setup.settings.protect_margin,
            n: test.pairs.len(),
        };
        let anchors =
            Vec::from_iter(history.setup.tasks.iter().flat_map(|task| task.anchors.clone()));
        let scores = MarkedPair::scores(&phase.sealed_pairs);
        let needed =
            pairs_to_settle(&scores).filter(|_| phase.outcome == Some(Outcome::Unresolved));
        Self {
            best_artifact: history.artifact_file(best),
            gate_confirmed,
            outcome: phase.outcome,
            sealed: phase.sealed_result,
            more_instances_needed: needed.map(|all| all - scores.len()),
            sealed_by_task: Change::by_task(&phase.sealed_pairs),
            sealed_by_label: Change::by_label(&phase.sealed_pairs),
            scores: Sides::of_scores(&phase.sealed_pairs),
            anchored: Anchored::of(&anchors, &phase.sealed_pairs),
            controls: Control::by_view(&phase.sealed_pairs, &phase.controls),
            nearest_row: NearestRow::of(phase),
            training_rows: TrainingRows::of(&history.reviewed_rows(phase)),
            breakdown: Breakdown::of(&phase.sealed_pairs),
            transfer: phase.transfer_result,
            transfer_by_task: Change::by_task(&phase.transfer_pairs),
            protected: phase.protection.iter().map(check).collect(),
            last_generation: phase.last_generation,
            stop_reason: phase.stop_reason,
        }
    }
}
