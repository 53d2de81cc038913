//! Sharing out the call budget. The proof is paid for first, and the search fits the rest.

use std::time::Duration;

use rase_core::{Budget, Cost, Resource, stats::smallest_gain};
use rase_record::{Evaluation, GateRule, Judging, Plan, Settings};
use serde::Deserialize;

use crate::{JUDGE_REPLY_TOKENS, RowCounts, improve, meta, run::LEVELLING_TRIALS};

const LEAST_SEALED_PAIRS: usize = 10;
/// Fewer could accept only a challenger that wins nearly every pair.
const LEAST_GATE_PAIRS: usize = 12;
/// Enough to find a gain of 0.2 nine times in ten.
const MOST_PAIRS: usize = 300;
const SHORT_RACE_RUNGS: usize = 3;
const TRANSFER_INSTANCES: usize = 8;
/// The last test of transfer gets a pair for this many calls of the budget.
const CALLS_PER_TRANSFER_PAIR: u64 = 50;
/// Likewise for the review of training rows.
const CALLS_PER_REVIEW_PAIR: u64 = 25;
/// With fewer sealed pairs, the user is told what they can show.
const AMPLE_SEALED_PAIRS: usize = 60;
const USUAL_EVALUATION_INSTANCES: usize = 100;
/// For a gate and a sealed test whose trials call no model.
const PROGRAM_PAIRS: usize = 100;
/// Over the margin, this is how many pairs clear a challenger that changes nothing.
const LEAST_PROTECTION: f64 = 6.0;

/// How a suite shares out its default budget. Another budget keeps the proportions.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub calls: u64,
    pub sealed_calls: u64,
    pub gate_calls: u64,
    pub generations: u32,
    pub rungs: Vec<usize>,
    pub brief: bool,
}

/// For any run whose suite has none of its own.
impl Default for Preset {
    fn default() -> Self {
        let rungs = vec![4, 10, 24, 40];
        Self {
            calls: 1500,
            sealed_calls: 300,
            gate_calls: 300,
            generations: 10,
            rungs,
            brief: false,
        }
    }
}

/// What the run has to work with, besides calls.
#[derive(Debug, Clone, Copy)]
pub struct Stock {
    pub rows: Option<RowCounts>,
    pub has_transfer_tasks: bool,
    pub protected_tasks: usize,
    /// Each is probed with one call.
    pub models: u64,
    /// The most for one trial.
    pub calls_of_baseline: u32,
    /// A rough guess, which turns a token budget into calls.
    pub tokens_per_call: u64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{resource} {given} cannot pay for {work}. Give at least {least}")]
pub struct TooSmallBudget {
    pub work: &'static str,
    pub resource: Resource,
    pub given: u64,
    pub least: u64,
}

pub fn plan(settings: &Settings, preset: &Preset, stock: Stock) -> Result<Plan, TooSmallBudget> {
    let by_tokens =
        settings.budget.tokens.map_or(u64::MAX, |tokens| tokens / stock.tokens_per_call);
    let calls = settings.budget.calls.min(by_tokens);
    let work = match settings.evaluation {
        Some(_) => "these instances",
        None if settings.document.is_some() => "one loop and the blind comparison",
        None if settings.challenger.is_some() => "a sealed test",
        None => "one generation and a sealed test",
    };
    let fit = |calls| match &settings.evaluation {
        Some(Evaluation { rival, .. }) => {
            let first = stock.calls_of_baseline;
            let second = rival
                .as_ref()
                .map_or(0, |rival| settings.calls_for_a_trial(settings.solving(rival)));
            fit_evaluation(calls, (first + second).into(), settings, stock)
        }
        None => match &settings.document {
            Some(document) => fit_document(calls, document.drafts, settings, stock),
            None if settings.challenger.is_some() => fit_challenge(calls, settings, preset, stock),
            None => fit_search(calls, settings, preset, stock),
        },
    };
    fit(calls).ok_or_else(|| {
        let least = (calls..).find(|&calls| fit(calls).is_some());
        let least = least.unwrap_or(u64::MAX);
        match settings.budget.tokens.filter(|_| settings.budget.calls >= least) {
            Some(given) => TooSmallBudget {
                work,
                resource: Resource::Tokens,
                given,
                least: least.saturating_mul(stock.tokens_per_call),
            },
            None => TooSmallBudget {
                work,
                resource: Resource::Calls,
                given: settings.budget.calls,
                least,
            },
        }
    })
}

/// The least flags that pay for another phase, one generation and its tests, after `generations`.
/// Empty where `budget` does. Tokens and time are taken to go on at the rate so far.
pub fn phase_needs(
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
        (budget.tokens.is_some_and(|most| most < tokens), format!("--max-tokens {tokens}")),
        (budget.seconds.is_some_and(|most| most < seconds), format!("--max-time {seconds}s")),
    ];
    needs.into_iter().filter_map(|(lacks, flag)| lacks.then_some(flag)).collect()
}

/// Whether a run that would hold a trial of improvers may end before the first.
pub fn misses_meta(settings: &Settings, plan: &Plan) -> bool {
    let opening = plan.calls_for(race_length(plan) + plan.transfer_instances);
    let search = opening + u64::from(meta::EVERY) * generation_calls(plan) + meta::most_calls(plan);
    let is_short = settings.budget.generations.min(plan.expected_generations) < meta::EVERY
        || settings.budget.calls < search + plan.proof_calls();
    meta::is_due(settings, meta::EVERY) && is_short
}

/// The most that one generation costs, without meta-evolution and a transfer probe.
pub fn generation_calls(plan: &Plan) -> u64 {
    let (mut challengers, mut seen, mut race) = (plan.candidates, 0, 0);
    for &rung in &plan.rungs {
        race += (challengers + 1) * (rung - seen);
        (challengers, seen) = (challengers.div_ceil(2), rung);
    }
    plan.calls_for(race) + improve::most_calls(plan)
}

pub(crate) fn race_length(plan: &Plan) -> usize {
    plan.rungs.last().copied().unwrap_or(0)
}

fn fit_evaluation(calls: u64, each_pair: u64, settings: &Settings, stock: Stock) -> Option<Plan> {
    let stocked = stock.rows.map_or(usize::MAX, |rows| rows.sealed);
    let usual = stock.rows.map_or(USUAL_EVALUATION_INSTANCES, |rows| rows.sealed);
    let wanted = settings.sealed_pairs.unwrap_or(usual).min(stocked);
    let controls = |pairs| stock.rows.map_or(0, |rows| rows.controls_for(pairs));
    let rates = improve::rates(settings);
    let cost = |pairs: usize| stock.models + each_pair * (pairs + controls(pairs)) as u64;
    // A number that was asked for is never cut.
    let least = settings.sealed_pairs.map_or(LEAST_SEALED_PAIRS, |_| wanted).min(wanted);
    let sealed_pairs = (least..=wanted).take_while(|&pairs| cost(pairs) <= calls).last()?;
    let cut = format!("The budget pays for {sealed_pairs} of {wanted} instances. See --max-calls.");
    Some(Plan {
        sealed_pairs,
        control_pairs: controls(sealed_pairs),
        rates,
        expected_calls: cost(sealed_pairs),
        notes: Vec::from_iter((sealed_pairs < wanted).then_some(cut)),
        ..Plan::default()
    })
}

fn fit_document(calls: u64, drafts: usize, settings: &Settings, stock: Stock) -> Option<Plan> {
    let mut plan = Plan {
        candidates: improve::candidates(&settings.machinery.proposing, drafts),
        rungs: vec![1],
        debate_agents: settings.debate_agents,
        rates: improve::rates(settings),
        comparison_calls: 2 * u64::from(Judging::ASKS),
        ..Plan::default()
    };
    let fixed = stock.models + plan.calls_for(1) + plan.proof_calls();
    let affordable = calls.checked_sub(fixed)? / generation_calls(&plan);
    let loops = affordable.min(settings.budget.generations.into());
    plan.expected_generations = loops as u32;
    plan.expected_calls = fixed + loops * generation_calls(&plan);
    (affordable > 0).then_some(plan)
}

/// How a document fits a context. The judge reads the most: the original and a draft at once.
pub struct DocumentRoom {
    original: usize,
    /// Bytes that every request has besides.
    fixed: usize,
}

impl DocumentRoom {
    /// Prose has about four, and code about three.
    const BYTES_PER_TOKEN: usize = 3;

    pub fn of(original: &str, settings: &Settings) -> Option<Self> {
        let (document, judging) = settings.document.as_ref().zip(settings.judging.as_ref())?;
        let given = document.intent.len() + document.facts.as_ref().map_or(0, String::len);
        let reply = Self::BYTES_PER_TOKEN * JUDGE_REPLY_TOKENS as usize;
        Some(Self { original: original.len(), fixed: judging.prompt.len() + given + reply })
    }

    /// The context that leaves a draft room to grow by half.
    pub fn least_context(&self) -> usize {
        (self.fixed + 5 * self.original / 2).div_ceil(Self::BYTES_PER_TOKEN)
    }

    /// In bytes.
    pub(crate) fn largest_draft(&self, context: u32) -> usize {
        (Self::BYTES_PER_TOKEN * context as usize).saturating_sub(self.fixed + self.original)
    }
}

fn fit_challenge(calls: u64, settings: &Settings, preset: &Preset, stock: Stock) -> Option<Plan> {
    let mut plan = Plan {
        candidates: 0,
        examples: false,
        rungs: Vec::new(),
        debate_agents: 0,
        transfer_instances: 0,
        gate_pairs: 0,
        review_pairs: 0,
        ..share_out_proof(calls, settings, preset, stock)
    };
    plan.expected_calls = stock.models + plan.proof_calls();
    (plan.expected_calls <= calls).then_some(plan)
}

fn fit_search(calls: u64, settings: &Settings, preset: &Preset, stock: Stock) -> Option<Plan> {
    let mut plan = share_out_proof(calls, settings, preset, stock);
    let probes =
        stock.models + if settings.level.is_none() { plan.calls_for(LEVELLING_TRIALS) } else { 0 };
    let fixed = |plan: &Plan| probes + plan.proof_calls();
    let affords = |plan: &Plan, generations: u32| {
        let generations = u64::from(generations.min(settings.budget.generations));
        let opening = plan.calls_for(race_length(plan) + plan.transfer_instances);
        fixed(plan) + opening + generations * generation_calls(plan) <= calls
    };
    // More generations find more than longer races do.
    let races_cost = plan.rates.trial > 0;
    while races_cost && !affords(&plan, u32::MAX) && plan.rungs.len() > SHORT_RACE_RUNGS {
        plan.rungs.pop();
    }
    let full = plan.clone();
    while races_cost && !affords(&plan, 2) && plan.rungs.len() > 2 {
        plan.transfer_instances = 0;
        plan.rungs.pop();
    }
    while !affords(&plan, 1) {
        match plan {
            Plan { transfer_instances: 1.., .. } => plan.transfer_instances = 0,
            Plan { transfer_pairs: 1.., .. } => plan.transfer_pairs = 0,
            Plan { review_pairs: 1.., .. } => plan.review_pairs = 0,
            Plan { debate_agents: 1.., .. } => plan.debate_agents = 0,
            Plan { candidates: 3.., .. } => plan.candidates /= 2,
            _ if races_cost && plan.rungs.len() > 1 => plan.rungs.truncate(1),
            Plan { candidates: 2, .. } => plan.candidates = 1,
            _ => return None,
        }
    }
    // The debate is cheap, and a later cut may have made room for it again.
    let with_debate = Plan { debate_agents: full.debate_agents, ..plan.clone() };
    if affords(&with_debate, 1) {
        plan = with_debate;
    }
    let cuts = [
        (plan.transfer_instances < full.transfer_instances, "the transfer probe is skipped".into()),
        (plan.transfer_pairs < full.transfer_pairs, "the test of transfer is skipped".into()),
        (plan.review_pairs < full.review_pairs, "the review of rows is skipped".into()),
        (plan.debate_agents < full.debate_agents, "the debate is skipped".into()),
        (plan.rungs != full.rungs, format!("races end at {} instances", race_length(&plan))),
        (plan.candidates < full.candidates, format!("--population is {}", plan.candidates)),
    ];
    let cuts: Vec<String> = cuts.into_iter().filter(|cut| cut.0).map(|cut| cut.1).collect();
    if !cuts.is_empty() {
        plan.notes.push(format!("To fit the budget, {}.", cuts.join(", and ")));
    }

    let mut spent = fixed(&plan) + plan.calls_for(race_length(&plan) + plan.transfer_instances);
    while plan.expected_generations < settings.budget.generations
        && spent + generation_calls(&plan) <= calls
    {
        plan.expected_generations += 1;
        let with_meta = meta::is_due(settings, plan.expected_generations);
        spent += generation_calls(&plan) + plan.calls_for(plan.transfer_instances);
        spent += if with_meta { meta::most_calls(&plan) } else { 0 };
    }
    plan.expected_calls = spent.min(calls);
    Some(plan)
}

/// The plan before the search is fitted to the budget.
fn share_out_proof(calls: u64, settings: &Settings, preset: &Preset, stock: Stock) -> Plan {
    let rates = improve::rates(settings);
    // From here on, a call stands for a trial.
    let calls = calls / rates.trial.max(1);
    let scaled = |part: u64| match rates.trial {
        0 => PROGRAM_PAIRS,
        _ => (calls.saturating_mul(part) / preset.calls / 2) as usize,
    };
    let mut notes = Vec::new();
    let mut sealed_pairs = scaled(preset.sealed_calls);
    let mut gate_pairs = scaled(preset.gate_calls).min(MOST_PAIRS);
    let protected_pairs = match stock.protected_tasks {
        0 => 0,
        tasks => gate_pairs.max(tasks * (LEAST_PROTECTION / settings.protect_margin) as usize),
    };
    let transfer_pairs = (calls / CALLS_PER_TRANSFER_PAIR).clamp(10, 100) as usize;
    let no_gate = match stock.rows {
        Some(RowCounts { held_out: 0, .. }) => Some("There are too few rows for a gate"),
        _ if gate_pairs < LEAST_GATE_PAIRS => Some("The budget cannot afford a gate"),
        _ => None,
    };
    if settings.gate == GateRule::Greedy {
        gate_pairs = 0;
    } else if let Some(reason) = no_gate {
        notes.push(format!("{reason}, so it is skipped and the sealed test decides alone."));
        sealed_pairs += std::mem::take(&mut gate_pairs);
    }
    if let Some(rows) = stock.rows.filter(|rows| rows.controls > 0) {
        // With their controls, the sealed pairs get no more than half the budget.
        sealed_pairs = sealed_pairs.min(calls as usize / 4 / (1 + rows.controls_for(1)));
    }
    sealed_pairs =
        settings.sealed_pairs.unwrap_or(sealed_pairs.clamp(LEAST_SEALED_PAIRS, MOST_PAIRS));
    let mut rungs = preset.rungs.clone();
    if let Some(rows) = stock.rows {
        if settings.sealed_pairs.is_some_and(|asked| asked > rows.sealed) {
            notes.push(format!("--sealed-pairs is cut to the {} sealed rows.", rows.sealed));
        }
        sealed_pairs = sealed_pairs.min(rows.sealed);
        gate_pairs = gate_pairs.min(rows.held_out);
        // The other half can then serve as worked examples.
        rungs.iter_mut().for_each(|rung| *rung = (*rung).min(rows.training / 2));
        rungs.dedup();
    }
    notes.extend(warn_of_few_pairs(sealed_pairs, stock));
    let reviewable = stock.rows.map_or(0, |rows| rows.training);
    Plan {
        candidates: improve::candidates(&settings.machinery.proposing, settings.population),
        examples: settings.examples,
        rungs,
        debate_agents: settings.debate_agents,
        transfer_instances: if stock.has_transfer_tasks { TRANSFER_INSTANCES } else { 0 },
        transfer_pairs: if stock.has_transfer_tasks { transfer_pairs } else { 0 },
        protected_pairs,
        gate_pairs,
        sealed_pairs,
        control_pairs: stock.rows.map_or(0, |rows| rows.controls_for(sealed_pairs)),
        review_pairs: reviewable.min((calls / CALLS_PER_REVIEW_PAIR) as usize).min(MOST_PAIRS),
        rates,
        comparison_calls: 0,
        expected_generations: 0,
        expected_calls: 0,
        notes,
    }
}

fn warn_of_few_pairs(pairs: usize, stock: Stock) -> Option<String> {
    if pairs >= AMPLE_SEALED_PAIRS {
        return None;
    }
    let finding = match smallest_gain(pairs) {
        Some(gain) => format!(
            "the smallest gain that can be shown on pass/fail scores is {gain:+.2}, and only if no \
             answer gets worse"
        ),
        None => "no gain can be shown, however large".to_owned(),
    };
    let remedy = match stock.rows {
        Some(rows) if rows.sealed == pairs => {
            "These are too few rows: about 200 show a modest gain"
        }
        _ => "--sealed-pairs or --max-calls gives more",
    };
    Some(format!("With {pairs} sealed pairs, {finding}. {remedy}."))
}
