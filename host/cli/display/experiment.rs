//! An experiment's plan, its progress and its findings.

use std::path::Path;

use rase::{
    Error,
    core::price::format_amount,
    core::text::{clip, one_line},
    experiment::{ASSUMED_SPREAD, Experiment},
    report::{
        experiment::{Answers, ArmFindings, CellRecord, Ending, Findings, limits},
        narration::difference,
    },
};

use super::{
    counted,
    grid::{NONE, grid, or_none, plain},
    labelled, next_step, rough_time, status,
    verdict::SIMULATED,
};

pub fn experiment_plan(experiment: &Experiment, waiting: usize) -> String {
    let (design, forecast, folder) =
        (experiment.design(), experiment.forecast(), experiment.folder());
    let (terms, all) = (&design.terms, design.cells().count());
    let label = super::simulated_label(design.simulated);
    let mut lines = vec![labelled("Tasks", &terms.tasks)];
    lines.extend(
        (!terms.transfer_tasks.is_empty())
            .then(|| labelled("Transfer", terms.transfer_tasks.join(", "))),
    );
    lines.push(labelled("Models", design.models.join(", ") + label));
    lines.extend(
        design.arms.iter().map(|arm| labelled("Arm", format!("{}: {}", arm.name, arm.about))),
    );
    let sizes =
        [(design.arms.len(), "arm"), (design.models.len(), "model"), (design.seeds.len(), "seed")];
    let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(" × ");
    let finished = (waiting < all).then(|| format!("; {} finished already", all - waiting));
    lines.push(labelled("Cells", format!("{all}: {sizes}{}", finished.unwrap_or_default())));
    let (limits, sealed) = (limits(terms.budget), terms.sealed_pairs);
    lines.push(labelled(
        "Budget",
        format!("for each run, at most {limits}, with {sealed} test instances"),
    ));
    let recursion = Some(forecast.recursion_calls).filter(|calls| *calls > 0);
    let recursion =
        recursion.map(|calls| format!(", and up to {calls} to test recursion")).unwrap_or_default();
    let (calls, millions) = (forecast.calls, (forecast.tokens as f64 / 1e6).max(0.1));
    let money = forecast
        .cost
        .map(|cost| format!(", for about {}", format_amount(cost)))
        .unwrap_or_default();
    lines.push(labelled(
        "Cost",
        format!("about {calls} calls{recursion}; roughly {millions:.1} million tokens{money}"),
    ));
    let difference = forecast
        .smallest_difference
        .map(|least| format!(", or a difference of {least:.2} between arms"));
    lines.push(labelled(
        "Power",
        match forecast.smallest_gain {
            Some(least) => format!(
                "it can show a gain of {least:.2}{}, four times in five, if runs vary by {ASSUMED_SPREAD}",
                difference.unwrap_or_default()
            ),
            None => format!("it can show no gain, with {}", counted(design.seeds.len(), "seed")),
        },
    ));
    lines.extend(forecast.notes.iter().map(|note| labelled("Note", note)));
    lines.push(labelled("Folder", folder.display()));
    lines.join("\n")
}

/// Takes the name of each cell, and whether it has finished.
pub fn cells(cells: impl Iterator<Item = (String, bool)>) -> String {
    let rows = cells.enumerate().map(|(number, (name, is_finished))| {
        vec![number.to_string(), name, if is_finished { "finished" } else { NONE }.to_owned()]
    });
    grid("Cell|Run|State", 3, rows)
}

pub fn cell_ended((done, all): (usize, usize), record: &CellRecord, failure: Option<&Error>) {
    let run = &record.run;
    let cause = || clip(&one_line(run.cause.as_deref().unwrap_or_default()), 200);
    let found = match (failure, run.ending, run.outcome.zip(run.sealed)) {
        (Some(error), ..) => format!("failed: {error}"),
        (None, Ending::Finished, Some((outcome, sealed))) => {
            format!("{outcome}, {:+.2}", sealed.gain)
        }
        _ => format!("failed, and counts with its last champion: {}", cause()),
    };
    let time = rough_time(record.runs().map(|run| run.seconds).sum());
    status(format!("[{done}/{all}] {}: {found} ({time})", run.name));
}

pub fn findings(findings: &Findings, folder: &Path) -> String {
    let mut parts = Vec::from_iter(findings.simulated.then(|| SIMULATED.trim_end().to_owned()));
    let contrasts = findings
        .contrasts
        .iter()
        .map(|own| vec![own.label(), own.finding.outcome.to_string(), own.finding.to_string()]);
    parts.push(arms(&findings.arms));
    parts.push(grid("Paired by seed|Outcome|Difference (95%)", 2, contrasts));
    parts.extend(findings.answers.iter().map(|own| answers(own, findings.seeds.len())));
    let (calls, tokens, time) =
        (findings.model_calls, findings.total_tokens, rough_time(findings.duration_seconds));
    let mut last =
        Vec::from_iter(findings.warnings.iter().map(|warning| labelled("Warning", warning)));
    last.push(labelled(
        "Cost",
        format!(
            "{calls} calls, {tokens} tokens, {time} over {}",
            counted(findings.runs.iter().filter(|run| run.has_folder).count(), "run")
        ),
    ));
    last.push(labelled(
        "Report",
        format!("{}, with a methods paragraph", folder.join("report.html").display()),
    ));
    parts.push(last.join("\n"));
    parts.extend(best_change(findings, folder));
    parts.retain(|part| !part.is_empty());
    format!("\n{}", parts.join("\n\n"))
}

/// What the arm with the highest mean gain changed, and what to do next. The run that is shown is
/// that of the first seed, since the best of several would flatter the arm.
fn best_change(findings: &Findings, folder: &Path) -> Option<String> {
    let gain = |arm: &ArmFindings| arm.performance.mean.unwrap_or(f64::MIN);
    let best = findings.arms.iter().rev().max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
    let name = format!("{}.seed-{}", best.name, findings.seeds.first()?);
    let run = rase::experiment::run_folder(folder, &name);
    let change = rase::read_history(&run).ok().map(|history| {
        format!("The arm with the highest gain, in its run {name}:\n{}\n\n", difference(&history))
    });
    Some(change.unwrap_or_default() + &next_step::after_experiment(findings, best, &run))
}

pub(super) fn arms(arms: &[ArmFindings]) -> String {
    let headings =
        "Arm|Outcome|Baseline|Result|Gain (95%)|Transfer (95%)|Tokens a run|Failed|Missing";
    grid(headings, 2, arms.iter().map(arm))
}

fn arm(own: &ArmFindings) -> Vec<String> {
    vec![
        own.name.clone(),
        own.performance.outcome.to_string(),
        plain(own.baseline),
        plain(own.result),
        own.performance.to_string(),
        own.transfer.to_string(),
        format!("{:.0}", own.tokens),
        own.failed.to_string(),
        or_none((own.lost > 0).then_some(own.lost)),
    ]
}

fn answers(own: &Answers, seeds: usize) -> String {
    let mut lines =
        vec![format!("The arm {} on {}, over {}:", own.arm, own.model, counted(seeds, "seed"))];
    for (question, answer) in own.each() {
        let finding = &answer.finding;
        let figure = finding.mean.map(|_| format!(", {finding}")).unwrap_or_default();
        let cost = (finding.tokens > 0).then(|| format!(" ({} tokens)", finding.tokens));
        lines.push(format!(
            "  {:13}{}{figure}: {}{}",
            format!("{question}:"),
            finding.outcome,
            answer.reason,
            cost.unwrap_or_default()
        ));
    }
    lines.push(format!("  {:13}the gain per token is {}", "Trend:", own.returns.finding));
    lines.join("\n")
}
