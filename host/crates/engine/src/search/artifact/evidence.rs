//! What the improver's model gets to read: trajectories fitted to its context, failures first.

use minijinja::{Value, context};
use rase_core::{
    Artifact, Trajectory, Trial, program::frame, split::Training, stats::mean, text::clip,
};

use super::{
    code_reply,
    traces::{self, Detail, Trace},
};
use crate::search::{failures, population::Population, prompts::PromptBuilder};

/// The number of instances shown for a program or a blank draft. They are alike, so a few suffice.
pub(super) const FEW: usize = 4;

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
    let results = results(artifact, population, prompts, Detail::of_answers(prompts));
    prompts.render("evidence", context! { instructions => &artifact.text, ..results })
}

/// The values from which a template shows how an artifact did.
pub(super) fn results(
    artifact: &Artifact,
    population: &Population,
    prompts: &PromptBuilder,
    detail: Detail,
) -> Value {
    let trajectories = scored(artifact, population);
    let max_bytes = prompts.evidence_bytes(artifact.text.len());
    // Even a small model must see one failed episode whole, with a success beside it.
    let is_tight = detail == Detail::Episodes && prompts.is_for_small_model();
    let traces =
        traces::choose(&trajectories, if is_tight { 2 * max_bytes } else { max_bytes }, detail);
    let mut failure_modes = failures::analyse(&trajectories);
    failure_modes.truncate((max_bytes / 250).min(8));
    let successes = trajectories.iter().filter(|trial| trial.succeeded()).count();
    context! { attempts => trajectories.len(), successes, traces, failure_modes }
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
