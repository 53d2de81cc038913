//! Candidates with other worked examples. They help even a model that is too weak to rewrite.

use std::collections::{BTreeMap, HashMap, HashSet};

use rand::{Rng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rase_core::{Artifact, Example, stats::mean};

use super::{OperatorInput, episodes};

const MAX_EXAMPLES: usize = 20;
/// One example of each answer may exceed `MAX_EXAMPLES`, up to this many.
const MAX_EXAMPLES_TO_COVER: usize = 80;
/// A task that the parent always solves still gets this much weight.
const MIN_TASK_WEIGHT: f64 = 0.15;
/// An example counts for this much more if the parent missed its answer.
const CORRECTION_WEIGHT: f64 = 1.5;

/// Adds examples, covers every answer, swaps a few, or reorders them all.
pub(super) fn children(input: &OperatorInput, rng: &mut ChaCha8Rng) -> Vec<Artifact> {
    let parent = input.parent;
    // The model's own successes keep its way of reasoning, which a revealed answer may lack.
    let mut pool = example_pool(input, rng.random_bool(0.5));
    pool.retain(|example| parent.examples.iter().all(|shown| shown.prompt != example.prompt));
    pool.shuffle(rng);
    let chooser = Chooser::new(input, &pool);
    let step = (2 * chooser.task_weights.len()).clamp(4, 8);

    let added = chooser
        .extended(parent.clone(), step.min(MAX_EXAMPLES.saturating_sub(parent.examples.len())));
    let mut children = vec![added];
    children.extend(chooser.covering());
    if parent.examples.len() > 1 {
        let mut reordered = parent.clone();
        reordered.examples.shuffle(rng);
        let swaps = parent.examples.len().div_ceil(3);
        let mut swapped = parent.clone();
        swapped.examples.retain(|shown| !reordered.examples[..swaps].contains(shown));
        children.push(chooser.extended(swapped, swaps));
        children.shuffle(rng);
        children.push(reordered);
    }
    children
}

/// Chooses examples for the tasks and the answers on which the parent fails most.
struct Chooser<'c> {
    input: &'c OperatorInput<'c>,
    pool: &'c [Example],
    task_weights: BTreeMap<&'c str, f64>,
    missed_answers: HashSet<&'c str>,
}

impl<'c> Chooser<'c> {
    fn new(input: &'c OperatorInput<'c>, pool: &'c [Example]) -> Self {
        let trials = input.population.trajectories_of(input.parent);
        let mut task_weights = BTreeMap::new();
        for Example { task, .. } in pool {
            task_weights.entry(task.as_str()).or_insert_with(|| {
                let scores = trials.iter().filter(|trial| trial.task == *task);
                MIN_TASK_WEIGHT + 1.0 - mean(scores.filter_map(|t| t.score())).unwrap_or(0.5)
            });
        }
        let failures = trials.iter().filter(|trial| !trial.succeeded());
        let missed = failures.filter_map(|trial| trial.verdict()?.expected.as_deref());
        Self { input, pool, task_weights, missed_answers: missed.collect() }
    }

    /// Adds up to `count` examples, as far as they fit.
    fn extended(&self, mut child: Artifact, count: usize) -> Artifact {
        for _ in 0..count {
            let room = self.input.rules.room_in(&child);
            let priority = |example: &Example| {
                let shown = || child.examples.iter().filter(|shown| shown.task == example.task);
                let same_answer = shown().filter(|shown| shown.answer == example.answer).count();
                let is_missed = self.missed_answers.contains(example.answer.as_str());
                let weight = if is_missed { CORRECTION_WEIGHT } else { 1.0 };
                weight * self.task_weights[example.task.as_str()]
                    / (1 + shown().count() + 2 * same_answer) as f64
            };
            let fitting =
                self.pool.iter().filter(|e| e.size() <= room && !child.examples.contains(e));
            let best = fitting.map(|e| (priority(e), e)).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, best)) = best else { break };
            child.examples.push(best.clone());
        }
        child
    }

    /// The parent with one example of each answer, if the answers are a few labels.
    fn covering(&self) -> Option<Artifact> {
        let mut child = self.input.parent.clone();
        let mut shown: HashSet<&str> =
            self.input.parent.examples.iter().map(|e| &*e.answer).collect();
        let missing = self.pool.iter().filter(|example| shown.insert(&example.answer));
        child.examples.extend(missing.take(MAX_EXAMPLES_TO_COVER + 1).cloned());
        (child.examples.len() <= MAX_EXAMPLES_TO_COVER.min(self.pool.len() / 2)).then_some(child)
    }
}

/// One example for each training prompt that has a full-marks answer: the labelled rows, and the
/// instances that have been tried.
fn example_pool(input: &OperatorInput, prefers_model_answer: bool) -> Vec<Example> {
    /// Examples are chosen from this many rows of a large bank.
    const MAX_ROWS: usize = 400;
    let bank = input.bank().into_iter();
    let rows = bank.flat_map(|bank| bank.rows().iter().take(MAX_ROWS).map(|row| bank.example(row)));
    let mut pool = Vec::from_iter(rows);
    let mut places: HashMap<String, usize> =
        pool.iter().enumerate().map(|(place, example)| (example.prompt.clone(), place)).collect();
    for trial in input.population.trajectories() {
        let own = Some(&trial.answer).filter(|_| trial.succeeded());
        let revealed = trial.verdict().and_then(|verdict| verdict.expected.as_ref());
        let preferred = if prefers_model_answer { own } else { revealed };
        match (places.get(&trial.prompt), preferred.or(own).or(revealed)) {
            (Some(&place), _) => {
                preferred.into_iter().for_each(|new| pool[place].answer.clone_from(new))
            }
            (None, Some(answer)) => {
                places.insert(trial.prompt.clone(), pool.len());
                let (task, prompt) = (trial.task.clone(), trial.prompt.clone());
                pool.push(Example { task, prompt, answer: answer.clone() });
            }
            (None, None) => {}
        }
    }
    if input.settings.machinery.solving.is_agent() {
        pool.retain(|example| !example.is_episode());
        pool.extend(episodes::best(input.population));
    }
    pool
}
