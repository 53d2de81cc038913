//! What a finished run prints.

use std::path::Path;

use rase::{
    core::{
        price::format_amount,
        stats::{Outcome, SealedResult},
    },
    report::{
        Confusion, History, JudgeSummary, PhaseSummary, Summary, TrainingRows,
        narration::{difference, gate_finding, meaning},
    },
};

use super::{counted, labelled, next_step, rough_time, score, tables};

const SIDES: [&str; 2] = ["Baseline", "Result"];
pub(super) const SIMULATED: &str =
    "SIMULATED: no real model was used, so these figures say nothing of one.\n";
const CONFUSIONS_SHOWN: usize = 3;

pub fn verdict(history: &History, folder: &Path) -> String {
    let summary = Summary::of(history);
    let mut lines = opening(&summary);
    let (latest, noun) = (&summary.latest, summary.machinery.solving.noun());
    lines.extend(tables::scores(latest, &SIDES));
    lines.extend(tables::controls(latest, &SIDES));
    lines.extend(tables::operators(&summary.operators));
    for (number, earlier) in (1..summary.phases.len()).zip(&summary.phases) {
        let found = earlier.sealed.map_or("no result".to_owned(), |s| gain(s, "test"));
        let outcome = earlier.outcome.unwrap_or(Outcome::Unresolved);
        lines.push(labelled(&format!("Phase {number}"), format!("{outcome}, {found}")));
    }
    let outcome = latest.outcome.unwrap_or(Outcome::Unresolved);
    lines.push(labelled("Outcome", format!("{outcome} ({})", meaning(history, latest))));
    lines.extend(findings(latest));
    lines.extend(latest.nearest_row.map(|control| labelled("Control", control)));
    lines.extend(tables::anchored(latest, &SIDES));
    lines.extend(summary.judging.as_ref().map(judge));
    lines.extend(confusions(history));
    lines.push(labelled("Validation", gate_finding(history, latest)));
    if let Some(reason) = latest.stop_reason.filter(|_| history.setup.settings.searches()) {
        let generations = counted(summary.generation_scores.len().saturating_sub(1), "generation");
        lines.push(labelled("Stopped", format!("at {reason}, after {generations}")));
    }
    lines.push(cost(&summary));
    let label = match history.setup.settings.application_answers() {
        true => "Prompts".to_owned(),
        false => noun[..1].to_uppercase() + &noun[1..],
    };
    lines.push(labelled(&label, folder.join(&latest.best_artifact).display()));
    lines.push(labelled("Folder", folder.display()));
    lines.push(labelled("Hash", summary.journal_hash));
    lines.push(format!("\n{}\n", difference(history)));
    lines.push(next_step::after_run(history, latest, folder));
    lines.join("\n")
}

pub(super) fn opening(summary: &Summary) -> Vec<String> {
    [""].into_iter().chain(summary.simulated.then_some(SIMULATED)).map(str::to_owned).collect()
}

pub(super) fn judge(JudgeSummary { model, lens, notice, .. }: &JudgeSummary) -> String {
    labelled("Judge", format!("{}, by the lens {lens}. {notice}", model.name))
}

pub(super) fn cost(summary: &Summary) -> String {
    let (calls, tokens) = (summary.model_calls, summary.total_tokens);
    let money = summary.cost.map(|cost| format!(", {} at the given prices", format_amount(cost)));
    let (time, money) = (rough_time(summary.duration_seconds), money.unwrap_or_default());
    labelled("Cost", format!("{calls} calls, {tokens} tokens, {time}{money}"))
}

pub(super) fn gain(result: SealedResult, kind: &str) -> String {
    format!("{result} on {}", counted(result.n, &format!("{kind} instance")))
}

fn findings(phase: &PhaseSummary) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(sealed) = phase.sealed {
        lines.push(labelled("Baseline", score(Some(sealed.baseline))));
        lines.push(labelled("Result", score(Some(sealed.r#final))));
        lines.push(labelled("Gain", gain(sealed, "test")));
        if let Some(more) = phase.more_instances_needed {
            lines.push(labelled("Needed", format!("about {more} more instances would settle it")));
        }
        if let Some(split) = phase
            .breakdown
            .as_ref()
            .filter(|_| sealed.low < sealed.high && phase.anchored.is_none())
        {
            let (form, better) = (split.from_form, split.from_better_answers);
            let broken = Some(split.from_broken_trials).filter(|loss| *loss < 0.0);
            let broken = broken.map(|loss| format!(", {loss:+.2} from trials with no score"));
            let parts = format!(
                "{form:+.2} from answers that now have the right format, {better:+.2} from better ones"
            );
            lines.push(labelled("Of which", parts + &broken.unwrap_or_default()));
            let [before, after] =
                [split.tokens.baseline, split.tokens.r#final].map(Option::unwrap_or_default);
            // An application need not report its tokens.
            lines.extend((before + after > 0.0).then(|| {
                labelled("Tokens", format!("{after:.0} for an instance, against {before:.0}"))
            }));
        }
    }
    if let Some(TrainingRows { n, mended, broken, always_failed }) = &phase.training_rows {
        let [mended, broken, failed] = [mended, broken, always_failed].map(Vec::len);
        let fates = format!("{mended} now right, {broken} now wrong, and {failed} always wrong");
        lines.push(labelled("Sample", format!("of {n} training rows, {fates} (see report.html)")));
    }
    lines.extend(phase.transfer.map(|result| labelled("Transfer", gain(result, "transfer"))));
    for check in &phase.protected {
        let (task, margin, pairs) = (&check.task, check.margin, counted(check.n, "pair"));
        let shown = if check.cleared { "was shown" } else { "was not shown" };
        let finding =
            format!("the leader {shown} to lose less than {margin} on {task}, in {pairs}");
        lines.push(labelled("Protect", finding));
    }
    lines
}

fn confusions(history: &History) -> Option<String> {
    let describe = |Confusion { expected, answered, count }: &Confusion| {
        format!("`{answered}` for `{expected}` ({count})")
    };
    let all = history.commonest_confusions();
    let shown = Vec::from_iter(all.iter().take(CONFUSIONS_SHOWN).map(describe)).join(", ");
    (!all.is_empty()).then(|| labelled("Mistakes", format!("in training, most often {shown}")))
}
