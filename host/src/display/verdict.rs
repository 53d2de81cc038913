//! What a finished run prints.

use std::path::Path;

use rase_core::{
    stats::Outcome,
    text::{clip, one_line},
};
use rase_record::GateRule;
use rase_report::{History, Summary};

use super::{counted, labelled, rough_time, score};

const EXAMPLES_SHOWN: usize = 2;

pub fn verdict(history: &History, folder: &Path) -> String {
    let summary = Summary::of(history);
    let mut lines = vec![String::new()];
    if summary.simulated {
        lines.push(
            "SIMULATED: no real model was used, so these figures say nothing of one.\n".into(),
        );
    }
    lines.extend(skill(history));
    if summary.sealed_by_task.len() > 1 {
        let width = summary.sealed_by_task.keys().map(String::len).max().unwrap_or(0).max(10);
        lines.push(format!("{:width$}  Baseline  Result  Sealed instances", "Task"));
        for (task, sealed) in &summary.sealed_by_task {
            let (baseline, result) = (score(sealed.baseline), score(sealed.r#final));
            lines.push(format!("{task:width$}  {baseline:>8}  {result:>6}  {:>16}", sealed.n));
        }
        lines.push(String::new());
    }
    lines.push(labelled("Outcome", outcome(&summary)));
    if let Some(sealed) = summary.sealed {
        lines.push(labelled("Baseline", score(Some(sealed.baseline))));
        lines.push(labelled("Result", score(Some(sealed.r#final))));
        let interval = format!("95% interval {:+.2} to {:+.2}", sealed.low, sealed.high);
        let instances = counted(sealed.n, "sealed instance");
        lines.push(labelled("Gain", format!("{:+.2} ({interval}) on {instances}", sealed.gain)));
    }
    lines.push(labelled("Gate", gate(history, &summary)));
    if let Some(reason) = summary.stop_reason {
        let generations = counted(summary.generation_scores.len().saturating_sub(1), "generation");
        lines.push(labelled("Stopped", format!("at {reason}, after {generations}")));
    }
    let (calls, tokens, time) =
        (summary.model_calls, summary.total_tokens, summary.duration_seconds);
    lines.push(labelled("Cost", format!("{calls} calls, {tokens} tokens, {}", rough_time(time))));
    lines.push(labelled("Skill", folder.join(&summary.best_artifact).display()));
    lines.push(labelled("Folder", folder.display()));
    lines.join("\n")
}

fn skill(history: &History) -> Vec<String> {
    let best = history.best();
    // The margin keeps a model's lines from passing for the run's own.
    let mut lines = vec!["The skill:".to_owned()];
    lines.extend(best.text.lines().map(|line| format!("  | {line}")));
    if !best.examples.is_empty() {
        lines.push(format!("  with {}, such as", counted(best.examples.len(), "worked example")));
    }
    for example in best.examples.iter().take(EXAMPLES_SHOWN) {
        lines.push(format!("  | User: {}", clip(&one_line(&example.prompt), 160)));
        lines.push(format!("  | Assistant: {}", clip(&one_line(&example.answer), 160)));
    }
    lines.push(String::new());
    lines
}

fn outcome(summary: &Summary) -> String {
    let outcome = summary.outcome.unwrap_or(Outcome::Unresolved);
    let meaning = match outcome {
        Outcome::Improved => "the whole interval is above zero",
        Outcome::Regressed => "the whole interval is below zero",
        Outcome::NoMovement if summary.sealed.is_some_and(|s| s.low == s.high) => {
            "the skill is unchanged"
        }
        Outcome::NoMovement => "any change is within 0.05",
        Outcome::Broken => "an evaluator failed on over 5% of the sealed trials",
        Outcome::Unresolved if summary.sealed.is_none() => {
            "the budget ended before the sealed test"
        }
        Outcome::Unresolved => "the interval holds zero, so no gain is shown",
    };
    format!("{outcome} ({meaning})")
}

fn gate(history: &History, summary: &Summary) -> &'static str {
    let setup = &history.setup;
    if summary.gate_confirmed {
        "passed on held-out instances"
    } else if *history.best() == setup.baseline {
        "nothing passed it: no candidate beat the baseline in training"
    } else if setup.settings.gate == GateRule::Greedy {
        "greedy, so the sealed test took the leader, unconfirmed"
    } else if setup.plan.gate_pairs == 0 {
        "skipped, so the sealed test took the leader, unconfirmed"
    } else {
        "nothing passed it, so the sealed test took the leader, unconfirmed"
    }
}
