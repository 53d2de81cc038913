//! Several runs side by side, and what keeps their scores from comparing.

use std::collections::BTreeMap;

use rase_core::{Digest, text::one_line};
use schemars::JsonSchema;
use serde::Serialize;

use super::Analysis;
use crate::History;

/// What `analyze --json` prints, for one run or many.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Analyses {
    pub runs: Vec<Analysis>,
    /// Why they do not compare.
    pub warnings: Vec<String>,
}

pub(crate) fn evaluators(history: &History) -> BTreeMap<&'static str, Digest> {
    let (setup, settings) = (&history.setup, &history.setup.settings);
    let tasks = BTreeMap::from_iter(setup.tasks.iter().map(|task| (&task.id, task.component)));
    let document = settings.document.as_ref().map(|own| (&own.intent, &own.facts, &setup.baseline));
    BTreeMap::from([
        ("tasks", Digest::of(&Vec::from_iter(tasks.keys()))),
        ("components", Digest::of(&Vec::from_iter(tasks.values()))),
        ("rows", Digest::of(&setup.data.as_ref().map(|data| data.digest))),
        ("level", Digest::of(&history.level)),
        ("limits", Digest::of(&(&setup.limits, settings.max_reply_tokens))),
        ("runtime", Digest::of(&setup.python_runtime)),
        ("judge", Digest::of(&(&settings.judging, &setup.judge_model))),
        ("document", Digest::of(&document)),
    ])
}

impl Analyses {
    pub fn of(runs: Vec<Analysis>) -> Self {
        let known = Vec::from_iter(runs.iter().filter_map(|run| run.evaluators.as_ref()));
        let parts = known.first().into_iter().flat_map(|first| first.iter());
        let differing = parts.filter(|(part, own)| known.iter().any(|all| all[**part] != **own));
        let differing = Vec::from_iter(differing.map(|(part, _)| *part)).join(", ");
        let called =
            |simulated| runs.iter().any(|run| run.simulated == simulated && run.total_tokens > 0);
        let warnings = [
            (!differing.is_empty()).then(|| {
                format!("the evaluators differ, so the scores do not compare. They differ in: {differing}")
            }),
            (runs.len() > 1 && known.len() < runs.len()).then(|| {
                "a run without a journal names no evaluators, so its scores may not compare".into()
            }),
            (called(true) && called(false))
                .then(|| "simulated runs stand beside real ones".into()),
        ];
        let extended = runs.iter().filter(|own| runs.len() > 1 && !own.earlier_phases.is_empty());
        let extended = extended.map(|own| {
            let name = one_line(&own.run);
            format!(
                "{name} was extended, and its row is of the last phase. Analyze it alone for all"
            )
        });
        Self { warnings: warnings.into_iter().flatten().chain(extended).collect(), runs }
    }

    /// For each run, a number that it shares with those that were scored alike.
    pub fn groups(&self) -> Vec<Option<usize>> {
        let mut seen = Vec::new();
        let group = |run: &Analysis| {
            let own = run.evaluators.clone()?;
            let place = seen.iter().position(|other| *other == own).unwrap_or(seen.len());
            seen.extend((place == seen.len()).then_some(own));
            Some(place + 1)
        };
        self.runs.iter().map(group).collect()
    }
}
