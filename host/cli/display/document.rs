//! What `improve` prints before its first loop, and after its last.

use std::path::Path;

use rase::{
    core::{
        judging::Assessment,
        text::{clip, one_line},
    },
    record::Setup,
    report::{DocumentSummary, History, Iteration, Summary},
};

use super::{counted, field, labelled, verdict};

pub(super) fn plan(setup: &Setup) {
    let Some(document) = &setup.settings.document else { return };
    let words = |text: &str| counted(text.split_whitespace().count(), "word");
    let facts =
        document.facts.as_deref().map_or("no facts".to_owned(), |text| words(text) + " of facts");
    field(
        "Document",
        format!("{}, {}, with {facts}", document.file_name, words(&setup.baseline.text)),
    );
    field("Intent", clip(&one_line(&document.intent), 200));
}

pub fn document_verdict(history: &History, folder: &Path, out: Option<&Path>) -> String {
    let summary = Summary::of(history);
    let mut lines = verdict::opening(&summary);
    let (Some(document), Some(judge)) = (&summary.document, &summary.judging) else {
        return String::new();
    };
    if let Some((original, result)) = document.original.as_ref().zip(document.result.as_ref()) {
        lines.extend(table(original, result));
        lines.extend(counterfactual(document));
        let accepted =
            format!("{} of {} accepted", summary.accepted, counted(document.drafts.len(), "draft"));
        lines.push(labelled(
            "Total",
            match result.is_original {
                true => format!("{}: the original stands, with {accepted}", original.total),
                false => format!("{} to {} of 100, with {accepted}", original.total, result.total),
            },
        ));
    } else {
        let cause =
            history.drafts.as_ref().and_then(|all| all.why_broken(history.setup.baseline.id()));
        let cause = cause.map_or("a budget ran out", String::as_str);
        lines.push(labelled("Outcome", format!("broken: the original has no score, as {cause}")));
    }
    lines.extend(document.comparison.as_ref().map(|both| labelled("Blind", both.finding)));
    let gaps = history.best().text.matches("[NEEDS SOURCE]").count();
    lines
        .extend((gaps > 0).then(|| {
            labelled("Gaps", format!("{} marked [NEEDS SOURCE]", counted(gaps, "place")))
        }));
    lines.push(verdict::judge(judge));
    let loops = counted(summary.generation_scores.len().saturating_sub(1), "loop");
    lines.extend(summary.latest.stop_reason.map(|reason| {
        labelled("Stopped", format!("at {}, after {loops}", history.describe(reason)))
    }));
    lines.push(verdict::cost(&summary));
    let kept = folder.join(&summary.latest.best_artifact);
    lines.push(labelled("Result", out.unwrap_or(&kept).display()));
    lines.push(labelled("Folder", folder.display()));
    lines.push(labelled("Hash", summary.journal_hash));
    lines.push(format!("\n{}\n", rase::report::narration::difference(history)));
    lines.push(super::next_step::after_document(history));
    lines.join("\n")
}

fn table(original: &Assessment, result: &Assessment) -> Vec<String> {
    let marks = original
        .marks
        .iter()
        .zip(&result.marks)
        .map(|(old, new)| (&*old.name, old.score, new.score));
    let penalties = [
        ("length penalty", original.length, result.length),
        ("gaming penalty", original.gaming, result.gaming),
    ];
    let rows = Vec::from_iter(
        marks.chain(penalties.map(|(name, old, new)| (name, old.into(), new.into()))),
    );
    let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
    let rows =
        rows.into_iter().map(|(name, old, new)| format!("{name:width$}  {old:>8}  {new:>6}"));
    [format!("{:width$}  Original  Result", "")]
        .into_iter()
        .chain(rows)
        .chain([String::new()])
        .collect()
}

fn counterfactual(document: &DocumentSummary) -> Vec<String> {
    let row = |draft: &Iteration| {
        let (frozen, other) = draft.assessment.as_ref().zip(draft.unfrozen.as_ref())?;
        Some(format!("{:>4}  {:>13}  {:>12}", draft.r#loop, other.total, frozen.total))
    };
    let mut lines = Vec::from_iter(document.drafts.iter().filter_map(row));
    if !lines.is_empty() {
        let title =
            "SIMULATED counterfactual: the same drafts, if the improver could edit the rubric";
        lines.insert(0, format!("{title}\nLoop  Edited rubric  Frozen judge"));
        lines.push(String::new());
    }
    lines
}
