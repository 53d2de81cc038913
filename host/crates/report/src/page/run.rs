//! Builds the values for a run's HTML report, and renders it.

use minijinja::{Value, context};
use rase_core::{Trial, episode, text::clip};
use rase_record::ImproverVersion;

use super::{Timeline, diff, lineage, measures, render_template};
use crate::{
    Branch, Generation, History, Summary,
    analysis::{Analysis, Candidate},
    narration::{self, gate_finding, meaning},
};

/// The maximum number of generations, and of improver versions, on the page. It shows the latest
/// ones, and earlier generations are in their own files.
const GENERATIONS_SHOWN: usize = 100;
const MAX_REPLY_LEN: usize = 8_000;

pub(crate) fn render(history: &History, summary: &Summary, timeline: &Timeline) -> String {
    let (setup, analysis) = (&history.setup, Analysis::of(history));
    let settings = &setup.settings;
    let earlier = history.generations.len().saturating_sub(GENERATIONS_SHOWN);
    let shown = &history.generations[earlier..];
    let has_ended = history.phase.outcome.is_some();
    let has_gate = has_ended && !settings.is_evaluation() && !settings.has_one_instance();
    let subject = match (&settings.document, &setup.data) {
        (Some(document), _) => document.file_name.clone(),
        _ if let Some(problem) = &settings.problem => problem.program.clone(),
        (_, Some(data)) => data.file_name.clone(),
        _ => Vec::from_iter(setup.tasks.iter().map(|task| task.id.as_str())).join(", "),
    };
    let last_scores = history.finished_generations().next_back().map(|last| &last.tasks);
    let [old, new] = [&setup.baseline, history.best()].map(ToString::to_string);
    let change = diff::between(&old, &new, is_code(history));
    let values = context! {
        summary,
        subject,
        plots => measures::of_problem(history).unwrap_or_else(|| measures::plots(&analysis)),
        analysis,
        noun => settings.machinery.solving.noun(),
        strategy => settings.searches().then(|| settings.machinery.proposing.to_string()),
        is_lone => settings.scores_one(),
        is_redacted => setup.redacted_from.is_some(),
        meaning => has_ended.then(|| meaning(history, &summary.latest)),
        gate => has_gate.then(|| gate_finding(history, &summary.latest)),
        stop_reason => history.phase.stop_reason.filter(|_| settings.searches()).map(|reason| history.describe(reason)),
        is_changed => *history.best() != setup.baseline,
        brief_change => diff::abridged(&change),
        change,
        is_running => !has_ended && history.aborted.is_none(),
        notes => notes(history, has_gate),
        confusions => history.commonest_confusions(),
        nearest_row => summary.latest.nearest_row.map(|control| control.to_string()),
        operator_names => Vec::from_iter(summary.operators.iter().map(|account| account.operator.to_string())),
        rows => history.reviewed_rows(&history.phase),
        episodes => Vec::from_iter(history.sample_episodes().map(episode)),
        first_scores => history.finished_generations().next().map(|first| &first.tasks),
        last_scores,
        earlier,
        lineage => lineage::draw(history, shown),
        generations => Vec::from_iter(shown.iter().map(|item| generation(item, history))),
        improvers => improvers(history),
        steps => timeline.json(),
        steps_left_out => timeline.left_out(),
    };
    render_template("run.html", values)
}

/// The notes, without the one that the line on validation repeats.
fn notes(history: &History, has_gate: bool) -> Vec<&String> {
    let is_repeated = |note: &&String| has_gate && note.ends_with("test decides alone.");
    history.notes.iter().filter(|note| !is_repeated(note)).collect()
}

fn episode(trial: &Trial) -> Value {
    let Trial { task, prompt, answer, .. } = trial;
    context! { task, prompt, turns => episode::read(answer), verdict => trial.verdict() }
}

fn is_code(history: &History) -> bool {
    let settings = &history.setup.settings;
    settings.machinery.solving.is_code()
        || settings.document.as_ref().is_some_and(|document| document.is_code)
}

fn generation(generation: &Generation, history: &History) -> Value {
    let text = |id| {
        history.artifacts.get(&id).map(|lineage| clip(&lineage.artifact.to_string(), MAX_REPLY_LEN))
    };
    let proposal = |(index, branch): (usize, &Branch)| {
        let proposal = &branch.proposal;
        let texts = text(proposal.parent).zip(branch.id.and_then(text));
        context! {
            anchor => lineage::anchor(generation.number, index),
            id => branch.id.map(|id| id.short()),
            parent => proposal.parent.short(),
            method => proposal.method.to_string(),
            improver => proposal.improver,
            fate => lineage::fate_label(generation.fate(branch)),
            rejection => proposal.rejection.map(|rejection| rejection.to_string()),
            gain => branch.against_parent,
            change => texts.map(|(old, new)| diff::between(&old, &new, is_code(history))),
            reply => proposal.reply.as_deref().map(|reply| clip(reply, MAX_REPLY_LEN)),
        }
    };
    context! {
        number => generation.number,
        failure_modes => generation.failure_modes,
        debate => generation.debate,
        remarks => generation.remarks,
        meta => generation.meta.as_ref().map(narration::meta),
        gate_tests => Vec::from_iter(generation.gate_tests.iter().map(narration::gate)),
        proposals => Vec::from_iter(generation.branches.iter().enumerate().map(proposal)),
    }
}

/// Every version of the improver that was adopted or tried, with counts of its proposals.
fn improvers(history: &History) -> Vec<Value> {
    let trials = || history.generations.iter().filter_map(|generation| generation.meta.as_ref());
    let mut versions = Vec::from_iter(
        history.improvers.iter().chain(trials().flat_map(|trial| &trial.challenger)),
    );
    versions.retain(|improver| !improver.prompt.is_empty());
    versions.sort_by_key(|improver| improver.version);
    versions.dedup_by_key(|improver| improver.version);
    let candidates = Candidate::all_of(history);
    let shown = |improver: &&ImproverVersion| {
        let proposals = || {
            candidates.iter().filter(|candidate| {
                candidate.improver == improver.version && candidate.method.is_written()
            })
        };
        let trial = trials().find(|trial| trial.challenger.as_ref() == Some(improver));
        context! {
            version => improver.version,
            prompt => improver.prompt,
            is_adopted => history.improvers.contains(improver),
            trial => trial.map(narration::meta),
            proposed => proposals().count(),
            usable => proposals().filter(|c| c.id.is_some()).count(),
            beat_parent => proposals().filter(|c| c.beat_parent() == Some(true)).count(),
            best_gain => proposals().filter_map(|c| c.gain_over_parent).reduce(f64::max),
        }
    };
    versions.iter().rev().take(GENERATIONS_SHOWN).rev().map(shown).collect()
}
