//! What the improver's model gets to read: trajectories fitted to its context, failures first.

use std::collections::HashMap;

use minijinja::context;
use rase_core::{
    Artifact, Bank, InnerCall, Instance, LabelledRow, Trajectory, Trial, program::frame,
    split::Training, stats::mean, text::clip,
};
use serde::Serialize;

use super::code_reply;
use crate::search::{failures, population::Population, prompts::PromptBuilder};

/// The number of instances shown for a program or a blank draft. They are alike, so a few suffice.
pub(super) const FEW: usize = 4;

/// A model that is not small sees at most this many failures, and half as many successes.
const MAX_FAILURES: usize = 40;
const FIRST_CONTRASTS: usize = 2;

#[derive(Serialize, Default)]
struct Trace {
    prompt: String,
    answer: String,
    feedback: String,
    inner_calls: Vec<InnerCall>,
    /// Whether this is a success that resembles the failure before it.
    is_contrast: bool,
}

impl Trace {
    /// Shows a trial in about `max_bytes`. Nothing is cut from one that fits.
    fn of(trial: &Trajectory<Training>, max_bytes: usize, shows_calls: bool) -> Self {
        let mut trace = Self {
            prompt: trial.prompt.clone(),
            answer: trial.answer.clone(),
            feedback: trial.verdict().map_or("", |verdict| &verdict.feedback).to_owned(),
            inner_calls: if shows_calls { trial.inner_calls.clone() } else { Vec::new() },
            is_contrast: false,
        };
        if trace.size() > max_bytes {
            let per_text = max_bytes / 4 / trace.inner_calls.len().max(1);
            for call in &mut trace.inner_calls {
                (call.prompt, call.reply) =
                    (clip(&call.prompt, per_text), clip(&call.reply, per_text));
            }
            trace.answer = clip(&trace.answer, max_bytes / 5);
            trace.feedback = clip(&trace.feedback, max_bytes / 3);
            let others = trace.answer.len() + trace.feedback.len();
            trace.prompt = clip(&trace.prompt, max_bytes.saturating_sub(others));
        }
        trace
    }

    fn size(&self) -> usize {
        const HEADINGS_BYTES: usize = 40;
        let call_size = |call: &InnerCall| call.prompt.len() + call.reply.len() + HEADINGS_BYTES;
        let calls: usize = self.inner_calls.iter().map(call_size).sum();
        self.prompt.len() + self.answer.len() + self.feedback.len() + calls + HEADINGS_BYTES
    }
}

/// The artifact's trajectories that have a verdict, newest first.
fn scored<'p>(artifact: &Artifact, population: &'p Population) -> Vec<&'p Trajectory<Training>> {
    let mut trajectories = population.trajectories_of(artifact);
    trajectories.retain(|trial| trial.verdict().is_some());
    trajectories
}

/// A program's mean score, and the feedback on a spread of its instances.
pub(super) fn of_program(
    artifact: &Artifact,
    population: &Population,
    prompts: &PromptBuilder,
) -> String {
    let mut trajectories = scored(artifact, population);
    let max_bytes = prompts.evidence_bytes(artifact.text.len());
    let score = mean(trajectories.iter().filter_map(|trial| trial.score())).unwrap_or(0.0);
    // Show the worst trial first, since it has the error if there is one, and then an even spread.
    trajectories.sort_by(|a, b| a.score().unwrap_or(0.0).total_cmp(&b.score().unwrap_or(0.0)));
    let trace = |trial: &Trial| Trace {
        prompt: clip(trial.prompt.lines().next_back().unwrap_or_default(), 200),
        feedback: clip(trial.verdict().map_or("", |verdict| &verdict.feedback), max_bytes / FEW),
        ..Trace::default()
    };
    let spread = trajectories.iter().step_by(trajectories.len().div_ceil(FEW).max(1));
    let (fixed, instructions) = code_reply::apart(&artifact.text);
    let values = context! {
        statement => statement(population),
        score => format!("{score:.2}"),
        traces => Vec::from_iter(spread.map(|trial| trace(trial))),
        fixed,
        instructions,
    };
    prompts.render("program", values)
}

/// The prompts, answers and feedback of as many trajectories as fit, failures first.
pub(super) fn of_answers(
    artifact: &Artifact,
    population: &Population,
    prompts: &PromptBuilder,
) -> String {
    let trajectories = scored(artifact, population);
    let max_bytes = prompts.evidence_bytes(artifact.text.len());
    let (successes, failed): (Vec<_>, Vec<_>) =
        trajectories.iter().copied().partition(|trial| trial.succeeded());
    let is_roomy = !prompts.is_for_small_model();
    let trace = |trial| Trace::of(trial, max_bytes * 2 / 5, is_roomy);
    let (mut traces, mut left) = (Vec::new(), max_bytes);
    let mut add = |place: usize, trace: Trace| {
        let Some(rest) = left.checked_sub(trace.size()) else { return false };
        left = rest;
        traces.push((place, trace));
        true
    };
    let failed = in_turns(failed);
    let (mut contrasts, mut shown) = (Contrasts::among(&successes), 0);
    for (place, failure) in failed.iter().take(MAX_FAILURES).enumerate() {
        if !add(place, trace(failure)) {
            break;
        }
        shown += 1;
        // The first failures are paired at once, since all of them may not fit.
        if is_roomy
            && place < FIRST_CONTRASTS
            && let Some(success) = contrasts.take_nearest(failure)
        {
            add(place, Trace { is_contrast: true, ..trace(success) });
        }
    }
    for (place, failure) in failed[..shown].iter().enumerate().take(MAX_FAILURES / 2) {
        if is_roomy
            && place >= FIRST_CONTRASTS
            && let Some(success) = contrasts.take_nearest(failure)
        {
            add(place, Trace { is_contrast: true, ..trace(success) });
        }
    }
    for success in contrasts.unused.into_iter().take(FEW.saturating_sub(shown)) {
        add(shown, trace(success));
    }
    traces.sort_by_key(|(place, _)| *place);
    let traces = Vec::from_iter(traces.into_iter().map(|(_, trace)| trace));

    let mut failure_modes = failures::analyse(&trajectories);
    failure_modes.truncate((max_bytes / 250).min(8));
    let successes = successes.len();
    let (attempts, instructions) = (trajectories.len(), &artifact.text);
    prompts
        .render("evidence", context! { attempts, successes, traces, failure_modes, instructions })
}

/// Orders failures so that each task's modes take turns, and a common one does not hide the others.
fn in_turns(failed: Vec<&Trajectory<Training>>) -> Vec<&Trajectory<Training>> {
    let mut seen: HashMap<(&str, Option<String>), usize> = HashMap::new();
    let mut ranked = Vec::from_iter(failed.into_iter().map(|trial| {
        let turn = seen.entry((&trial.task, failures::kind(trial))).or_default();
        *turn += 1;
        (*turn, trial)
    }));
    ranked.sort_by_key(|(turn, _)| *turn);
    ranked.into_iter().map(|(_, trial)| trial).collect()
}

/// The successes that can still be shown beside a failure.
struct Contrasts<'p> {
    prompts: Bank,
    unused: Vec<&'p Trajectory<Training>>,
}

impl<'p> Contrasts<'p> {
    fn among(successes: &[&'p Trajectory<Training>]) -> Self {
        let unused = Vec::from_iter(successes.iter().copied().take(2 * MAX_FAILURES));
        let row = |trial: &&Trajectory<Training>| LabelledRow {
            prompt: trial.prompt.clone(),
            answer: String::new(),
            group: None,
        };
        Self { prompts: Bank::new("", unused.iter().map(row).collect()), unused }
    }

    fn take_nearest(&mut self, failure: &Trial) -> Option<&'p Trajectory<Training>> {
        let instance = Instance { prompt: failure.prompt.clone(), ..Instance::default() };
        let place = self.prompts.nearest(&instance, usize::MAX).into_iter().find_map(|row| {
            self.unused
                .iter()
                .position(|trial| trial.prompt == row.prompt && trial.task == failure.task)
        })?;
        Some(self.unused.remove(place))
    }
}

/// Shows the artifact without any of its results.
pub(super) fn without_results(
    template: &str,
    artifact: &Artifact,
    population: &Population,
    prompts: &PromptBuilder,
) -> String {
    let values = context! { instructions => &artifact.text, statement => statement(population) };
    prompts.render(template, values)
}

/// Shows the problem, and of the artifact only the frame that a new one must fit.
pub(super) fn without_text(
    template: &str,
    problems: usize,
    artifact: &Artifact,
    population: &Population,
    prompts: &PromptBuilder,
) -> String {
    let max_bytes = prompts.evidence_bytes(0) / FEW;
    let trace = |prompt| Trace { prompt: clip(prompt, max_bytes), ..Trace::default() };
    let trials = population.trajectories_of(artifact).into_iter().take(problems);
    let frame = Some(frame(&artifact.text)).filter(|parts| parts.len() > 1).unwrap_or_default();
    let values = context! {
        blank => true,
        statement => statement(population),
        traces => Vec::from_iter(trials.map(|trial| trace(&trial.prompt))),
        instructions => frame.join("...\n"),
    };
    prompts.render(template, values)
}

/// A program task's prompt without the last line, which names its instance.
fn statement(population: &Population) -> String {
    let prompt = population.trajectories().next_back().map_or("", |trial| &trial.prompt);
    clip(prompt.rsplit_once('\n').map_or(prompt, |(statement, _)| statement).trim(), 6000)
}
