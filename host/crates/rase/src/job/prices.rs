//! Checks that a job's prices cover its models.

use rase_core::ModelRole;
use rase_engine::Models;
use rase_model::is_on_this_machine;
use rase_record::Setup;

use super::destinations::roles_in_use;
use crate::error::{Error, Result};

/// Returns a note for each model that counts as free. Under `--max-cost`, one that is off this
/// machine is refused, since the cap would not cover it.
pub fn check(setup: &Setup, models: &Models) -> Result<Vec<String>> {
    let (prices, cap) = (&setup.settings.prices, setup.settings.budget.cost);
    let is_unpriced = |role: &ModelRole| !prices.is_empty() && !prices.0.contains_key(role);
    let note = |role: ModelRole| match models.of(role).origin() {
        Some(origin) if cap.is_some() && !is_on_this_machine(&origin) => {
            Err(Error::input(format!(
                "--max-cost cannot cover the {role} at {origin}, which has no price. Add `--price \
             {role}=IN/OUT`, with 0/0 if it is free"
            )))
        }
        _ => Ok(format!("The {role} has no --price, and counts as free.")),
    };
    roles_in_use(setup).into_iter().filter(is_unpriced).map(note).collect()
}
