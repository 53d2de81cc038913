//! The maximum number of calls that each part of the search makes.

use std::time::Duration;

use rase_core::{Budget, Cost};
use rase_record::{Plan, ProposerKind, Settings};

/// `--level auto` tries the baseline on this many instances of a level.
pub(crate) const LEVELLING_INSTANCES: usize = 16;
/// The maximum number of trials for `--level auto`, which tries at most two levels.
pub(crate) const LEVELLING_TRIALS: usize = 2 * LEVELLING_INSTANCES;
/// Meta-evolution runs once in this many generations.
pub(crate) const META_INTERVAL: u32 = 3;
/// In a trial of improvers, each writes this many candidates.
pub(crate) const META_CANDIDATES: usize = 2;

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

/// The number of instances in a trial of improvers, which is that of the race's second rung.
pub(crate) fn meta_trial_length(plan: &Plan) -> usize {
    plan.rungs.iter().take(2).copied().max().unwrap_or(0)
}

pub(crate) fn meta_calls(plan: &Plan) -> u64 {
    let writing = plan.rates.generation.max(1) + 2 * writing_calls(plan, META_CANDIDATES);
    writing + plan.calls_for(2 * META_CANDIDATES * meta_trial_length(plan))
}

/// The flags, with their minimum values, that pay for another phase (one generation and its tests)
/// after `generations`. The list is empty if `budget` is enough. Tokens and time are extrapolated
/// at the rate so far.
pub fn flags_for_another_phase(
    plan: &Plan,
    budget: Budget,
    generations: u32,
    spent: Cost,
    elapsed: Duration,
) -> Vec<String> {
    let calls = spent.calls + generation_calls(plan) + plan.proof_calls();
    let scaled = |amount: f64| (amount * calls as f64 / spent.calls.max(1) as f64).ceil();
    let (tokens, seconds) = (scaled(spent.tokens() as f64) as u64, scaled(elapsed.as_secs_f64()));
    let needs = [
        (budget.generations <= generations, format!("--generations {}", generations + 1)),
        (budget.calls < calls, format!("--max-calls {calls}")),
        (budget.tokens.is_some_and(|limit| limit < tokens), format!("--max-tokens {tokens}")),
        (budget.seconds.is_some_and(|limit| limit < seconds), format!("--max-time {seconds}s")),
    ];
    needs.into_iter().filter_map(|(lacks, flag)| lacks.then_some(flag)).collect()
}

/// Whether a run that would hold a trial of improvers may end before the first.
pub fn misses_meta(settings: &Settings, plan: &Plan) -> bool {
    let opening = plan.calls_for(race_length(plan) + plan.transfer_instances);
    let search = opening + u64::from(META_INTERVAL) * generation_calls(plan) + meta_calls(plan);
    let is_short = settings.budget.generations.min(plan.expected_generations) < META_INTERVAL
        || settings.budget.calls < search + plan.proof_calls();
    is_meta_due(settings, META_INTERVAL) && is_short
}

/// The maximum number of calls in one generation, without meta-evolution and a transfer probe.
pub fn generation_calls(plan: &Plan) -> u64 {
    let (mut challengers, mut seen, mut race) = (plan.candidates, 0, 0);
    for &rung in &plan.rungs {
        race += (challengers + 1) * (rung - seen);
        (challengers, seen) = (challengers.div_ceil(2), rung);
    }
    plan.calls_for(race) + proposal_calls(plan)
}

pub(crate) fn race_length(plan: &Plan) -> usize {
    plan.rungs.last().copied().unwrap_or(0)
}

/// The maximum number of calls for one generation's debate and proposals.
pub(crate) fn proposal_calls(plan: &Plan) -> u64 {
    debate_calls(plan.debate_agents) + writing_calls(plan, written_share(plan))
}

pub(crate) fn writing_calls(plan: &Plan, candidates: usize) -> u64 {
    plan.rates.generation + plan.rates.candidate * candidates as u64
}

/// How many of the candidates the model writes.
pub(crate) fn written_share(plan: &Plan) -> usize {
    if plan.examples { plan.candidates.div_ceil(2) } else { plan.candidates }
}

/// The number of debate rounds. A single agent has nobody to answer, so it gets only one.
pub(crate) fn debate_rounds(agents: usize) -> u32 {
    agents.min(2) as u32
}

fn debate_calls(agents: usize) -> u64 {
    agents as u64 * u64::from(debate_rounds(agents))
}
