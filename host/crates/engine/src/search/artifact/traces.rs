//! Chooses the trials that the improver reads, and fits them to its context.

use std::collections::HashMap;

use rase_core::{
    Bank, InnerCall, Instance, LabelledRow, Trajectory, Trial, episode, split::Training, text::clip,
};
use serde::Serialize;

use crate::search::{failures, prompts::PromptBuilder};

/// A model that is not small sees at most this many failures, and half as many successes.
const MAX_FAILURES: usize = 40;
/// This many failures are paired with a success before any other failure is shown.
const FIRST_CONTRASTS: usize = 2;

const CLIP_MARKER_BYTES: usize = 8;
const MIN_TURN_BYTES: usize = 30;
/// Successes fill the evidence up to this many trials.
const MIN_TRACES: usize = 4;

/// How much of each trial is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Brief,
    /// Each failure is followed by a similar success, and a guest's own calls are shown.
    Full,
    /// Each failure is followed by a similar success, and every turn is shown.
    Episodes,
}

impl Detail {
    pub fn of_answers(prompts: &PromptBuilder) -> Self {
        if prompts.is_for_small_model() { Self::Brief } else { Self::Full }
    }
}

#[derive(Serialize, Default)]
pub(super) struct Trace {
    pub prompt: String,
    pub answer: String,
    pub feedback: String,
    pub inner_calls: Vec<InnerCall>,
    /// What an application says of how it came to its answer.
    pub steps: String,
    /// Whether this is a success that resembles the failure before it.
    pub is_contrast: bool,
}

impl Trace {
    /// Shows a trial in about two fifths of `room`. Nothing is cut from one that fits. A detailed
    /// trace may take all the room for its prompt, since the answer may hang on any part of that.
    fn of(trial: &Trajectory<Training>, room: usize, is_detailed: bool) -> Self {
        let max_bytes = room * 2 / 5;
        let mut trace = Self {
            prompt: trial.prompt.clone(),
            answer: trial.answer.clone(),
            feedback: trial.verdict().map_or("", |verdict| &verdict.feedback).to_owned(),
            inner_calls: if is_detailed { trial.inner_calls.clone() } else { Vec::new() },
            steps: trial.steps.clone(),
            is_contrast: false,
        };
        if trace.size() > max_bytes {
            let per_text = max_bytes / 4 / trace.inner_calls.len().max(1);
            for call in &mut trace.inner_calls {
                (call.prompt, call.reply) =
                    (clip(&call.prompt, per_text), clip(&call.reply, per_text));
            }
            trace.steps = clip(&trace.steps, room / 3);
            trace.answer = clip(&trace.answer, max_bytes / 5);
            trace.feedback = clip(&trace.feedback, max_bytes / 3);
            // Clipping adds a marker.
            let others = trace.size() - trace.prompt.len() - trace.steps.len() + CLIP_MARKER_BYTES;
            let allowed = if is_detailed { room - trace.steps.len().min(room) } else { max_bytes };
            trace.prompt = clip(&trace.prompt, allowed.saturating_sub(others));
        }
        trace
    }

    /// Shows an episode in half of `room`. If it must, it shortens the longest texts, and drops no turn.
    fn of_episode(trial: &Trajectory<Training>, room: usize) -> Self {
        let (whole, turns) = (Self::of(trial, usize::MAX / 2, false), episode::read(&trial.answer));
        let Some(turns) = turns else { return Self::of(trial, room, false) };
        let within = |limit: usize| {
            let shorten = |turn: &episode::Turn| episode::Turn {
                action: clip(&turn.action, limit),
                result: clip(&turn.result, limit),
            };
            Self {
                answer: episode::write(&Vec::from_iter(turns.iter().map(shorten))),
                prompt: clip(&whole.prompt, 3 * limit),
                feedback: clip(&whole.feedback, 3 * limit),
                ..Self::default()
            }
        };
        let limits = std::iter::successors(Some(room), |limit| Some(limit * 3 / 4));
        let mut shortened = limits.take_while(|limit| *limit > MIN_TURN_BYTES).map(within);
        shortened.find(|trace| trace.size() <= room / 2).unwrap_or_else(|| within(MIN_TURN_BYTES))
    }

    fn size(&self) -> usize {
        const HEADINGS_BYTES: usize = 40;
        let call_size = |call: &InnerCall| call.prompt.len() + call.reply.len() + HEADINGS_BYTES;
        let calls: usize = self.inner_calls.iter().map(call_size).sum();
        let texts = [&self.prompt, &self.answer, &self.feedback, &self.steps];
        texts.into_iter().map(String::len).sum::<usize>() + calls + HEADINGS_BYTES
    }
}

/// As many of `trajectories` as fit in `max_bytes`, failures first.
pub(super) fn choose(
    trajectories: &[&Trajectory<Training>],
    max_bytes: usize,
    detail: Detail,
) -> Vec<Trace> {
    let (successes, failed): (Vec<_>, Vec<_>) =
        trajectories.iter().copied().partition(|trial| trial.succeeded());
    let (mut traces, mut left) = (Vec::new(), max_bytes);
    let mut add = |place: usize, trial: &Trajectory<Training>, is_contrast: bool| {
        let trace = match detail {
            Detail::Episodes => Trace::of_episode(trial, max_bytes),
            _ => Trace::of(trial, max_bytes, detail == Detail::Full),
        };
        let trace = Trace { is_contrast, ..trace };
        let Some(rest) = left.checked_sub(trace.size()) else { return false };
        left = rest;
        traces.push((place, trace));
        true
    };
    let (failed, mut contrasts) = (in_turns(failed), Contrasts::among(&successes));
    let (max_contrasts, mut shown) =
        (if detail == Detail::Brief { 0 } else { MAX_FAILURES / 2 }, 0);
    // Two episodes may be all that fits.
    let first_contrasts = if detail == Detail::Episodes { 1 } else { FIRST_CONTRASTS };
    for limit in [first_contrasts, MAX_FAILURES] {
        let first = shown;
        while shown < limit.min(failed.len()) && add(shown, failed[shown], false) {
            shown += 1;
        }
        for (place, failure) in failed.iter().enumerate().take(shown.min(max_contrasts)).skip(first)
        {
            if let Some(success) = contrasts.take_nearest(failure) {
                add(place, success, true);
            }
        }
    }
    for success in contrasts.unused.into_iter().take(MIN_TRACES.saturating_sub(shown)) {
        add(shown, success, false);
    }
    traces.sort_by_key(|(place, _)| *place);
    traces.into_iter().map(|(_, trace)| trace).collect()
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
