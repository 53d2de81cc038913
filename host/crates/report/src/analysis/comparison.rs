//! Several runs side by side, with warnings if their scores are not comparable.

use std::collections::BTreeMap;

use rase_core::{Digest, text::one_line};
use schemars::JsonSchema;
use serde::Serialize;

use super::Analysis;
use crate::{History, experiment::ArmFindings};

/// What `analyze --json` prints, for one run or many.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Analyses {
    pub runs: Vec<Analysis>,
    /// The reasons why the runs may not be comparable.
    pub warnings: Vec<String>,
    /// The runs of each experiment among them, grouped by arm.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub experiments: Vec<ExperimentArms>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ExperimentArms {
    /// The experiment's folder.
    pub experiment: String,
    pub arms: Vec<ArmFindings>,
}

pub(crate) fn evaluators(history: &History) -> BTreeMap<&'static str, Digest> {
    let (setup, settings) = (&history.setup, &history.setup.settings);
    let tasks = BTreeMap::from_iter(setup.tasks.iter().map(|task| (&task.id, task.component)));
    let document = settings
        .document
        .as_ref()
        .map(|document| (&document.intent, &document.facts, &setup.baseline));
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
        let differing =
            parts.filter(|(part, digest)| known.iter().any(|all| all[**part] != **digest));
        let differing = Vec::from_iter(differing.map(|(part, _)| *part)).join(", ");
        let any_with_calls =
            |simulated| runs.iter().any(|run| run.simulated == simulated && run.total_tokens > 0);
        let warnings = [
            (!differing.is_empty()).then(|| {
                format!("the evaluators differ, so the scores do not compare. They differ in: {differing}")
            }),
            (runs.len() > 1 && known.len() < runs.len()).then(|| {
                "a run without a journal names no evaluators, so its scores may not compare".into()
            }),
            (any_with_calls(true) && any_with_calls(false))
                .then(|| "simulated runs stand beside real ones".into()),
        ];
        let extended = runs.iter().filter(|run| runs.len() > 1 && !run.earlier_phases.is_empty());
        let extended = extended.map(|run| {
            let name = one_line(&run.run);
            format!(
                "{name} was extended, and its row is of the last phase. Analyze it alone for all"
            )
        });
        Self {
            warnings: warnings.into_iter().flatten().chain(extended).collect(),
            runs,
            experiments: Vec::new(),
        }
    }

    /// A group number for each run, or `None` if its evaluators are unknown. Runs with the same
    /// evaluators share a number.
    pub fn groups(&self) -> Vec<Option<usize>> {
        let mut seen = Vec::new();
        let group = |run: &Analysis| {
            let evaluators = run.evaluators.clone()?;
            let index = seen.iter().position(|other| *other == evaluators).unwrap_or(seen.len());
            seen.extend((index == seen.len()).then_some(evaluators));
            Some(index + 1)
        };
        self.runs.iter().map(group).collect()
    }
}
