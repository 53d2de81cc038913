//! Sorting an artifact's failures into modes. No model is asked.

use std::collections::{BTreeMap, BTreeSet};

use rase_core::{Finish, Trajectory, Trial, split::Training, text::clip};
use rase_record::FailureMode;

const MAX_RECURRING: usize = 4;

/// The kind of a trial's failure. It is `None` for a success, and for a trial whose evaluator
/// failed, which says nothing about the artifact.
pub(crate) fn kind(trial: &Trial) -> Option<String> {
    let verdict = trial.verdict().filter(|verdict| !verdict.success)?;
    let weakest = verdict.dimensions.iter().min_by(|a, b| a.score.total_cmp(&b.score));
    Some(match (trial.finish, weakest) {
        (Finish::Truncated, _) => "truncated".to_owned(),
        (Finish::Overflow, _) => "overflowed the context".to_owned(),
        (Finish::Failed, _) => "gave no answer".to_owned(),
        _ if let Some(assessment) = &trial.assessment => {
            format!(
                "weak on {}",
                assessment.marks.iter().min_by(|a, b| a.score.total_cmp(&b.score))?.name
            )
        }
        _ if trial.cost.calls == 0 && verdict.raw.is_some() => {
            "works, but could do better".to_owned()
        }
        _ if !verdict.well_formed => "not in the form asked for".to_owned(),
        (_, Some(weakest)) if verdict.dimensions.len() > 1 => format!("weak on {}", weakest.name),
        _ => "wrong answer".to_owned(),
    })
}

/// Groups failures by task and kind, the most common first.
pub(crate) fn analyse(trajectories: &[&Trajectory<Training>]) -> Vec<FailureMode> {
    let mut groups: BTreeMap<(&str, String), Vec<&Trial>> = BTreeMap::new();
    for &trial in trajectories {
        if let Some(kind) = kind(trial) {
            groups.entry((&trial.task, kind)).or_default().push(trial);
        }
    }
    let mode = |((task, kind), trials): ((&str, String), Vec<&Trial>)| FailureMode {
        task: task.to_owned(),
        kind,
        count: trials.len(),
        attempts: trajectories.iter().filter(|trial| trial.task == task).count(),
        recurring_feedback: recurring_feedback(&trials),
    };
    let mut modes: Vec<FailureMode> = groups.into_iter().map(mode).collect();
    modes.sort_by_key(|mode| std::cmp::Reverse(mode.count));
    modes
}

/// The feedback sentences that occur on several instances. One that occurs on a single instance
/// would only give away that instance's answer.
fn recurring_feedback(trials: &[&Trial]) -> Vec<String> {
    let mut prompts: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for trial in trials {
        let feedback = trial.verdict().map_or("", |verdict| &verdict.feedback);
        // Skip the first of several sentences, which judges this answer. The others explain.
        let skipped = usize::from(feedback.contains(". "));
        for sentence in feedback.split_inclusive(". ").skip(skipped) {
            prompts.entry(sentence.trim()).or_default().insert(&trial.prompt);
        }
    }
    let mut recurring: Vec<(&str, usize)> =
        prompts.iter().map(|(s, seen)| (*s, seen.len())).collect();
    recurring.retain(|&(_, count)| count > 1);
    recurring.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    recurring.into_iter().take(MAX_RECURRING).map(|(sentence, _)| clip(sentence, 160)).collect()
}
