//! The part of a run's settings that every kind of job takes from its spec in the same way.

use rase_core::{Budget, template::Template};
use rase_policy::BudgetRequest;
use rase_record::{GateRule, Pipeline, Settings};

use crate::spec::{BudgetSpec, RunSpec};

pub const DEFAULT_DEBATE_AGENTS: usize = 3;

pub fn budget_request(spec: &BudgetSpec, generations: Option<u32>) -> BudgetRequest {
    BudgetRequest {
        generations,
        calls: spec.max_calls,
        tokens: spec.max_tokens,
        time: spec.max_time,
        cost: spec.max_cost,
    }
}

/// The settings of a job that does not search.
pub fn base(spec: &RunSpec, budget: Budget, pipeline: &Pipeline) -> Settings {
    Settings {
        seed: spec.run.seed(),
        sealed_seed: spec.run.sealed_seed.unwrap_or(spec.run.seed()),
        level: spec.tasks.level().fixed(),
        budget,
        patience: 0,
        population: 0,
        debate_agents: 0,
        meta: false,
        examples: false,
        feedback: false,
        gate: GateRule::Evidence,
        alpha: 0.0,
        protect_margin: 0.0,
        sealed_pairs: None,
        fixed_system: None,
        temperature: spec.model.temperature(),
        max_reply_tokens: spec.model.max_reply_tokens,
        think: spec.model.think,
        brief: false,
        concurrency: 1,
        template: Template::default(),
        evaluation: None,
        challenger: None,
        improver_text: None,
        machinery: pipeline.clone(),
        judging: None,
        probing: None,
        document: None,
        problem: None,
        split: None,
        retrieval: false,
        max_skill_tokens: None,
        width: None,
        widens_population: false,
        finds_copies: spec.tasks.data.is_some(),
        training_bank: None,
        given_banks: Vec::new(),
        improver_requests: spec.improver_model.settings(&spec.model),
        judge_requests: spec.judge_model.settings(&spec.model),
        prices: spec.prices(),
        tool_form: None,
        skill_folders: Vec::new(),
        application_scores: super::application::role_in(spec).is_some_and(|role| role.scores),
    }
}
