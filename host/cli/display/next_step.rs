//! The `Next:` line, which says what to do with a result.

use std::path::Path;

use rase::{
    core::{stats::Outcome, text::shell_word},
    record::{Executor, StopReason},
    report::{
        History, PhaseSummary,
        experiment::{ArmFindings, Findings},
    },
};

use super::labelled;

const TRY_A_REAL_MODEL: &str = "leave out --dry-run, to measure a real model";

pub fn after_run(history: &History, phase: &PhaseSummary, folder: &Path) -> String {
    let (run, report) = (shell_word(folder), folder.join("report.html"));
    let (report, has_rows) = (report.display(), history.setup.data.is_some());
    let step = match (phase.outcome, phase.more_instances_needed.zip(phase.sealed)) {
        (Some(Outcome::Broken), _) => format!("read the scorer's errors in {report}, and fix them"),
        _ if history.is_simulated() => TRY_A_REAL_MODEL.to_owned(),
        (Some(Outcome::Improved), _) => {
            format!("review the change, and take it with `{}`", export_command(history, &run))
        }
        (Some(Outcome::Regressed), _) => {
            format!("keep the baseline. {report} shows what the search changed")
        }
        (_, Some((more, test))) if test.gain > 0.0 => format!(
            "the gain may be real. Settle it in a run with --sealed-pairs {}{}",
            test.n + more,
            if has_rows { ", and add rows if the final test has fewer" } else { "" }
        ),
        _ if phase.stop_reason == Some(StopReason::CallBudget) && !has_rows => format!(
            "search for longer with `rase-host resume {run} --max-calls {}`",
            history.budget.calls.saturating_mul(2)
        ),
        _ => format!(
            "keep the baseline for now. Read its failures in {report}, and try a larger budget or a \
             stronger improver"
        ),
    };
    labelled("Next", step)
}

fn export_command(history: &History, run: &str) -> String {
    let format = match history.setup.settings.machinery.solving {
        Executor::Application => "prompts",
        Executor::Model | Executor::Module { .. } => "messages",
        Executor::Agent { .. } => "skill",
        _ => "text",
    };
    format!("rase-host export {run} --format {format}")
}

/// `outcome` is that of a comparison, if there was one.
pub fn after_evaluation(outcome: Option<Outcome>, folder: &Path) -> String {
    let step = match outcome {
        None => format!("compare a change with this by `eval --against {}`", shell_word(folder)),
        Some(Outcome::Improved) => "use the second".to_owned(),
        Some(Outcome::Regressed) => "keep the first".to_owned(),
        Some(Outcome::NoMovement) => "use whichever is cheaper".to_owned(),
        Some(Outcome::Unresolved) => {
            "compare them on more instances, to tell them apart".to_owned()
        }
        Some(Outcome::Broken) => {
            let journal = folder.join("sealed/journal.jsonl");
            format!("fix the errors that are marked \"broken\" in {}", journal.display())
        }
    };
    labelled("Next", step)
}

pub fn after_problem(history: &History, outcome: Outcome, folder: &Path) -> String {
    let run = shell_word(folder);
    let step = match outcome {
        Outcome::Broken => "fix the program or the evaluator, and start a new run".to_owned(),
        _ if history.is_simulated() => TRY_A_REAL_MODEL.to_owned(),
        Outcome::Improved => {
            format!("review the program, and take it with `{}`", export_command(history, &run))
        }
        Outcome::Unresolved => "raise --timeout or --max-time, and start a new run".to_owned(),
        _ => format!(
            "search for longer with `rase-host resume {run} --generations {} --max-calls {}`",
            history.budget.generations.saturating_mul(2),
            history.budget.calls.saturating_mul(2)
        ),
    };
    labelled("Next", step)
}

pub fn after_document(history: &History) -> String {
    labelled(
        "Next",
        match () {
            () if history.is_simulated() => TRY_A_REAL_MODEL,
            () if *history.best() == history.setup.baseline => {
                "keep the original, or try again with more --facts or a stronger model"
            }
            () => "read the new text, and check each of its claims before you use it",
        },
    )
}

/// `best` is the arm with the highest mean gain, and `run` is its first run.
pub fn after_experiment(findings: &Findings, best: &ArmFindings, run: &Path) -> String {
    let step = match best.performance.outcome {
        Outcome::Broken => {
            "fix the runs that have no measure, and start the experiment again".into()
        }
        _ if findings.simulated => TRY_A_REAL_MODEL.to_owned(),
        Outcome::Improved => {
            format!("review that change with `rase-host show {}`", shell_word(run))
        }
        _ => "no arm shows a gain. Plan a new experiment with more seeds or a larger budget".into(),
    };
    labelled("Next", step)
}
