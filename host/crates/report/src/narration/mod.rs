//! Describes a run in words, for both the terminal and the HTML report.

mod difference;
mod drafts;
mod findings;
mod programs;
mod steps;

use rase_core::{
    Finish, Judgement, Trial,
    stats::{Estimate, Standing},
    text::{clip, counted, labelled, one_line, rough_time, score},
};
use rase_record::{Event, GateTest, MetaTrial, Proposal, Remark, RemarkKind, Stage};
use serde_json::json;

pub use self::{
    difference::difference,
    findings::{gate_finding, meaning},
    steps::describe_event,
};
use crate::{Branch, Fate, Generation, History};

/// The progress message for an event, or `None` if the event is not worth showing.
pub fn narrate(event: &Event, history: &History) -> Option<String> {
    if let Some(message) =
        drafts::narrate(event, history).or_else(|| programs::narrate(event, history))
    {
        return message;
    }
    let is_evaluation = history.setup.settings.is_evaluation();
    Some(match event {
        Event::Forecast { seconds } => {
            let time = labelled("Time", format!("roughly {}", rough_time(*seconds)));
            format!("{time}\n\nGeneration 0: the baseline")
        }
        Event::LevelChosen { level } => {
            labelled("Level", format!("{level}, by a trial of the baseline"))
        }
        Event::LoopChanged { change, .. } => format!(
            "The run goes on under loop version {} and this host's prompts, from its last leader",
            change.loop_version
        ),
        Event::PhaseBegan { number } => format!("Phase {number}, with tests of its own"),
        Event::GenerationBegan { number: number @ 1.. } => format!("Generation {number}"),
        // Only a plain skill's run has a forecast.
        Event::GenerationBegan { .. }
            if !history.setup.settings.machinery.solving.is_single_call() =>
        {
            "\nGeneration 0: the baseline".to_owned()
        }
        Event::Remarked { remark } => describe_remark(remark)?,
        Event::Analysed { failure_modes, .. } => {
            let worst = failure_modes.first()?;
            let (kind, count, trials) =
                (&worst.kind, worst.count, counted(worst.attempts, "trial"));
            let task = (history.setup.tasks.len() > 1).then(|| format!(" of `{}`", worst.task));
            format!(
                "  commonest failure: {kind}, in {count} of {trials}{}",
                task.unwrap_or_default()
            )
        }
        Event::Debated { transcript } => format!("  debate: {}", counted(transcript.len(), "turn")),
        Event::MetaTried { trial } => format!("  meta-evolution: {}", meta(trial)),
        Event::Proposed { proposal } if proposal.stage == Stage::Race => {
            describe_proposal(proposal)
        }
        Event::GateTested { test } => gate(test),
        Event::GenerationEnded { .. } => {
            describe_generation_end(history.generations.last()?, history)
        }
        Event::Noted { note } => labelled("Note", note),
        Event::SearchEnded { .. } | Event::SealOpened { .. } if is_evaluation => return None,
        Event::SearchEnded { .. } if !history.setup.settings.searches() => return None,
        Event::SearchEnded { reason } => {
            format!("The search stopped at {}.", history.describe(*reason))
        }
        Event::SealOpened { pairs, .. } => {
            format!("Final test: {} that the search never saw", counted(pairs, "instance"))
        }
        _ => return None,
    })
}

fn describe_remark(Remark { kind, text }: &Remark) -> Option<String> {
    let is_shown = !matches!(kind, RemarkKind::Critique | RemarkKind::State | RemarkKind::Parent);
    let kind = json!(kind).as_str()?.replace('-', " ");
    is_shown.then(|| format!("  {kind}: {}", clip(&one_line(text), 240)))
}

pub(crate) fn meta(trial: &MetaTrial) -> String {
    let Some(scores) = trial.scores else {
        let rejection = trial.rejection.map(|rejection| rejection.to_string()).unwrap_or_default();
        return format!("the new improver was dropped as {rejection}");
    };
    let (new, old) = (score(scores.challenger), score(scores.incumbent));
    let verdict = if trial.adopted { "is adopted" } else { "is not adopted" };
    format!("the new improver {verdict}, at {new} against {old}")
}

fn describe_proposal(proposal: &Proposal) -> String {
    let remark = match (proposal.rejection, proposal.copied_answers.len()) {
        (Some(rejection), _) => format!(", dropped as {rejection}"),
        (None, 0) => String::new(),
        (None, copied) => format!(", which copies {}", counted(copied, "training answer")),
    };
    format!("  proposal: {}{remark}", proposal.method)
}

pub(crate) fn gate(test: &GateTest) -> String {
    let finding = match test.standing {
        _ if test.protects.is_some() => &format!(
            "{} that the leader spares {},",
            if test.standing == Standing::Accepted { "showed" } else { "could not show" },
            test.protects.as_deref().unwrap_or_default()
        ),
        Standing::Accepted => "accepted the leader",
        Standing::GaveUp => "rejected the leader",
        Standing::Undecided => "could not confirm the leader",
    };
    let name = if test.is_final { "Validation" } else { "  validation" };
    format!("{name} {finding} after {}.", counted(test.pairs.len(), "instance"))
}

/// A candidate's estimate and fate, if the search made estimates.
fn describe_candidate(branch: &Branch, generation: &Generation) -> Option<String> {
    let Estimate { mean, low, high, n } = generation.placing(branch)?.estimate?;
    let fate = match generation.fate(branch) {
        Fate::Leader => "leads",
        Fate::Kept => "kept",
        Fate::Broken => "set aside, as some trials have no score",
        _ => "set aside",
    };
    let (id, method, trials) = (branch.id?.short(), branch.proposal.method, counted(n, "trial"));
    Some(format!("  {id}, {method}: {mean:.2} ({low:.2} to {high:.2}) after {trials}, {fate}"))
}

fn describe_generation_end(generation: &Generation, history: &History) -> String {
    let training = generation.score();
    let leader = generation.leader.and_then(|id| history.artifacts.get(&id));
    let new = leader.filter(|_| generation.leader != generation.incumbent);
    let who = match new.map(|lineage| lineage.made_by) {
        Some(None) => "the baseline scores".to_owned(),
        Some(Some(method)) => format!("a new leader, by {method}, scores"),
        None => "the leader stays, and scores".to_owned(),
    };
    let transfer = generation.transfer_score().map(|value| format!(", {value:.2} in transfer"));
    let candidates = generation.branches.iter();
    let mut lines =
        Vec::from_iter(candidates.filter_map(|one| describe_candidate(one, generation)));
    lines.push(format!("  {who} {} in training{}", score(training), transfer.unwrap_or_default()));
    let trials: Vec<&Trial> = generation.trials.iter().map(|(_, trial)| trial).collect();
    let finishes = Vec::from_iter(trials.iter().map(|trial| trial.finish));
    lines.extend(
        Finish::describe_unfinished(&finishes).iter().map(|(.., text)| format!("  {text}")),
    );
    let broken: Vec<&&Trial> = trials
        .iter()
        .filter(|trial| trial.verdict().is_none() && trial.finish != Finish::Refused)
        .collect();
    if let Some(Trial { task, judgement: Judgement::Broken(cause), .. }) = broken.first() {
        let (count, all) = (broken.len(), trials.len());
        lines.push(format!(
            "  the scorer failed on {count} of {all} trials; first in `{task}`, where {cause}"
        ));
    }
    lines.join("\n")
}
