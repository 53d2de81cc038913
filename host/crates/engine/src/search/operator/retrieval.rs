//! Candidates that show each input the training rows nearest to it.

use rase_core::{Artifact, Bank, Retrieval};

use super::OperatorInput;

const FIRST_COUNT: usize = 4;
const MAX_COUNT: usize = 16;

/// Starts to retrieve, or retrieves twice or half as many rows.
pub(super) fn children(input: &OperatorInput, bank: &Bank) -> Vec<Artifact> {
    let counts = match input.parent.retrieval.filter(|current| current.bank == bank.id()) {
        Some(Retrieval { nearest, .. }) => vec![2 * nearest, nearest / 2],
        None => {
            // Fewer rows are offered only if they are too long for the usual number to fit.
            let room = input.rules.room_in(input.parent) / bank.mean_row_size().max(1);
            vec![FIRST_COUNT.min(room).min(bank.rows().len() - 1)]
        }
    };
    let is_usable = |count: &usize| (1..=MAX_COUNT.min(bank.rows().len() - 1)).contains(count);
    let child = |nearest| Artifact {
        retrieval: Some(Retrieval { nearest, bank: bank.id() }),
        ..input.parent.clone()
    };
    counts.into_iter().filter(is_usable).map(child).collect()
}
