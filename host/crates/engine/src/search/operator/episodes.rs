//! The model's own successful episodes, as worked examples.

use std::collections::{BTreeMap, HashSet};

use rase_core::{Artifact, Example, Trial, episode};

use super::OperatorInput;
use crate::search::population::Population;

/// A task offers the better half of its successes, or at least this many.
const MIN_OFFERED: usize = 6;
/// A skill that retrieves holds at most this many episodes of each task.
const MAX_HELD: usize = 24;
const FIRST_COUNT: usize = 2;
const MAX_COUNT: usize = 8;

/// Each task's best episodes: those with the highest scores, and then the fewest turns. An episode
/// that succeeded after detours would teach the detours.
pub(super) fn best(population: &Population) -> Vec<Example> {
    let mut by_task: BTreeMap<&str, Vec<(&Trial, usize)>> = BTreeMap::new();
    for trial in population.trajectories().filter(|trial| trial.succeeded()) {
        if let Some(turns) = episode::read(&trial.answer) {
            by_task.entry(&trial.task).or_default().push((trial, turns.len()));
        }
    }
    let mut examples = Vec::new();
    for mut trials in by_task.into_values() {
        let score = |trial: &Trial| trial.score().unwrap_or(0.0);
        trials.sort_by(|(a, a_turns), (b, b_turns)| {
            score(b).total_cmp(&score(a)).then(a_turns.cmp(b_turns))
        });
        let mut prompts = HashSet::new();
        trials.retain(|(trial, _)| prompts.insert(&trial.prompt));
        trials.truncate(trials.len().div_ceil(2).clamp(MIN_OFFERED, MAX_HELD));
        examples.extend(trials.into_iter().map(|(Trial { task, prompt, answer, .. }, _)| {
            Example { task: task.clone(), prompt: prompt.clone(), answer: answer.clone() }
        }));
    }
    examples
}

/// Candidates that hold the best episodes so far and show each instance the nearest, or that show
/// twice or half as many.
pub(super) fn retrieving(
    OperatorInput { parent, population, .. }: &OperatorInput,
) -> Vec<Artifact> {
    let count = parent.nearest_episodes.unwrap_or(FIRST_COUNT);
    let mut refreshed = Artifact { nearest_episodes: Some(count), ..Artifact::clone(parent) };
    for example in best(population) {
        let own =
            Vec::from_iter(refreshed.examples.iter().filter(|held| held.task == example.task));
        if own.len() < MAX_HELD && own.iter().all(|held| held.prompt != example.prompt) {
            refreshed.examples.push(example);
        }
    }
    let counts = parent.nearest_episodes.into_iter().flat_map(|count| [2 * count, count / 2]);
    let resized =
        counts.map(|count| Artifact { nearest_episodes: Some(count), ..Artifact::clone(parent) });
    let has_choice = |child: &Artifact| {
        let held = child.examples.iter().filter(|example| example.is_episode()).count();
        child.nearest_episodes.is_some_and(|count| (1..=MAX_COUNT).contains(&count) && count < held)
    };
    [refreshed].into_iter().chain(resized).filter(has_choice).collect()
}
