//! The end of a run of any kind, in each of the forms that it is printed in.

use std::path::Path;

use rase::{
    Result, StoredComparison,
    core::{Artifact, parts, text::printable},
    report::{History, Summary, checks::Check},
};
use serde_json::{Value, json};

use super::{
    document, evaluation,
    events::{self, Event},
    verdict,
};

pub struct RunResult<'r> {
    history: &'r History,
    pub text: String,
    summary: Value,
}

impl<'r> RunResult<'r> {
    /// `output` is where an improved document was written.
    pub fn of(history: &'r History, folder: &Path, output: Option<&Path>) -> Self {
        if history.setup.settings.is_evaluation() {
            return Self::of_evaluation(history, folder, None, &[]);
        }
        let summary = Summary::of(history);
        let text = match (&history.drafts, &summary.problem) {
            (Some(_), _) => document::document_verdict(history, folder, output),
            (_, Some(problem)) => super::problem::problem_verdict(history, problem, folder),
            _ => verdict::verdict(history, folder),
        };
        Self::new(history, folder, text, json!(summary))
    }

    pub fn of_evaluation(
        history: &'r History,
        folder: &Path,
        stored: Option<&StoredComparison>,
        checks: &[Check],
    ) -> Self {
        let text = evaluation::evaluation(history, folder, stored, checks);
        Self::new(history, folder, text, evaluation::evaluation_json(history, stored, checks))
    }

    fn new(history: &'r History, folder: &Path, text: String, mut summary: Value) -> Self {
        summary["run_folder"] = folder.to_string_lossy().into();
        Self { history, text, summary }
    }

    pub fn print(&self, is_json: bool) -> Result<()> {
        let Self { history, text, summary } = self;
        if !events::are_enabled() {
            return if is_json { super::json(summary) } else { super::result(text) };
        }
        let texts = |artifact: &Artifact| match history.setup.settings.application_answers() {
            true => parts::to_json(&artifact.text),
            false => json!({ "skill": artifact.to_string().trim_end() }),
        };
        let (baseline, prompts) = (&texts(&history.setup.baseline), &texts(history.best()));
        events::emit(&Event::Result { summary, text: printable(text.trim()), baseline, prompts });
        Ok(())
    }
}
