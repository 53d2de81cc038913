//! The run's events, for the page's script to step through and filter.

use std::collections::VecDeque;

use minijinja::Value;
use rase_core::{Judgement, Role, Trial, text::clip};
use rase_record::{Entry, Event, Stage};
use serde::Serialize;

use crate::{History, narration::describe_event};

/// The maximum size of the timeline. Above it the oldest steps are dropped, calls and trials first.
/// The journal keeps them all.
const MAX_BYTES: usize = 16 << 20;
const MAX_TEXT_LEN: usize = 4_000;

#[derive(Serialize)]
struct Step<'e> {
    /// The number of the step, as the `replay` command counts it.
    number: u64,
    generation: u32,
    seconds: u64,
    calls: u64,
    /// Whether the step is a call or a trial.
    routine: bool,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    trial: Option<TrialView<'e>>,
}

#[derive(Serialize)]
struct TrialView<'e> {
    stage: Stage,
    artifact: String,
    task: &'e str,
    result: &'static str,
    score: Option<f64>,
    prompt: String,
    answer: String,
    feedback: String,
}

impl<'e> TrialView<'e> {
    fn of(stage: Stage, trial: &'e Trial) -> Self {
        let (result, feedback) = match &trial.judgement {
            Judgement::Verdict(verdict) if verdict.success => ("passed", &verdict.feedback),
            Judgement::Verdict(verdict) => ("failed", &verdict.feedback),
            Judgement::Broken(cause) => ("unscored", cause),
        };
        let [prompt, answer, feedback] =
            [&trial.prompt, &trial.answer, feedback].map(|text| clip(text, MAX_TEXT_LEN));
        let (artifact, task, score) = (trial.artifact.short(), &trial.task, trial.score());
        Self { stage, artifact, task, result, score, prompt, answer, feedback }
    }
}

/// The steps of a run. Each is stored as JSON, so rendering the page only has to copy them.
#[derive(Default)]
pub(crate) struct Timeline {
    routine: VecDeque<String>,
    others: VecDeque<String>,
    bytes: usize,
    count: u64,
}

impl Timeline {
    /// Adds a step for `entry`, which must already have been applied to `history`.
    pub fn apply(&mut self, entry: &Entry, history: &History) {
        self.count += 1;
        let (routine, is_full, trial) = match &entry.event {
            Event::Trial { stage, trial, .. } => (true, false, Some(TrialView::of(*stage, trial))),
            // A solver call's text is shown with its trial.
            Event::Call { call, .. } => (true, call.role != Role::Solver, None),
            Event::SealedCall { .. } => (true, false, None),
            _ => (false, true, None),
        };
        let step = Step {
            number: self.count,
            generation: history.phase.last_generation,
            seconds: entry.elapsed_ms / 1000,
            calls: history.total_cost().calls,
            routine,
            text: clip(&describe_event(&entry.event, history, is_full), 2 * MAX_TEXT_LEN),
            trial,
        };
        // Escaping `<` keeps any text from closing the HTML element that holds the JSON.
        let json =
            serde_json::to_string(&step).expect("a step is plain data").replace('<', "\\u003c");
        self.bytes += json.len();
        if routine { &mut self.routine } else { &mut self.others }.push_back(json);
        while self.bytes > MAX_BYTES {
            let oldest = self.routine.pop_front().or_else(|| self.others.pop_front());
            self.bytes -= oldest.map_or(self.bytes, |step| step.len());
        }
    }

    pub(super) fn left_out(&self) -> u64 {
        self.count - (self.routine.len() + self.others.len()) as u64
    }

    /// The steps as a JSON array, which is not sorted by step number.
    pub(super) fn json(&self) -> Value {
        let steps = Vec::from_iter(self.others.iter().chain(&self.routine).map(String::as_str));
        Value::from_safe_string(format!("[{}]", steps.join(",\n")))
    }
}
