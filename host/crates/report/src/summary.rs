//! `summary.json`.

use std::collections::BTreeMap;

use rase_core::{
    Cost, Digest, ModelIdentity, Role,
    stats::{Outcome, SealedResult, mean},
};
use rase_record::{FORMAT_VERSION, ScoredPair, Stage, StopReason};
use serde::Serialize;

use crate::History;

/// The first seven keys are RASE-Bench's, and speak of training instances.
#[derive(Debug, Clone, Serialize)]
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
    pub best_artifact: String,
    pub gate_confirmed: bool,
    /// `None` until the run has finished.
    pub outcome: Option<Outcome>,
    pub sealed: Option<SealedResult>,
    pub sealed_by_task: BTreeMap<String, SealedTask>,
    pub stop_reason: Option<StopReason>,
    /// Why the run did not finish.
    pub aborted: Option<String>,
    pub notes: Vec<String>,
    pub model: ModelIdentity,
    pub suite: Option<String>,
    pub seed: u64,
    pub judge: Digest,
    pub python_runtime: Option<Digest>,
    pub cost_by_role: BTreeMap<Role, Cost>,
    pub transport_retries: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct SealedTask {
    pub baseline: Option<f64>,
    pub r#final: Option<f64>,
    pub n: usize,
}

impl Summary {
    pub fn of(history: &History) -> Self {
        // The seven keys hold plain numbers, so a generation whose every trial broke shows as 0.
        let finished = || history.finished_generations();
        let scores: Vec<f64> = finished().map(|g| g.score(Stage::Race).unwrap_or(0.0)).collect();
        let final_best_score = scores.last().copied().unwrap_or(0.0);
        let (setup, cost) = (&history.setup, history.total_cost());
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
            best_artifact: format!("{}.md", history.skill_stem(history.best().id())),
            gate_confirmed: history.sealed_artifact.is_some_and(|(_, confirmed)| confirmed),
            outcome: history.outcome,
            sealed: history.sealed_result,
            sealed_by_task: by_task(&history.sealed_pairs),
            stop_reason: history.stop_reason,
            aborted: history.aborted.clone(),
            notes: history.notes.clone(),
            model: setup.model.clone(),
            suite: setup.suite.clone(),
            seed: setup.settings.seed,
            judge: setup.judge(),
            python_runtime: setup.python_runtime,
            cost_by_role: history.costs.clone(),
            transport_retries: history.retries,
        }
    }
}

fn by_task(pairs: &[ScoredPair]) -> BTreeMap<String, SealedTask> {
    let mut tasks = BTreeMap::new();
    for ScoredPair { task, .. } in pairs {
        tasks.entry(task.clone()).or_insert_with(|| {
            let scores = || pairs.iter().filter(|pair| pair.task == *task).map(|pair| pair.scores);
            SealedTask {
                baseline: mean(scores().filter_map(|pair| pair.incumbent)),
                r#final: mean(scores().filter_map(|pair| pair.challenger)),
                n: scores().count(),
            }
        });
    }
    tasks
}
