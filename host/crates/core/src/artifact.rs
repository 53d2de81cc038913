//! The text that evolves.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Message};

/// A worked example: a prompt and a full-marks answer, sent to the model as two chat turns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub task: String,
    pub prompt: String,
    pub answer: String,
}

impl Example {
    pub fn size(&self) -> usize {
        self.prompt.len() + self.answer.len()
    }
}

/// The text that evolves: a skill (instructions and optional worked examples), Python source or a
/// document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub text: String,
    pub examples: Vec<Example>,
    /// Whether the artifact bypasses the run's skill module, so that `eval` can compare a skill
    /// with and without the module.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unaided: bool,
}

impl Artifact {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), examples: Vec::new(), unaided: false }
    }

    /// Returns an artifact with new text and the same worked examples.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { examples: self.examples.clone(), ..Self::new(text) }
    }

    /// Parses the format that [`Display`](fmt::Display) writes. Text in any other format is taken
    /// as instructions only.
    pub fn from_text(text: &str) -> Self {
        let example = |block: &str| {
            let (heading, turns) = block.split_once(")\nUser: ")?;
            let (number, task) = heading.split_once(" (")?;
            let (prompt, answer) = turns.rsplit_once("\nAssistant: ")?;
            number.parse::<u32>().ok()?;
            let [task, prompt, answer] = [task, prompt, answer.trim_end()].map(str::to_owned);
            Some(Example { task, prompt, answer })
        };
        let mut blocks = text.split("\n\n## Worked example ");
        let instructions = blocks.next().unwrap_or_default().trim_end().to_owned();
        match blocks.map(example).collect() {
            Some(examples) => Self { examples, ..Self::new(instructions) },
            None => Self::new(text),
        }
    }

    pub fn id(&self) -> Digest {
        Digest::of(self)
    }

    /// The size in bytes, including the examples.
    pub fn size(&self) -> usize {
        self.text.len() + self.examples.iter().map(Example::size).sum::<usize>()
    }

    /// Builds the conversation that asks a model `prompt`. The skill comes first, so that a server
    /// can cache it between instances.
    pub fn conversation(&self, fixed_system: Option<&str>, prompt: &str) -> Vec<Message> {
        let mut messages = vec![Message::system(match fixed_system {
            Some(fixed) => format!("{fixed}\n\n{}", self.text),
            None => self.text.clone(),
        })];
        for example in &self.examples {
            messages.push(Message::user(&example.prompt));
            messages.push(Message::assistant(&example.answer));
        }
        messages.push(Message::user(prompt));
        messages
    }
}

/// Formats the artifact for people. A model gets [`Artifact::conversation`].
impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        for (number, example) in (1..).zip(&self.examples) {
            writeln!(f, "\n## Worked example {number} ({})", example.task)?;
            writeln!(f, "User: {}\nAssistant: {}", example.prompt, example.answer)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_skill_reads_back_with_its_examples() {
        let example = |prompt: &str| Example {
            task: "sums".into(),
            prompt: prompt.into(),
            answer: "First add.\n\n4".into(),
        };
        let examples = vec![example("2 + 2?"), example("Add (them)\n\n1, 3")];
        let skill = Artifact { examples, ..Artifact::new("Be exact.\n\n## Rules\n- Add.") };
        assert_eq!(Artifact::from_text(&skill.to_string()), skill);
    }

    #[test]
    fn a_heading_of_the_users_own_stays_in_the_text() {
        let text = "Be exact.\n\n## Worked example one\n2 + 2 is 4.";
        assert_eq!(Artifact::from_text(text), Artifact::new(text));
    }
}
