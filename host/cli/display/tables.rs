//! The parts of a result that runs and evaluations share.

use std::collections::BTreeMap;

use rase::{
    core::{
        Anchor,
        stats::Estimate,
        text::{clip, one_line, signed},
    },
    record::OperatorAccount,
    report::{Anchored, AnchoredScore, Change, PhaseSummary, Sides},
};

use super::{labelled, score};

const MAX_LINES: usize = 30;

/// Scores by task and by label. `sides` names the first skill's column, and the second's if any.
pub(super) fn scores(phase: &PhaseSummary, sides: &[&str]) -> Vec<String> {
    let table = |(heading, rows): (&str, &BTreeMap<String, Change>)| {
        let mut rows: Vec<(String, &Change)> =
            rows.iter().map(|(name, change)| (clip(&one_line(name), 40), change)).collect();
        let hidden = rows.len().saturating_sub(MAX_LINES);
        rows.sort_by_key(|(_, change)| std::cmp::Reverse(if hidden > 0 { change.n } else { 0 }));
        let width = rows.iter().map(|(name, _)| name.chars().count()).fold(10, usize::max);
        let line = |name: &str, cells: &[String], count: &str| {
            let cells: String =
                cells.iter().take(sides.len()).map(|cell| format!("{cell:>10}")).collect();
            format!("{name:width$}{cells}{count:>11}")
        };
        let mut lines = vec![line(
            heading,
            &Vec::from_iter(sides.iter().map(|side| side.to_string())),
            "Instances",
        )];
        for (name, change) in rows.iter().take(MAX_LINES) {
            lines.push(line(
                name,
                &[change.baseline, change.r#final].map(score),
                &change.n.to_string(),
            ));
        }
        lines.extend((hidden > 0).then(|| format!("and {hidden} rarer ones, in summary.json")));
        lines.push(String::new());
        lines
    };
    let tables = [("Task", &phase.sealed_by_task), ("Label", &phase.sealed_by_label)];
    tables.into_iter().filter(|(_, rows)| rows.len() > 1).flat_map(table).collect()
}

/// What each operator cost, and what it is estimated to have added in training.
pub(super) fn operators(accounts: &[OperatorAccount]) -> Vec<String> {
    if accounts.len() < 2 {
        return Vec::new();
    }
    let line = |[name, candidates, calls, tokens, gain]: [String; 5]| {
        format!("{name:22}{candidates:>12}{calls:>8}{tokens:>10}{gain:>18}")
    };
    let row = |&OperatorAccount { operator, candidates, calls, tokens, gain }: &OperatorAccount| {
        let counts = [candidates as u64, calls, tokens].map(|count| count.to_string());
        let [candidates, calls, tokens] = counts;
        [operator.to_string(), candidates, calls, tokens, signed(gain, 2)]
    };
    let headings = ["Operator", "Candidates", "Calls", "Tokens", "Gain in training"];
    let rows = [headings.map(str::to_owned)].into_iter().chain(accounts.iter().map(row));
    rows.map(line).chain([String::new()]).collect()
}

pub(super) fn interval(estimate: Option<Estimate>) -> String {
    estimate.map_or("none".to_owned(), |Estimate { mean, low, high, .. }| {
        format!("{mean:.2} (95% interval {low:.2} to {high:.2})")
    })
}

/// The scores on the other views of each molecule.
pub(super) fn controls(phase: &PhaseSummary, sides: &[&str]) -> Vec<String> {
    let view = |name: &str| phase.controls.get(name);
    let rows = [
        (
            "accuracy with the true properties",
            Some(&phase.scores).filter(|_| !phase.controls.is_empty()),
        ),
        ("drop with shuffled properties", view("shuffled").map(|view| &view.drop)),
        ("choices that follow counterfactual ones", view("counterfactual").map(|view| &view.score)),
    ];
    let mut lines = Vec::new();
    for (what, Sides { baseline, r#final }) in
        rows.into_iter().filter_map(|(what, row)| Some((what, row?)))
    {
        let line = |(side, estimate): (&&str, &Option<Estimate>)| {
            labelled(side, format!("{what}, {}", interval(*estimate)))
        };
        lines.extend(sides.iter().zip([baseline, r#final]).map(line));
    }
    lines.extend((!lines.is_empty()).then(String::new));
    lines
}

/// A program's results on its task's own scale.
pub(super) fn anchored(phase: &PhaseSummary, sides: &[&str]) -> Vec<String> {
    let Some(Anchored { anchors, baseline, r#final }) = &phase.anchored else { return Vec::new() };
    let line = |(side, AnchoredScore { raw, feasible, score }): (&&str, &AnchoredScore)| {
        let raw = raw.map_or("none".to_owned(), |raw| format!("{raw:.4}"));
        let (side, feasible) = (side.to_lowercase(), 100.0 * feasible);
        labelled(
            "Scaled",
            format!("{side} {score:.2}, from a raw value of {raw}, feasible on {feasible:.0}%"),
        )
    };
    let anchor = |Anchor { name, raw, score }: &Anchor| {
        format!("{} {score} at {raw}", clip(&one_line(name), 40))
    };
    let scale = labelled("Scale", Vec::from_iter(anchors.iter().map(anchor)).join(", "));
    sides.iter().zip([baseline, r#final]).map(line).chain([scale]).collect()
}
