//! What an application needs to retrieve the same examples as the skill did in its test.

use rase_core::{Example, Message};
use serde_json::{Value, json};

use crate::History;

/// A Python module with no dependencies, which builds an input's messages from the exported JSON.
pub const RETRIEVER: &str = include_str!("../../templates/export/retrieve.py");

/// Stands in for a row's text while the turns around it are worked out. No row can hold it, since it
/// is a noncharacter.
const MARKER: &str = "\u{ffff}";

/// The `retrieval` key of the `messages` format, or `None` if the skill does not retrieve.
pub(super) fn describe(history: &History) -> Option<Value> {
    let (skill, settings) = (history.best(), &history.setup.settings);
    let (retrieval, bank) = skill.retrieval.zip(settings.bank_of(skill))?;
    let mut marked = skill.clone();
    let (task, answer) = Default::default();
    marked.examples.push(Example { task, prompt: MARKER.to_owned(), answer });
    // The other placeholders stay in the text, for the application to fill.
    let input = settings.template.input.as_deref();
    let text =
        rase_core::template::fill(&skill.text, |name| (Some(name) == input).then_some(MARKER));
    let mut opening =
        settings.template.frame(&marked, text, settings.fixed_system.as_deref(), MARKER);
    let last_turns = opening.split_off(opening.len() - 3);
    let around = |turn: &Message| Vec::from_iter(turn.content.split(MARKER).map(str::to_owned));
    Some(json!({
        "nearest": retrieval.nearest,
        "opening": opening,
        "around_example": around(&last_turns[0]),
        "around_input": around(&last_turns[2]),
        "python": RETRIEVER,
        "bank": bank,
    }))
}
