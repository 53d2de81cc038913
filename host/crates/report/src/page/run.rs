//! What a run's page is filled with.

use minijinja::{Value, context};
use rase_core::text::clip;
use rase_record::ImproverVersion;

use super::{Timeline, diff, fill, lineage, measures};
use crate::{
    Branch, Generation, History, Summary,
    analysis::{Analysis, Candidate},
    narration::{self, gate_finding, meaning},
};

/// The latest. Earlier ones are in their own files.
const GENERATIONS_SHOWN: usize = 100;
const LONGEST_REPLY: usize = 8_000;

pub(crate) fn render(history: &History, summary: &Summary, timeline: &Timeline) -> String {
    let (setup, analysis) = (&history.setup, Analysis::of(history));
    let settings = &setup.settings;
    let earlier = history.generations.len().saturating_sub(GENERATIONS_SHOWN);
    let shown = &history.generations[earlier..];
    let has_ended = history.phase.outcome.is_some();
    let has_gate = has_ended && settings.evaluation.is_none() && settings.document.is_none();
    let subject = match (&settings.document, &setup.data) {
        (Some(document), _) => document.file_name.clone(),
        (_, Some(data)) => data.file_name.clone(),
        _ => Vec::from_iter(setup.tasks.iter().map(|task| task.id.as_str())).join(", "),
    };
    let last_scores = history.finished_generations().next_back().map(|last| &last.tasks);
    let values = context! {
        summary,
        subject,
        plots => measures::plots(&analysis),
        analysis,
        noun => settings.machinery.solving.noun(),
        strategy => settings.searches().then(|| settings.machinery.proposing.to_string()),
        is_lone => settings.scores_one(),
        is_redacted => setup.redacted_from.is_some(),
        meaning => has_ended.then(|| meaning(history, &summary.latest)),
        gate => has_gate.then(|| gate_finding(history, &summary.latest)),
        stop_reason => history.phase.stop_reason.filter(|_| settings.searches()).map(|reason| history.describe(reason)),
        is_changed => *history.best() != setup.baseline,
        change => diff::between(&setup.baseline.to_string(), &history.best().to_string(), is_code(history)),
        rows => history.reviewed_rows(&history.phase),
        first_scores => history.finished_generations().next().map(|first| &first.tasks),
        last_scores,
        earlier,
        lineage => lineage::draw(history, shown),
        generations => Vec::from_iter(shown.iter().map(|own| generation(own, history))),
        improvers => improvers(history),
        steps => timeline.json(),
        steps_left_out => timeline.left_out(),
    };
    fill("run.html", values)
}

fn is_code(history: &History) -> bool {
    let settings = &history.setup.settings;
    settings.machinery.solving.is_code()
        || settings.document.as_ref().is_some_and(|own| own.is_code)
}

fn generation(generation: &Generation, history: &History) -> Value {
    let text =
        |id| history.artifacts.get(&id).map(|own| clip(&own.artifact.to_string(), LONGEST_REPLY));
    let proposal = |(place, branch): (usize, &Branch)| {
        let proposal = &branch.proposal;
        let texts = text(proposal.parent).zip(branch.id.and_then(text));
        context! {
            anchor => lineage::anchor(generation.number, place),
            id => branch.id.map(|id| id.short()),
            parent => proposal.parent.short(),
            method => proposal.method.to_string(),
            improver => proposal.improver,
            fate => lineage::word(generation.fate(branch)),
            rejection => proposal.rejection.map(|rejection| rejection.to_string()),
            gain => branch.against_parent,
            change => texts.map(|(old, new)| diff::between(&old, &new, is_code(history))),
            reply => proposal.reply.as_deref().map(|reply| clip(reply, LONGEST_REPLY)),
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

/// Every version that was adopted or tried, with what it made.
fn improvers(history: &History) -> Vec<Value> {
    let trials = || history.generations.iter().filter_map(|generation| generation.meta.as_ref());
    let mut versions =
        Vec::from_iter(history.improvers.iter().chain(trials().flat_map(|own| &own.challenger)));
    versions.retain(|own| !own.prompt.is_empty());
    versions.sort_by_key(|own| own.version);
    versions.dedup_by_key(|own| own.version);
    let candidates = Candidate::all_of(history);
    let shown = |own: &&ImproverVersion| {
        let made = || {
            candidates.iter().filter(|one| {
                one.improver == own.version && one.method != rase_record::Method::Examples
            })
        };
        let trial = trials().find(|trial| trial.challenger.as_ref() == Some(own));
        context! {
            version => own.version,
            prompt => own.prompt,
            is_adopted => history.improvers.contains(own),
            trial => trial.map(narration::meta),
            proposed => made().count(),
            usable => made().filter(|one| one.id.is_some()).count(),
            beat_parent => made().filter(|one| one.beat_parent() == Some(true)).count(),
            best_gain => made().filter_map(|one| one.gain_over_parent).reduce(f64::max),
        }
    };
    versions.iter().rev().take(GENERATIONS_SHOWN).rev().map(shown).collect()
}
