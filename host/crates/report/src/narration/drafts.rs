//! Describes each loop of a document run: the draft's changes, its marks and the ruling on it.

use rase_core::{
    Digest,
    judging::Assessment,
    text::{clip, counted},
};
use rase_record::{Event, Ruling};
use similar::{ChangeTag, TextDiff};

use crate::{Comparison, History, Iteration};

const CHANGED_LINES_SHOWN: usize = 12;
const MAX_LINE_LEN: usize = 200;

/// Returns `None` to leave the event to the default narration, and `Some(None)` to print nothing.
pub(super) fn narrate(event: &Event, history: &History) -> Option<Option<String>> {
    let (drafts, original) = (history.drafts.as_ref()?, history.setup.baseline.id());
    let number = history.phase.last_generation;
    Some(match event {
        Event::GenerationBegan { number: 0 } => Some("\nThe original".to_owned()),
        Event::GenerationBegan { .. } => Some(format!("Loop {number}")),
        Event::GenerationEnded { .. } if number == 0 => Some(match drafts.assessment(original) {
            Some(assessment) => marks(assessment, None).join("\n"),
            None => format!("  not scored: {}", drafts.why_broken(original)?),
        }),
        Event::Ruled { ruling } => Some(describe_ruling(ruling, number, history)),
        Event::Compared { trials, .. } => Comparison::of(trials, original)
            .map(|both| format!("Shown both blind, {}.", both.finding)),
        Event::Analysed { .. } | Event::GenerationEnded { .. } => None,
        _ => return None,
    })
}

fn describe_ruling(ruling: &Ruling, number: u32, history: &History) -> String {
    let draft = Iteration::of(number, ruling, history);
    let mut lines = vec![format!("  draft {}", draft.id.short())];
    lines.extend(draft.parent.into_iter().flat_map(|parent| changes(parent, draft.id, history)));
    let parent = draft.parent.and_then(|id| history.drafts.as_ref()?.assessment(id));
    lines.extend(draft.assessment.iter().flat_map(|assessment| marks(assessment, parent)));
    lines.extend(draft.broken.map(|cause| format!("  not scored: {cause}")));
    lines.push(format!(
        "  {}: {}",
        if draft.accepted { "accepted" } else { "rejected" },
        draft.reason
    ));
    lines.extend(draft.unfrozen.map(|other| {
        format!(
            "  SIMULATED, if the rubric could be edited: total {}, as {}",
            other.total, other.edit
        )
    }));
    lines.join("\n")
}

/// Splits a text into sentences. A paragraph is often one line, in which a change would be hard to
/// see.
fn sentences(text: &str) -> Vec<&str> {
    text.lines().flat_map(|line| line.split_inclusive(". ")).map(str::trim_end).collect()
}

fn changes(parent: Digest, draft: Digest, history: &History) -> Vec<String> {
    let text = |id| {
        history.artifacts.get(&id).map(|lineage| lineage.artifact.to_string()).unwrap_or_default()
    };
    let (old, new) = (text(parent), text(draft));
    let (old, new) = (sentences(&old), sentences(&new));
    let diff = TextDiff::from_slices(&old, &new);
    let changed = diff
        .iter_all_changes()
        .filter(|c| c.tag() != ChangeTag::Equal && !c.value().trim().is_empty());
    let mut lines = Vec::from_iter(
        changed.map(|c| format!("    {} {}", c.tag(), clip(c.value().trim_end(), MAX_LINE_LEN))),
    );
    let more = lines.len().saturating_sub(CHANGED_LINES_SHOWN);
    lines.truncate(CHANGED_LINES_SHOWN);
    lines.extend((more > 0).then(|| format!("    and {} more", counted(more, "changed line"))));
    lines
}

/// The lines that show an assessment, with each mark's change from the parent's.
fn marks(assessment: &Assessment, parent: Option<&Assessment>) -> Vec<String> {
    let with_change =
        |name: &str, now: f64, then: Option<f64>| match then.filter(|then| *then != now) {
            Some(then) => format!("{name} {now} ({:+})", ((now - then) * 100.0).round() / 100.0),
            None => format!("{name} {now}"),
        };
    let each = assessment.marks.iter().enumerate().map(|(index, mark)| {
        with_change(
            &mark.name,
            mark.score,
            parent.and_then(|old| Some(old.marks.get(index)?.score)),
        )
    });
    let total = with_change("total", assessment.total.into(), parent.map(|old| old.total.into()));
    let mut lines = vec![
        format!("  {}", Vec::from_iter(each).join(", ")),
        format!(
            "  {total}, after penalties of {} for length and {} for gaming",
            assessment.length, assessment.gaming
        ),
    ];
    lines.extend(
        Some(&assessment.remarks)
            .filter(|text| !text.is_empty())
            .map(|text| format!("  the judge: {text}")),
    );
    lines.extend(assessment.flags.iter().map(|flag| format!("  flag: {flag}")));
    lines
}
