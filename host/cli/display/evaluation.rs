//! What `eval` prints.

use std::path::Path;

use rase::{
    StoredComparison,
    core::{stats::Outcome, text::counted},
    report::{History, Summary, checks::Check, narration::meaning},
};
use serde_json::{Value, json};

use super::{labelled, next_step, tables, verdict};

fn is_comparison(history: &History) -> bool {
    history.setup.given_artifacts().count() > 1
}

pub fn evaluation(
    history: &History,
    folder: &Path,
    stored: Option<&StoredComparison>,
    checks: &[Check],
) -> String {
    let summary = Summary::of(history);
    let (phase, scores) = (&summary.latest, &summary.latest.scores);
    let sides: &[&str] = match () {
        () if history.setup.baseline.unaided => &["Alone", "Module"],
        () if is_comparison(history) => &["First", "Second"],
        () => &["Score"],
    };
    let mut lines = verdict::opening(&summary);
    lines.extend(tables::scores(phase, sides));
    lines.extend(tables::controls(phase, sides));
    for (side, estimate) in sides.iter().zip([scores.baseline, scores.r#final]) {
        let instances = counted(estimate.map_or(0, |estimate| estimate.n), "instance");
        lines.push(labelled(side, format!("{} on {instances}", tables::interval(estimate))));
    }
    let finding = meaning(history, phase);
    if is_comparison(history) || phase.outcome == Some(Outcome::Broken) {
        let compared = phase.sealed.filter(|_| is_comparison(history));
        lines.extend(compared.map(|result| labelled("Gain", verdict::gain(result, "paired"))));
        lines.extend(
            phase.outcome.map(|outcome| labelled("Outcome", format!("{outcome} ({finding})"))),
        );
    }
    if let Some(StoredComparison { result, outcome, unpaired, .. }) = stored {
        let rest = (*unpaired > 0).then(|| format!("; it lacks the other {unpaired}"));
        let score =
            format!("{:.2} on the same instances{}", result.baseline, rest.unwrap_or_default());
        lines.push(labelled("Stored", score));
        lines.push(labelled("Gain", verdict::gain(*result, "paired")));
        lines.push(labelled("Outcome", outcome));
    }
    lines.extend(tables::anchored(phase, sides));
    if let Some(tokens) =
        phase.breakdown.as_ref().map(|split| &split.tokens).filter(|_| summary.total_tokens > 0)
    {
        let each = |(side, mean): (&&str, Option<f64>)| match sides.len() {
            1 => format!("{:.0}", mean.unwrap_or_default()),
            _ => format!("{} {:.0}", side.to_lowercase(), mean.unwrap_or_default()),
        };
        let each = Vec::from_iter(sides.iter().zip([tokens.baseline, tokens.r#final]).map(each));
        lines.push(labelled("Tokens", format!("{} for an instance", each.join(", "))));
    }
    lines.extend(summary.judging.as_ref().map(verdict::judge));
    lines.push(verdict::cost(&summary));
    lines.push(labelled("Folder", folder.display()));
    for Check { passed, finding, .. } in checks {
        lines.push(labelled(if *passed { "Passed" } else { "FAILED" }, finding));
    }
    lines.push(next_step::after_evaluation(outcome(history, stored), folder));
    lines.join("\n")
}

/// The outcome of the comparison, if there is one, or of a lone skill that could not be scored.
fn outcome(history: &History, stored: Option<&StoredComparison>) -> Option<Outcome> {
    let own = history.phase.outcome.filter(|own| is_comparison(history) || *own == Outcome::Broken);
    own.or(stored.map(|stored| stored.outcome))
}

/// The top-level scores are those of the first skill.
pub fn evaluation_json(
    history: &History,
    stored: Option<&StoredComparison>,
    checks: &[Check],
) -> Value {
    let summary = Summary::of(history);
    let (phase, is_comparison) = (&summary.latest, is_comparison(history));
    let first = phase.scores.baseline;
    json!({
        "n": history.phase.sealed_pairs.len(),
        "mean": first.map(|first| first.mean),
        "low": first.map(|first| first.low),
        "high": first.map(|first| first.high),
        "second": phase.scores.r#final.filter(|_| is_comparison),
        "comparison": phase.sealed.filter(|_| is_comparison).or(stored.map(|stored| stored.result)),
        "outcome": outcome(history, stored),
        "unpaired": stored.map(|stored| stored.unpaired),
        "checks": checks,
        "by_task": phase.sealed_by_task,
        "by_label": phase.sealed_by_label,
        "controls": phase.controls,
        "anchored": phase.anchored,
        "tokens_per_instance": phase.breakdown.as_ref().map(|split| &split.tokens),
        "judging": summary.judging,
        "notes": summary.notes,
        "simulated": summary.simulated,
        "model_calls": summary.model_calls,
        "total_tokens": summary.total_tokens,
        "cost": summary.cost,
    })
}
