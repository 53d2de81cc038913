//! The calls that each part of the search makes.

use std::time::Duration;

use rase_core::{Budget, Cost, ModelRole, price::format_at_least};
use rase_record::{Plan, ProposerKind, Settings};

/// `--level auto` tries the baseline on this many instances of a level.
pub(crate) const LEVELLING_INSTANCES: usize = 16;
/// The maximum number of trials for `--level auto`, which tries at most two levels.
pub(crate) const LEVELLING_TRIALS: usize = 2 * LEVELLING_INSTANCES;
/// Meta-evolution runs at most once in this many generations.
pub(crate) const META_INTERVAL: u32 = 3;
/// A candidate's trials are chosen this many at a time.
pub(crate) const TRIALS_PER_STEP: usize = 4;
/// The default width on a server with few slots, and that of a plan from an older loop.
pub(crate) const NARROW_WIDTH: usize = 16;
/// The search keeps at least this many trials to settle which of its last candidates is the best.
const SETTLING_TRIALS: usize = 24;
/// A generation makes at most this many trials for each candidate.
const MAX_TRIALS_PER_CANDIDATE: usize = 32;

/// The usual length of the reply to a probe.
pub(crate) const PROBE_REPLY_TOKENS: f64 = 60.0;

/// Under a budget of tokens or money, the improver uses only so much of its context that this many
/// requests fit.
const MIN_REQUESTS_PER_BUDGET: u64 = 40;
const MIN_CONTEXT_FOR_BUDGET: u64 = 1500;

/// The tokens of its `context` that the improver uses.
pub(crate) fn usable_context(Settings { budget, prices, .. }: &Settings, context: u32) -> usize {
    // About three quarters of a request's tokens are its prompt.
    let by_cost = budget.cost.map(|cost| cost / prices.of(ModelRole::Improver).of(0.75, 0.25));
    let tokens = budget.tokens.into_iter().chain(by_cost.map(|tokens| tokens as u64)).min();
    let affordable = tokens.map_or(u64::MAX, |tokens| tokens / MIN_REQUESTS_PER_BUDGET);
    affordable.max(MIN_CONTEXT_FOR_BUDGET).min(context.into()) as usize
}

/// Whether meta-evolution applies to this proposer. A named strategy has its own mechanism, and a
/// component cannot be rewritten.
pub(crate) fn takes_meta_trials(proposing: &ProposerKind) -> bool {
    matches!(proposing, ProposerKind::Debate | ProposerKind::Script { .. })
}

pub(crate) fn is_meta_due(settings: &Settings, generation: u32) -> bool {
    settings.meta
        && takes_meta_trials(&settings.machinery.proposing)
        && generation.is_multiple_of(META_INTERVAL)
}

/// The calls that a generation with a trial of improvers needs at least.
pub(crate) fn meta_generation_calls(plan: &Plan) -> u64 {
    let extra_candidate = plan.rates.candidate + plan.calls_for(TRIALS_PER_STEP);
    generation_calls(plan) + 2 * plan.rates.generation.max(1) + extra_candidate
}

pub(crate) fn width(plan: &Plan) -> usize {
    plan.width.unwrap_or(NARROW_WIDTH)
}

pub(crate) fn first_trials(plan: &Plan) -> usize {
    plan.first_trials.unwrap_or(TRIALS_PER_STEP)
}

/// The number of trials that `calls` pay for.
pub(crate) fn trials_for(plan: &Plan, calls: u64) -> usize {
    calls.checked_div(plan.rates.trial).map_or(usize::MAX, |trials| trials as usize)
}

/// The trials that a generation may make once it has its `candidates`.
pub(crate) fn trial_allowance(
    plan: &Plan,
    candidates: usize,
    calls_left: u64,
    generations_left: u32,
) -> usize {
    let (affordable, first_trials) =
        (trials_for(plan, calls_left), first_trials(plan) * candidates);
    let for_another = plan.calls_for(first_trials + SETTLING_TRIALS) + generation_calls(plan);
    if calls_left < for_another && generations_left > 0 {
        // The last generation that the budget pays for settles which candidate is the best.
        return affordable;
    }
    // If the generations end before the budget does, each gets its share of the spare calls.
    let later = u64::from(generations_left).saturating_mul(typical_generation_calls(plan));
    let spare = calls_left.saturating_sub(later) / (u64::from(generations_left) + 1);
    trials_for(plan, spare).min(max_trials(plan)).max(first_trials).min(affordable)
}

fn max_trials(plan: &Plan) -> usize {
    MAX_TRIALS_PER_CANDIDATE * plan.candidates
}

/// About the calls of a generation, if the budget is what limits it.
pub(crate) fn typical_generation_calls(plan: &Plan) -> u64 {
    plan.calls_for(
        first_trials(plan) * plan.candidates + width(plan) - NARROW_WIDTH.min(width(plan)) / 2,
    ) + proposal_calls(plan) / 2
}

/// The maximum number of calls in a generation that is not the last that the budget pays for.
pub fn max_generation_calls(plan: &Plan) -> u64 {
    plan.calls_for(max_trials(plan) + width(plan) + plan.transfer_instances) + proposal_calls(plan)
}

/// What a run has used so far.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub generations: u32,
    pub spent: Cost,
    pub money: f64,
    pub elapsed: Duration,
}

/// The flags, with their minimum values, that pay for another phase (one generation and its tests).
/// The list is empty if `budget` is enough. Tokens, money and time are extrapolated at the rate so far.
pub fn flags_for_another_phase(plan: &Plan, budget: Budget, progress: Progress) -> Vec<String> {
    let Progress { generations, spent, money, elapsed } = progress;
    let calls = spent.calls + generation_calls(plan) + plan.proof_calls();
    let scaled = |amount: f64| amount * calls as f64 / spent.calls.max(1) as f64;
    let (tokens, money) = (scaled(spent.tokens() as f64).ceil() as u64, scaled(money));
    let seconds = scaled(elapsed.as_secs_f64()).ceil();
    let needs = [
        (budget.generations <= generations, format!("--generations {}", generations + 1)),
        (budget.calls < calls, format!("--max-calls {calls}")),
        (budget.tokens.is_some_and(|limit| limit < tokens), format!("--max-tokens {tokens}")),
        (budget.seconds.is_some_and(|limit| limit < seconds), format!("--max-time {seconds}s")),
        (
            budget.cost.is_some_and(|limit| limit < money),
            format!("--max-cost {}", format_at_least(money)),
        ),
    ];
    needs.into_iter().filter_map(|(lacks, flag)| lacks.then_some(flag)).collect()
}

/// Whether a run that would hold a trial of improvers may end before the first.
pub fn misses_meta(settings: &Settings, plan: &Plan) -> bool {
    let is_short = settings.budget.generations.min(plan.expected_generations) < META_INTERVAL;
    is_meta_due(settings, META_INTERVAL) && is_short
}

/// The calls that a generation needs at least: its proposals, and a step of trials for each
/// candidate and for the leader.
pub fn generation_calls(plan: &Plan) -> u64 {
    let step = TRIALS_PER_STEP.min(opening_trials(plan));
    plan.calls_for((plan.candidates + 1) * step) + proposal_calls(plan)
}

/// The number of instances that the baseline runs before the first proposal.
pub(crate) fn opening_trials(plan: &Plan) -> usize {
    plan.rungs.last().copied().unwrap_or(0)
}

/// The maximum number of calls for one generation's debate and proposals.
pub(crate) fn proposal_calls(plan: &Plan) -> u64 {
    let writing = plan.rates.generation + plan.rates.candidate * plan.candidates as u64;
    debate_calls(plan.debate_agents) + writing
}

/// The number of debate rounds. A single agent has nobody to answer, so it gets only one.
pub(crate) fn debate_rounds(agents: usize) -> u32 {
    agents.min(2) as u32
}

fn debate_calls(agents: usize) -> u64 {
    agents as u64 * u64::from(debate_rounds(agents))
}
