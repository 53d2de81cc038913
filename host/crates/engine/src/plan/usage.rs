//! A forecast of the calls and tokens that each model will get.
//!
//! How far a skill grows depends on what the search finds. The constants lie between a search in
//! which nothing helps and one in which examples do, so that either is within a factor of two.

use std::collections::BTreeMap;

use rase_core::{Artifact, Cost, ModelIdentity, ModelRole};
use rase_record::{Executor, Job, Plan, ProposerKind, Settings};

use super::cost::{
    PROBE_REPLY_TOKENS, first_trials, opening_trials, proposal_calls, usable_context,
};

/// A chat template adds about this many tokens to each turn.
const TURN_TOKENS: f64 = 4.0;
/// The mean number of worked examples in a candidate. Each pair of figures is for a small model and
/// for another, which needs fewer examples and writes more.
const EXAMPLES: [f64; 2] = [9.0, 2.5];
/// The share of the examples that are retrieved, where there are rows to retrieve.
const RETRIEVED_SHARE: f64 = 0.7;
/// The mean number of tokens that the improver has added to a skill.
const WRITTEN_TOKENS: [f64; 2] = [15.0, 50.0];
/// The share of a search's answers that the judge has not marked before.
const NEW_ANSWER_SHARE: f64 = 0.6;
/// The tokens of an improver's request besides the artifact and the trials that it shows.
const REQUEST_TOKENS: f64 = 250.0;
const TRIALS_SHOWN: [f64; 2] = [3.0, 12.0];
const FEEDBACK_TOKENS: f64 = 30.0;
const IMPROVER_REPLY_TOKENS: [f64; 2] = [70.0, 150.0];
const MARKS_TOKENS: f64 = 150.0;
const THOUGHT_TOKENS: f64 = 600.0;

/// The mean size of an instance's prompt and of the solver's reply, in tokens.
#[derive(Debug, Clone, Copy)]
pub struct InstanceSize {
    pub prompt: f64,
    pub reply: f64,
}

/// A model's calls, and the mean number of tokens in each.
#[derive(Debug, Clone, Copy)]
pub struct Usage {
    pub calls: f64,
    pub prompt: f64,
    /// The part of the prompt that a server does not have in its cache.
    pub fresh_prompt: f64,
    pub reply: f64,
}

impl Usage {
    pub fn total(&self) -> Cost {
        let [calls, prompt_tokens, reply_tokens] =
            [1.0, self.prompt, self.reply].map(|each| (self.calls * each).round() as u64);
        Cost { calls, prompt_tokens, reply_tokens }
    }
}

pub struct UsageInputs<'a> {
    pub settings: &'a Settings,
    pub plan: &'a Plan,
    pub baseline: &'a Artifact,
    pub solver: &'a ModelIdentity,
    pub improver: &'a ModelIdentity,
    pub instance: InstanceSize,
}

pub fn tokens_in(bytes: usize) -> f64 {
    bytes as f64 / Artifact::BYTES_PER_TOKEN as f64
}

fn by_size(model: &ModelIdentity, [small, other]: [f64; 2]) -> f64 {
    if model.is_small() { small } else { other }
}

impl UsageInputs<'_> {
    /// The usage of each model that the run calls.
    pub fn forecast(&self) -> BTreeMap<ModelRole, Usage> {
        let improver = self.improver();
        let trials = self.trials(improver.calls);
        let usages = [self.solver(trials), improver, self.judge(trials)];
        ModelRole::ALL.into_iter().zip(usages).filter(|(_, usage)| usage.calls > 0.0).collect()
    }

    fn judge_calls_per_trial(&self) -> f64 {
        let Settings { judging, probing, .. } = self.settings;
        let probes = probing.map_or(0, |probing| probing.calls_per_trial);
        let samples = f64::from(judging.as_ref().map_or(0, |judging| judging.samples) + probes);
        if matches!(self.settings.job(), Job::Search) {
            samples * NEW_ANSWER_SHARE
        } else {
            samples
        }
    }

    fn trials(&self, improver_calls: f64) -> f64 {
        let Self { settings, plan, .. } = self;
        let generations = f64::from(plan.expected_generations);
        if settings.is_document() {
            return 1.0 + generations * plan.candidates as f64;
        }
        // The plan allows for every retry of the judge. A search spends what those leave.
        let most = plan.rates.trial.max(1) as f64;
        let usual =
            (f64::from(settings.machinery.solving.calls()) + self.judge_calls_per_trial()).max(1.0);
        if !settings.searches() {
            return plan.expected_calls as f64 / most;
        }
        let uses_budget = plan.expected_generations < settings.budget.generations;
        let search_calls = plan.expected_calls.saturating_sub(plan.proof_calls()) as f64;
        let search_trials =
            (search_calls - improver_calls) / if uses_budget { usual } else { most };
        plan.proof_trials() as f64 + search_trials.max(0.0)
    }

    fn solver(&self, trials: f64) -> Usage {
        let Self { settings, plan, baseline, instance, .. } = self;
        let solving = &settings.machinery.solving;
        let input = instance.prompt + 2.0 * TURN_TOKENS;
        let example = input + instance.reply.min(instance.prompt);
        // The baseline, which has nothing added, takes the opening trials and half of the proof's.
        let of_baseline = (opening_trials(plan) + plan.proof_trials() / 2) as f64;
        let grown = if settings.searches() { (1.0 - of_baseline / trials).max(0.0) } else { 0.0 };
        let room = settings.max_skill_tokens.map_or(f64::MAX, |tokens| tokens as f64);
        let room = room.min(f64::from(self.solver.context) / 4.0);
        let examples = match plan.examples && solving.is_skill() {
            true => grown * (by_size(self.solver, EXAMPLES) * example).min(room / 2.0),
            false => 0.0,
        };
        let has_bank = settings.retrieval && settings.training_bank.is_some();
        let retrieved = if has_bank { RETRIEVED_SHARE * examples } else { 0.0 };
        let system = settings.fixed_system.as_ref().map_or(0, String::len);
        let skill = if solving.is_skill() { baseline.size() } else { 0 };
        let added = grown * by_size(self.improver, WRITTEN_TOKENS) + examples - retrieved;
        let prefix = tokens_in(system + skill) + TURN_TOKENS + added;
        let calls_per_prefix = if settings.searches() { first_trials(plan) as f64 } else { trials };
        let of_given_bank = baseline.retrieval.map_or(0.0, |shown| shown.nearest as f64 * example);
        let own = input + retrieved + of_given_bank;
        Usage {
            calls: trials * f64::from(solving.calls()),
            prompt: prefix + own,
            fresh_prompt: prefix / calls_per_prefix + own,
            reply: instance.reply,
        }
    }

    fn improver(&self) -> Usage {
        let Self { settings, plan, baseline, instance, improver, .. } = self;
        let (most, solving) = (proposal_calls(plan) as f64, &settings.machinery.solving);
        // Few drafts need their retry. By default, most generations have no debate either.
        let per_generation = match settings.machinery.proposing {
            ProposerKind::Debate if !settings.has_one_instance() => most / 3.0,
            _ => most - (plan.candidates as u64 * (plan.rates.candidate / 2)) as f64,
        };
        let artifact = tokens_in(baseline.text.len());
        let shown = by_size(self.improver, TRIALS_SHOWN);
        let evidence = match solving {
            Executor::Document => MARKS_TOKENS,
            _ if !settings.feedback => 0.0,
            Executor::Program => instance.prompt + shown * FEEDBACK_TOKENS,
            _ => shown * (instance.prompt + instance.reply + FEEDBACK_TOKENS),
        };
        let room = usable_context(settings, improver.context) as f64 / 3.0;
        let prompt = REQUEST_TOKENS + artifact + evidence.min(room);
        let requests = settings.improver_requests;
        let thought = if requests.think.unwrap_or(settings.think) { THOUGHT_TOKENS } else { 0.0 };
        let reply = by_size(self.improver, IMPROVER_REPLY_TOKENS).max(artifact) + thought;
        Usage {
            calls: per_generation * f64::from(plan.expected_generations),
            prompt,
            fresh_prompt: prompt / 2.0,
            reply: reply.min(requests.reply_tokens.map_or(f64::MAX, f64::from)),
        }
    }

    fn judge(&self, trials: f64) -> Usage {
        let Self { settings, plan, baseline, instance, .. } = self;
        let rubric =
            settings.judging.as_ref().map_or(0.0, |judging| tokens_in(judging.prompt.len()));
        let answer =
            if settings.is_document() { tokens_in(baseline.text.len()) } else { instance.reply };
        let thinks = settings.judge_requests.think.unwrap_or(settings.think);
        let reply = if settings.judging.is_some() { MARKS_TOKENS } else { PROBE_REPLY_TOKENS };
        Usage {
            calls: trials * self.judge_calls_per_trial() + plan.comparison_calls as f64 / 2.0,
            prompt: rubric + instance.prompt + 2.0 * answer,
            fresh_prompt: instance.prompt + 2.0 * answer,
            reply: reply + if thinks { THOUGHT_TOKENS } else { 0.0 },
        }
    }
}
