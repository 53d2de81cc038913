//! What `eval` prints.

use std::path::Path;

use rase::{
    core::{stats::Outcome, text::counted},
    report::{History, Summary, narration::meaning},
};
use serde_json::{Value, json};

use super::{labelled, tables, verdict};

fn is_comparison(history: &History) -> bool {
    history.setup.given_artifacts().count() > 1
}

pub fn evaluation(history: &History, folder: &Path) -> String {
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
    lines.extend(tables::anchored(phase, sides));
    if let Some(tokens) = phase
        .breakdown
        .as_ref()
        .map(|split| &split.tokens)
        .filter(|_| history.setup.settings.needs_model())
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
    lines.join("\n")
}

/// The top-level scores are those of the first skill.
pub fn evaluation_json(history: &History) -> Value {
    let summary = Summary::of(history);
    let (phase, is_comparison) = (&summary.latest, is_comparison(history));
    let first = phase.scores.baseline;
    json!({
        "n": history.phase.sealed_pairs.len(),
        "mean": first.map(|first| first.mean),
        "low": first.map(|first| first.low),
        "high": first.map(|first| first.high),
        "second": phase.scores.r#final.filter(|_| is_comparison),
        "comparison": phase.sealed.filter(|_| is_comparison),
        "outcome": phase.outcome.filter(|outcome| is_comparison || *outcome == Outcome::Broken),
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
