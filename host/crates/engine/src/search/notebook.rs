//! What earlier proposals changed and what that was measured to do, for the improver to read.

use rase_core::{Artifact, text::clip};
use rase_record::Operator;
use similar::{ChangeTag, TextDiff};

use super::population::Population;

const MAX_CHANGE_BYTES: usize = 300;
/// Comparing texts is slow, so a very long run's oldest attempts are left out.
const MAX_ATTEMPTS: usize = 60;

/// One line for each attempt that changed the text, newest first, in at most `max_bytes`.
pub(super) fn entries(population: &Population, max_bytes: usize) -> Vec<String> {
    let (table, mut used) = (&population.table, 0);
    let line = |index: usize| {
        let entry = &table.entries()[index];
        let parent = entry.origin.parent?;
        let is_text = |operator: &Operator| {
            !matches!(operator, Operator::Examples | Operator::Retrieval | Operator::Format)
        };
        entry.origin.operator.filter(is_text)?;
        let (lead, instances) = table.paired_lead(index, parent)?;
        let change = change(population.artifact(parent), &entry.artifact);
        let change = Some(clip(&change, MAX_CHANGE_BYTES)).filter(|change| !change.is_empty())?;
        Some(format!("{lead:+.2} on {instances}: {change}"))
    };
    let lines = (0..table.entries().len()).rev().filter_map(line).take(MAX_ATTEMPTS);
    lines
        .take_while(|line| {
            used += line.len();
            used <= max_bytes
        })
        .collect()
}

/// The words that were added and removed, so that the same change is recognised on another parent.
pub(super) fn change(parent: &Artifact, candidate: &Artifact) -> String {
    let mut references = candidate.references.iter();
    if let Some((path, text)) =
        references.find(|(path, text)| parent.references.get(*path) != Some(text))
    {
        return format!(
            "changed {path}, to end with: {}",
            text.lines().next_back().unwrap_or_default()
        );
    }
    let [old, new] = [parent, candidate].map(|one| Vec::from_iter(one.text.split_whitespace()));
    let diff = TextDiff::from_slices(&old, &new);
    let part = |(verb, tag)| {
        let changes = diff.iter_all_changes().filter(|change| change.tag() == tag);
        let words = Vec::from_iter(changes.map(|change| change.value())).join(" ");
        (!words.is_empty()).then(|| format!("{verb} {words}"))
    };
    let parts = [("added:", ChangeTag::Insert), ("removed:", ChangeTag::Delete)];
    Vec::from_iter(parts.into_iter().filter_map(part)).join(" ")
}
