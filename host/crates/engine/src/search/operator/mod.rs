//! The operators that make a skill's candidates with no model, and the sharing of the budget among
//! all operators.

mod account;
mod deletion;
mod episodes;
mod example_lines;
mod examples;
mod feedback;
mod format;
pub(super) mod merge;
mod retrieval;

use rand_chacha::ChaCha8Rng;
use rase_core::{Artifact, Bank};
use rase_record::{Method, Operator, ProposerKind, Settings};

pub(crate) use self::account::Accounts;
use super::{population::Population, propose::Rules};

/// What an operator works from.
pub(super) struct OperatorInput<'i> {
    pub parent: &'i Artifact,
    pub population: &'i Population,
    pub settings: &'i Settings,
    pub rules: &'i Rules,
}

impl OperatorInput<'_> {
    fn bank(&self) -> Option<&Bank> {
        self.settings.training_bank.as_deref()
    }
}

/// Whether a run has operators besides its writer. A named strategy has none, so that it can be
/// compared with others.
pub(super) fn are_used(settings: &Settings) -> bool {
    let machinery = &settings.machinery;
    machinery.proposing == ProposerKind::Debate
        && machinery.solving.is_prompt()
        && settings.feedback
}

/// The operators that need no writer, with the method that their proposals record.
pub(super) const WITHOUT_WRITER: [(Operator, Method); 5] = [
    (Operator::Retrieval, Method::Retrieval),
    (Operator::Format, Method::Format),
    (Operator::Examples, Method::Examples),
    (Operator::Feedback, Method::Feedback),
    (Operator::Deletion, Method::Deletion),
];

/// The children that `operator` offers, the most promising first. Some may have been tried.
pub(super) fn children(
    operator: Operator,
    input: &OperatorInput,
    rng: &mut ChaCha8Rng,
) -> Vec<Artifact> {
    match operator {
        Operator::Retrieval if input.settings.retrieval => match input.bank() {
            Some(bank) => retrieval::children(input, bank),
            None => episodes::retrieving(input),
        },
        Operator::Format => format::children(input),
        Operator::Examples if input.settings.examples => match input.rules.format.open_part() {
            Some(name) => example_lines::children(input, name, rng),
            None => examples::children(input, rng),
        },
        Operator::Feedback => feedback::children(input),
        Operator::Deletion => deletion::children(input, rng),
        _ => Vec::new(),
    }
}
