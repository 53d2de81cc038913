//! Candidates made by adding worked examples. They help even a model that is too weak to rewrite.

use std::collections::{BTreeMap, HashSet};

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rase_core::{Artifact, Example, Trial, stats::mean};

use crate::search::population::Population;

const MAX_EXAMPLES: usize = 20;
/// A task that the parent always solves still gets this much weight.
const MIN_TASK_WEIGHT: f64 = 0.15;

/// Adds examples to `parent`, most where it fails most.
///
/// Even slots prefer the answer that the task revealed. Odd slots prefer a success of the model's
/// own, which keeps its way of reasoning.
pub(crate) fn add_examples(
    parent: &Artifact,
    population: &Population,
    raced: &HashSet<&str>,
    max_bytes: usize,
    slot: usize,
    rng: &mut ChaCha8Rng,
) -> Artifact {
    let trials = population.trajectories_of(parent);
    let failed: HashSet<&str> = trials
        .iter()
        .filter(|trial| !trial.succeeded())
        .map(|trial| trial.prompt.as_str())
        .collect();
    let mut pool = example_pool(population, slot % 2 == 1);
    pool.retain(|example| !raced.contains(example.prompt.as_str()));
    pool.retain(|example| parent.examples.iter().all(|shown| shown.prompt != example.prompt));
    pool.shuffle(rng);
    let mut task_weights: BTreeMap<String, f64> = BTreeMap::new();
    for Example { task, .. } in &pool {
        task_weights.entry(task.clone()).or_insert_with(|| {
            let scores =
                trials.iter().filter(|trial| trial.task == *task).filter_map(|t| t.score());
            MIN_TASK_WEIGHT + 1.0 - mean(scores).unwrap_or(0.5)
        });
    }

    let mut child = parent.clone();
    let mut added: Vec<Example> = Vec::new();
    let room = max_bytes.saturating_sub(parent.text.len());
    while added.len() < (2 * task_weights.len()).clamp(4, 8) {
        let used: usize = added.iter().map(Example::size).sum();
        pool.retain(|example| used + example.size() <= room);
        let priority = |example: &Example| {
            let shown = || child.examples.iter().chain(&added).filter(|e| e.task == example.task);
            let same_answer = shown().filter(|shown| shown.answer == example.answer).count();
            let correction = if failed.contains(example.prompt.as_str()) { 1.2 } else { 1.0 };
            task_weights[&example.task] * correction
                / (1 + shown().count() + 2 * same_answer) as f64
        };
        let best =
            (0..pool.len()).max_by(|&a, &b| priority(&pool[a]).total_cmp(&priority(&pool[b])));
        let Some(best) = best else { break };
        added.push(pool.swap_remove(best));
    }
    child.examples.extend(added);
    // Drop the oldest examples until the candidate fits its limits.
    while !child.examples.is_empty()
        && (child.size() > max_bytes || child.examples.len() > MAX_EXAMPLES)
    {
        child.examples.remove(0);
    }
    child
}

/// One example for each training prompt that has a full-marks answer.
fn example_pool(population: &Population, prefer_model_answer: bool) -> Vec<Example> {
    let mut answers: BTreeMap<(&str, &str), [Option<&String>; 2]> = BTreeMap::new();
    for trajectory in population.trajectories() {
        let trial: &Trial = trajectory;
        let [model_answer, revealed] = answers.entry((&trial.task, &trial.prompt)).or_default();
        *model_answer = Some(&trial.answer).filter(|_| trial.succeeded()).or(*model_answer);
        *revealed = revealed.or(trial.verdict().and_then(|verdict| verdict.expected.as_ref()));
    }
    let mut pool = Vec::new();
    for ((task, prompt), [model_answer, revealed]) in answers {
        if let Some(answer) =
            if prefer_model_answer { model_answer.or(revealed) } else { revealed.or(model_answer) }
        {
            pool.push(Example {
                task: task.to_owned(),
                prompt: prompt.to_owned(),
                answer: answer.clone(),
            });
        }
    }
    pool
}
