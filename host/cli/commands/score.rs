//! `score`.

use rase::{
    Error, Host, Result, ScoredRow, Scores,
    core::{
        Judgement,
        text::{clip, one_line},
    },
};
use serde_json::{Value, json};

use crate::{args::ScoreArgs, display};

pub async fn score(host: &Host, args: &ScoreArgs) -> Result<()> {
    let scores = host.score(&args.responses, &args.settings.spec).await?;
    let faults = Vec::from_iter(scores.rows.iter().filter_map(|row| match &row.judgement {
        Judgement::Broken(fault) if row.missing_package().is_none() => Some(fault),
        _ => None,
    }));
    let broken = faults.len();
    if args.json {
        display::json(&to_json(&scores, broken))?;
    } else {
        display::lines(to_lines(&scores, broken))?;
    }
    faults.first().map_or(Ok(()), |fault| {
        let all = scores.rows.len();
        Err(Error::failed(format!("the scorer broke on {broken} of {all} rows: {fault}")))
    })
}

fn feedback(row: &ScoredRow) -> String {
    if let Some(package) = row.missing_package() {
        return format!(
            "unsupported: it needs {package}. Add `--runtime scientific`, which has it."
        );
    }
    match &row.judgement {
        Judgement::Verdict(verdict) => verdict.feedback.clone(),
        Judgement::Broken(fault) => format!("The scorer broke: {fault}."),
    }
}

fn unsupported(scores: &Scores) -> usize {
    scores.rows.iter().filter(|row| row.missing_package().is_some()).count()
}

fn to_json(scores: &Scores, broken: usize) -> Value {
    json!({
        "n": scores.rows.len(),
        "mean": scores.mean(),
        "scores": Vec::from_iter(scores.rows.iter().map(ScoredRow::score)),
        "broken": broken,
        "unsupported": unsupported(scores),
        "scorer": scores.scorer,
        "feedback": Vec::from_iter(scores.rows.iter().map(feedback)),
        "simulated": scores.is_simulated,
    })
}

fn to_lines(scores: &Scores, broken: usize) -> Vec<String> {
    let passes = |row: &ScoredRow| matches!(&row.judgement, Judgement::Verdict(v) if v.success);
    let describe =
        |row: &ScoredRow| format!("row {}: {}", row.number, clip(&one_line(&feedback(row)), 200));
    let mut lines = Vec::from_iter(scores.rows.iter().filter(|row| !passes(row)).map(describe));
    let (all, id) = (scores.rows.len(), &scores.scorer);
    let passed = all - lines.len();
    let mean = scores.mean().map_or("none".into(), |mean| format!("{mean:.4}"));
    let label = display::simulated_label(scores.is_simulated);
    let left_out =
        [(broken, "that broke"), (unsupported(scores), "that need `--runtime scientific`")];
    let left_out = left_out.iter().filter(|(count, _)| *count > 0);
    let without =
        String::from_iter(left_out.map(|(count, why)| format!(", without the {count} {why}")));
    lines.push(format!(
        "{passed} of {all} pass by `{id}`. The mean score is {mean}{label}{without}."
    ));
    lines
}
