//! Candidates with examples in one prompt of an application. An application gets only text, so each
//! example is a line of that prompt.

use std::collections::HashSet;

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rase_core::{Artifact, application::as_text, text::one_line};
use serde_json::Value;

use super::OperatorInput;

const COUNTS: [usize; 2] = [4, 8];
const MAX_LINE_BYTES: usize = 800;
const MAX_ROWS: usize = 400;

/// Adds a few examples to the prompt `name`, with as many different outputs as there are.
pub(super) fn children(input: &OperatorInput, name: &str, rng: &mut ChaCha8Rng) -> Vec<Artifact> {
    let (parent, rules) = (input.parent, input.rules);
    let mut examples = traced_steps(input, name);
    if examples.len() < COUNTS[0] {
        // A row's target suits only the last step, and the trials show whether this is that step.
        examples.extend(whole_rows(input));
    }
    examples.shuffle(rng);
    let (mut inputs, mut outputs) = (HashSet::new(), HashSet::new());
    examples.retain(|(input, _)| inputs.insert(input.clone()));
    examples.sort_by_cached_key(|(_, output)| !outputs.insert(output.clone()));
    let line = |(input, output): &(String, String)| {
        format!("Example: {} => {}", one_line(input), one_line(output))
    };
    let is_usable = |line: &String| {
        let child = || parent.with_text(rules.with_line(&parent.text, line));
        line.len() <= MAX_LINE_BYTES && rules.admit(child(), parent).is_ok()
    };
    let lines = Vec::from_iter(examples.iter().map(line).filter(is_usable).take(COUNTS[1]));
    let child = |count| {
        let add = |text: String, line: &String| rules.with_line(&text, line);
        parent.with_text(lines.iter().take(count).fold(parent.text.clone(), add))
    };
    COUNTS.map(child).into()
}

/// The input and the output of the step `name`, in each successful trial whose trace has it.
fn traced_steps(input: &OperatorInput, name: &str) -> Vec<(String, String)> {
    let successes = input.population.trajectories().filter(|trial| trial.succeeded());
    let step = |trace: Value| {
        let step = trace.get(name)?;
        Some((as_text(step.get("input")?), as_text(step.get("output")?)))
    };
    successes.filter_map(|trial| step(serde_json::from_str(&trial.steps).ok()?)).collect()
}

/// The training rows' targets or, if they have none, the outputs that succeeded.
fn whole_rows(input: &OperatorInput) -> Vec<(String, String)> {
    if let Some(bank) = input.bank() {
        let rows = bank.rows().iter().take(MAX_ROWS);
        return rows.map(|row| (row.prompt.clone(), row.answer.clone())).collect();
    }
    let successes = input.population.trajectories().filter(|trial| trial.succeeded());
    successes.map(|trial| (trial.prompt.clone(), trial.answer.clone())).collect()
}
