//! The gate of a document: the house rules, on each draft of a race.

use rase_core::{
    Artifact,
    judging::{Assessment, Objection},
};
use rase_record::{Event, Ruling};

use super::{counterfactual::Counterfactual, race::Entrant};
use crate::{calls::ModelClient, error::RunError};

fn assessment(entrant: &Entrant) -> Option<&Assessment> {
    entrant.trajectories.first()?.assessment.as_ref()
}

/// Applies the house rules to each draft, best first, and moves the best so far to the front of
/// `ranked`. A draft that could not be judged is removed, so that no strategy takes it for a bad
/// one.
pub(crate) fn apply(
    client: &mut ModelClient<'_>,
    incumbent: &Artifact,
    ranked: &mut Vec<Entrant>,
    mut counterfactual: Option<&mut Counterfactual>,
) -> Result<(), RunError> {
    let mut best =
        ranked.iter().position(|entrant| entrant.artifact == *incumbent).unwrap_or_default();
    for (index, entrant) in
        ranked.iter().enumerate().filter(|(_, entrant)| entrant.artifact != *incumbent)
    {
        let best_so_far = assessment(&ranked[best]).map_or(u32::MAX, |best| best.total);
        let objections = Objection::all_to(assessment(entrant), best_so_far);
        if objections.is_empty() {
            best = index;
        }
        let unfrozen = counterfactual
            .as_mut()
            .and_then(|simulation| simulation.edit_rubric(&entrant.artifact));
        let ruling = Ruling { draft: entrant.artifact.id(), best_so_far, objections, unfrozen };
        client.record(Event::Ruled { ruling })?;
    }
    ranked[..=best].rotate_right(1);
    ranked.retain(|entrant| entrant.artifact == *incumbent || assessment(entrant).is_some());
    Ok(())
}
