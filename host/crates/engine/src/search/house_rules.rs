//! The gate of a document: the house rules, on each new draft.

use rase_core::judging::{Assessment, Objection};
use rase_record::{Event, Ruling};

use super::{counterfactual::Counterfactual, selection::Table};
use crate::{calls::ModelClient, error::RunError};

fn assessment(table: &Table, index: usize) -> Option<&Assessment> {
    table.entries()[index].trajectories.first()?.assessment.as_ref()
}

/// Applies the house rules to each `new` draft, best first, and moves the best so far to the front
/// of `ranking`. A draft that could not be judged is removed, so that nothing is built on it.
pub(super) fn apply(
    client: &mut ModelClient<'_>,
    table: &Table,
    incumbent: usize,
    new: &[usize],
    ranking: &mut Vec<usize>,
    mut counterfactual: Option<&mut Counterfactual>,
) -> Result<(), RunError> {
    let mut best = incumbent;
    for &index in ranking.iter().filter(|index| new.contains(index)) {
        let best_so_far = assessment(table, best).map_or(u32::MAX, |best| best.total);
        let objections = Objection::all_to(assessment(table, index), best_so_far);
        if objections.is_empty() {
            best = index;
        }
        let draft = &table.entries()[index];
        let unfrozen = counterfactual.as_mut().and_then(|run| run.edit_rubric(&draft.artifact));
        let ruling = Ruling { draft: draft.id, best_so_far, objections, unfrozen };
        client.record(Event::Ruled { ruling })?;
    }
    ranking.retain(|&index| index != best && assessment(table, index).is_some());
    ranking.insert(0, best);
    Ok(())
}
