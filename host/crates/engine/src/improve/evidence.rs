//! What the improver's model gets to read: trajectories fitted to its context, failures first.

use std::collections::HashMap;

use minijinja::context;
use rase_core::{Artifact, Trial, text::clip};
use serde::Serialize;

use super::{
    failures,
    prompts::{Voice, render},
};
use crate::population::Population;

#[derive(Serialize)]
struct Trace {
    prompt: String,
    answer: String,
    feedback: String,
}

pub(super) fn present(artifact: &Artifact, population: &Population, voice: &Voice) -> String {
    let mut trajectories = population.trajectories_of(artifact);
    trajectories.retain(|trial| trial.verdict().is_some());
    let room = voice.evidence_bytes(artifact.text.len());

    // Each task's failure modes take turns, so that a common one does not hide the others.
    let mut seen: HashMap<(&str, Option<String>), usize> = HashMap::new();
    let mut ranked: Vec<((bool, usize), &Trial)> = Vec::new();
    for &trial in &trajectories {
        let turn = seen.entry((&trial.task, failures::kind(trial))).or_default();
        ranked.push(((trial.succeeded(), *turn), trial));
        *turn += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut left = room;
    let mut traces = Vec::new();
    for (_, trial) in ranked {
        let trace = Trace {
            prompt: clip(&trial.prompt, room / 5),
            answer: clip(&trial.answer, room / 12),
            feedback: clip(trial.verdict().map_or("", |verdict| &verdict.feedback), room / 8),
        };
        let size = trace.prompt.len() + trace.answer.len() + trace.feedback.len() + 36;
        let Some(rest) = left.checked_sub(size) else { break };
        left = rest;
        traces.push(trace);
    }

    let mut failure_modes = failures::analyse(&trajectories);
    failure_modes.truncate((room / 250).min(8));
    let successes = trajectories.iter().filter(|trial| trial.succeeded()).count();
    let (attempts, instructions) = (trajectories.len(), &artifact.text);
    render("evidence", context! { attempts, successes, traces, failure_modes, instructions })
}

/// The instructions alone.
pub(super) fn none(artifact: &Artifact) -> String {
    render("evidence", context! { instructions => &artifact.text })
}
