//! Placeholders and fixed passages: the parts of a skill that every candidate must keep.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Artifact, Instance, Message, text::loose_name};

const MAX_NAME_LEN: usize = 64;

/// A `{name}` or a `{{ name }}` in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    pub span: Range<usize>,
    /// The name, normalised by [`loose_name`].
    pub name: String,
}

/// Finds the placeholders in `text`. The braces of JSON and of LaTeX, as in `\boxed{answer}`, do
/// not count.
pub fn placeholders(text: &str) -> Vec<Placeholder> {
    let (mut found, mut latex_end) = (Vec::new(), None);
    for (open, _) in text.match_indices('{') {
        let in_name = |c: char| c.is_alphanumeric() || " _-.".contains(c);
        let rest = &text[open + 1..];
        let name = &rest[..rest.len() - rest.trim_start_matches(in_name).len()];
        let (before, close) = (&text[..open], open + 1 + name.len());
        let is_name = name.trim().starts_with(|c: char| c.is_alphabetic() || c == '_');
        if !text[close..].starts_with('}') || name.len() > MAX_NAME_LEN {
            continue;
        }
        let command = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let follows_command = command.len() < before.len() && command.ends_with('\\');
        if follows_command || latex_end == Some(open) {
            latex_end = Some(close + 1);
        } else if is_name {
            let doubled = usize::from(before.ends_with('{') && text[close..].starts_with("}}"));
            let span = open - doubled..close + 1 + doubled;
            found.push(Placeholder { span, name: loose_name(name) });
        }
    }
    found
}

/// Replaces each placeholder with its value, and leaves those that have none. An inserted value is
/// never searched for more placeholders.
pub fn fill<V: AsRef<str>>(text: &str, value: impl Fn(&str) -> Option<V>) -> String {
    let (mut filled, mut copied) = (String::new(), 0);
    for Placeholder { span, name } in placeholders(text) {
        if let Some(value) = value(&name) {
            filled.extend([&text[copied..span.start], value.as_ref()]);
            copied = span.end;
        }
    }
    filled + &text[copied..]
}

/// The parts of the starting skill that every candidate must keep.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Template {
    /// The names that are filled from each row. Any other braces are text.
    pub placeholders: Vec<String>,
    /// The placeholder that takes the row's input. A skill that contains it is sent as the user's
    /// turn.
    pub input: Option<String>,
    /// Passages that must stay word for word.
    pub fixed: Vec<String>,
}

impl Template {
    /// The system message when the skill is sent as the user's turn. One is always sent, because
    /// servers differ in their default.
    pub const PLAIN_SYSTEM: &str = "You are a helpful assistant.";

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn keeps_placeholders(&self, text: &str) -> bool {
        let present = placeholders(text);
        self.placeholders.iter().all(|name| present.iter().any(|found| found.name == *name))
    }

    pub fn keeps_fixed_passages(&self, text: &str) -> bool {
        self.fixed.iter().all(|passage| text.contains(passage))
    }

    pub fn is_user_turn(&self, text: &str) -> bool {
        placeholders(text).iter().any(|found| Some(&found.name) == self.input.as_ref())
    }

    /// Splits `text` where new instructions should be inserted: before the passage that holds the
    /// row, or else at the end.
    pub fn split<'t>(&self, text: &'t str) -> (&'t str, &'t str) {
        let first =
            placeholders(text).into_iter().find(|found| self.placeholders.contains(&found.name));
        let before =
            first.filter(|_| self.is_user_turn(text)).map_or("", |found| &text[..found.span.start]);
        let is_fixed = |at: usize| {
            let mut passages = self.fixed.iter().flat_map(|passage| text.match_indices(passage));
            passages.any(|(start, passage)| start < at && at < start + passage.len())
        };
        let mut breaks = before.rmatch_indices("\n\n").chain(before.match_indices("\n"));
        text.split_at(breaks.find(|(at, _)| !is_fixed(*at)).map_or(text.len(), |(at, _)| at))
    }

    /// Builds the conversation for `instance`, with the placeholders filled from its row. An
    /// instance of another task has no row, so its prompt is used as the input.
    pub fn conversation(
        &self,
        skill: &Artifact,
        fixed_system: Option<&str>,
        instance: &Instance,
    ) -> Vec<Message> {
        if self.placeholders.is_empty() {
            return skill.conversation(fixed_system, &instance.prompt);
        }
        let value = |name: &str| {
            let mut cells = instance.row.iter().flat_map(|row| &row.cells);
            let cell = cells.find(|cell| cell.name == name).map(|cell| cell.value.as_str());
            let prompt = (self.input.as_deref() == Some(name)).then_some(instance.prompt.as_str());
            cell.or(prompt).or(self.placeholders.iter().any(|known| known == name).then_some(""))
        };
        self.frame(skill, fill(&skill.text, value), fixed_system, &instance.prompt)
    }

    /// Builds the conversation that asks a model `prompt`, with `text` in place of the skill's
    /// text.
    pub fn frame(
        &self,
        skill: &Artifact,
        text: String,
        fixed_system: Option<&str>,
        prompt: &str,
    ) -> Vec<Message> {
        if !self.is_user_turn(&skill.text) {
            return skill.with_text(text).conversation(fixed_system, prompt);
        }
        let system = fixed_system.unwrap_or(Self::PLAIN_SYSTEM);
        let (instructions, input_section) = self.split(&skill.text);
        let input_section = input_section.trim_start();
        let is_input = |found: &Placeholder| Some(&found.name) == self.input.as_ref();
        let mut filled =
            placeholders(input_section).into_iter().filter(|p| self.placeholders.contains(&p.name));
        let fits_examples = !input_section.is_empty() && filled.all(|found| is_input(&found));
        // If the input section could be split again, an exported skill would not read back.
        if skill.examples.is_empty() || !fits_examples || !self.split(input_section).1.is_empty() {
            return skill.with_text(system).conversation(None, &text);
        }
        // A model learns little from examples that look unlike the turn that follows them.
        let mut shown = skill.with_text(instructions);
        for example in &mut shown.examples {
            let value =
                |name: &str| (self.input.as_deref() == Some(name)).then_some(&example.prompt);
            example.prompt = fill(input_section, value);
        }
        shown.conversation(Some(system), text[instructions.len()..].trim_start())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{Field, Row};

    fn names(text: &str) -> Vec<String> {
        placeholders(text).into_iter().map(|found| found.name).collect()
    }

    fn template(placeholders: &[&str], input: Option<&str>) -> Template {
        let placeholders = placeholders.iter().map(|&name| name.to_owned()).collect();
        Template { placeholders, input: input.map(str::to_owned), fixed: Vec::new() }
    }

    #[test]
    fn only_names_in_braces_are_placeholders() {
        assert_eq!(names("{a}{b} {{ Ticket text }} ${price}"), ["a", "b", "ticket_text", "price"]);
        assert!(names(r#"{"a": {}} \boxed{answer} \frac{1}{b} {1} {a, b} { open"#).is_empty());
    }

    #[test]
    fn worked_examples_take_the_form_of_the_users_turn() {
        let example =
            crate::Example { task: String::new(), prompt: "A".into(), answer: "1".into() };
        let skill =
            Artifact { examples: vec![example], ..Artifact::new("Sort.\n\nTicket: {ticket}") };
        let instance = Instance { prompt: "B".into(), ..Instance::default() };
        let sent =
            template(&["ticket"], Some("ticket")).conversation(&skill, Some("Fixed."), &instance);
        let turns = Vec::from_iter(sent.iter().map(|turn| turn.content.as_str()));
        assert_eq!(turns, ["Fixed.\n\nSort.", "Ticket: A", "1", "Ticket: B"]);
    }

    #[test]
    fn a_rows_own_braces_are_left_alone() {
        let value = |name: &str| (name != "kept").then_some("{b}");
        assert_eq!(fill("{a} {{b}} {kept}", value), "{b} {b} {kept}");
    }

    #[test]
    fn a_skill_is_the_users_turn_only_if_it_holds_the_input() {
        let cells = vec![Field { name: "tier".into(), value: "gold".into() }];
        let row = Some(Row { number: 1, cells, saved: None, chat: None });
        let instance = Instance { prompt: "Help!".into(), row, ..Instance::default() };
        let template = template(&["tier", "ticket"], Some("ticket"));
        let sent = |text| template.conversation(&Artifact::new(text), None, &instance);
        assert_eq!(
            sent("For {tier}: {ticket} {answer}"),
            [Message::system(Template::PLAIN_SYSTEM), Message::user("For gold: Help! {answer}")]
        );
        assert_eq!(sent("For {tier}."), [Message::system("For gold."), Message::user("Help!")]);
    }

    #[test]
    fn more_instructions_go_ahead_of_the_input_and_outside_fixed_passages() {
        let mut template = template(&["x"], Some("x"));
        assert_eq!(
            template.split("Sort.\n\nText:\n{x}\nKind:"),
            ("Sort.", "\n\nText:\n{x}\nKind:")
        );
        assert_eq!(template.split("Sort.\nText:\n<t>\n{x}\n</t>").0, "Sort.");
        assert_eq!(template.split("Sort {x}."), ("Sort {x}.", ""));
        template.fixed.push("B\n\nC".into());
        assert_eq!(template.split("A\n\nB\n\nC {x}").0, "A");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn filling_takes_every_placeholder_and_nothing_else(text in r"(\{|\}|\\|a|é| ){0,24}") {
            prop_assert_eq!(&fill(&text, |_| None::<&str>), &text);
            let filled = fill(&text, |_| Some("#"));
            prop_assert_eq!(filled.matches('#').count(), placeholders(&text).len());
        }
    }
}
