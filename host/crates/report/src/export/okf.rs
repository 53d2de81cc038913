//! The result as an Open Knowledge Format document.

use rase_core::{judging::Assessment, text::one_line};
use rase_record::Executor;

use super::{
    Claim, Layout,
    documents::{description, producer, skill_name, subject, text, yaml},
};
use crate::{DocumentSummary, History, Summary};

/// Writes version 0.2 of the format, plus the `timestamp` key that readers of version 0.1 expect.
/// `now` is an ISO 8601 time.
pub fn okf(history: &History, now: &str) -> String {
    let (summary, claim) = (Summary::of(history), Claim::of(history, Layout::Flat));
    let (executor, skill, now) =
        (&history.setup.settings.machinery.solving, text(history), yaml(now));
    let [title, description, producer] =
        [skill_name(history), description(history), producer(history)].map(|text| yaml(&text));
    let tag = if claim.confirmed { "confirmed" } else { "unconfirmed" };
    let simulated = if summary.simulated { ", simulated" } else { "" };
    // The fence is longer than any run of backticks in the skill, so the skill cannot close it and
    // forge a section.
    let fence = "`".repeat(skill.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let (kind, language) = match executor {
        Executor::Program => ("Program", "python"),
        Executor::Harness { .. } => ("Harness", "python"),
        Executor::Document => ("Document", history.extension()),
        Executor::Application => ("Prompts", "text"),
        Executor::Model | Executor::Module { .. } | Executor::Agent { .. } => ("Skill", "text"),
    };
    let (noun, facts) = (executor.noun(), provenance(history, &summary, &claim));
    let (keys, scores) = scores(&summary).unwrap_or_default();
    format!(
        "---\ntype: {kind}\ntitle: {title}\ndescription: {description}\n\
         tags: [{noun}, {tag}{simulated}]\n{keys}generated:\n  by: {producer}\n  at: {now}\n\
         timestamp: {now}\n---\n\n# {kind}\n\n{fence}{language}\n{skill}{fence}\n\n{scores}\
         # Provenance\n\n{facts}"
    )
}

fn provenance(history: &History, summary: &Summary, claim: &Claim) -> String {
    let settings = &history.setup.settings;
    let mut facts = vec![("Standing", claim.notice()), ("Model", summary.model.to_string())];
    facts.extend((!settings.is_document()).then(|| ("Trained on", subject(history))));
    facts.push(("Strategy", settings.machinery.proposing.to_string()));
    if let Some(judge) = &summary.judging {
        facts.extend([
            ("Lens", judge.lens.clone()),
            ("Judge", format!("{}, frozen as {}", judge.model, judge.hash.short())),
        ]);
    }
    match &summary.document {
        Some(document) => facts.extend(
            document.comparison.iter().map(|both| ("Blind comparison", both.finding.to_owned())),
        ),
        None => facts.extend([
            ("Outcome", summary.latest.outcome.map_or("none yet".to_owned(), |o| o.to_string())),
            (
                "Passed the gate",
                if summary.latest.gate_confirmed { "yes" } else { "no" }.to_owned(),
            ),
        ]),
    }
    facts.extend([
        ("Seed", settings.seed.to_string()),
        ("Cost", format!("{} calls, {} tokens", summary.model_calls, summary.total_tokens)),
        ("Judge hash", summary.judge.to_string()),
        ("Journal hash", summary.journal_hash.to_string()),
    ]);
    facts.into_iter().map(|(name, fact)| format!("- {name}: {}\n", markdown(&fact))).collect()
}

/// The extra front matter keys and the scores section, for a run that improves a document.
fn scores(summary: &Summary) -> Option<(String, String)> {
    let DocumentSummary { original, result, .. } = summary.document.as_ref()?;
    let (original, result) = original.as_ref().zip(result.as_ref())?;
    let (lens, strategy) =
        (&summary.judging.as_ref()?.lens, summary.machinery.proposing.to_string());
    let keys = format!(
        "lens: {}\nstrategy: {}\nscores:\n  original: {}\n  result: {}\n",
        yaml(lens),
        yaml(&strategy),
        original.total,
        result.total
    );
    let column = |assessment: &Assessment| {
        let marks = assessment
            .marks
            .iter()
            .map(|mark| (markdown(&mark.name).replace('|', r"\|"), mark.score));
        let sums = [
            ("length penalty", assessment.length),
            ("gaming penalty", assessment.gaming),
            ("total", assessment.total),
        ];
        Vec::from_iter(marks.chain(sums.map(|(name, value)| (name.to_owned(), value.into()))))
    };
    let rows = column(original).into_iter().zip(column(result));
    let rows: String =
        rows.map(|((name, old), (_, new))| format!("| {name} | {old} | {new} |\n")).collect();
    Some((keys, format!("# Scores\n\n| | Original | Result |\n| --- | --- | --- |\n{rows}\n")))
}

fn markdown(text: &str) -> String {
    one_line(text).replace('\\', r"\\").replace('<', r"\<").replace('[', r"\[")
}
