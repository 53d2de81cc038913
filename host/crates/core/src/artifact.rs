//! The text that evolves.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Message, Retrieval};

const RETRIEVAL_HEADING: &str = "\n\n## Retrieved examples\nThe nearest ";
const RETRIEVAL_SOURCE: &str = " of bank ";
const SCHEMA_HEADING: &str = "\n\n## Reply schema\n";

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retrieval: Option<Retrieval>,
    /// A JSON Schema that replies must match, where the backend can enforce one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<serde_json::Value>,
}

impl Artifact {
    /// A limit on a skill's tokens is applied to its bytes, at this typical rate.
    pub const BYTES_PER_TOKEN: usize = 4;
    /// The title of every schema that the search makes. It tells one from a schema that a user's
    /// instructions end with, which is only text.
    pub const SCHEMA_TITLE: &str = "rase-reply";

    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            examples: Vec::new(),
            unaided: false,
            retrieval: None,
            schema: None,
        }
    }

    /// Returns an artifact with new text and the same worked examples, retrieval and schema.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        let (examples, schema) = (self.examples.clone(), self.schema.clone());
        Self { examples, schema, retrieval: self.retrieval, ..Self::new(text) }
    }

    /// Parses the format that [`Display`](fmt::Display) writes. Text in any other format is taken
    /// as instructions only.
    pub fn from_text(text: &str) -> Self {
        let (text, schema) = split_section(text, SCHEMA_HEADING, |json| {
            serde_json::from_str(json)
                .ok()
                .filter(|schema: &serde_json::Value| schema["title"] == Self::SCHEMA_TITLE)
        });
        let (text, retrieval) = split_section(text, RETRIEVAL_HEADING, |line| {
            let (nearest, bank) = line.split_once(RETRIEVAL_SOURCE)?;
            Some(Retrieval { nearest: nearest.parse().ok()?, bank: bank.parse().ok()? })
        });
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
            Some(examples) => Self { examples, retrieval, schema, ..Self::new(instructions) },
            None => Self { retrieval, schema, ..Self::new(text) },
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

/// Splits off the last section of `text`, if it has this `heading` and `read` accepts its body.
fn split_section<'t, T>(
    text: &'t str,
    heading: &str,
    read: impl Fn(&str) -> Option<T>,
) -> (&'t str, Option<T>) {
    let found = text.rsplit_once(heading);
    let section = found.and_then(|(rest, body)| Some((rest, Some(read(body.trim_end())?))));
    section.unwrap_or((text, None))
}

/// Formats the artifact for people. A model gets [`Artifact::conversation`].
impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        for (number, example) in (1..).zip(&self.examples) {
            writeln!(f, "\n## Worked example {number} ({})", example.task)?;
            writeln!(f, "User: {}\nAssistant: {}", example.prompt, example.answer)?;
        }
        if let Some(Retrieval { nearest, bank }) = self.retrieval {
            writeln!(f, "{}{nearest}{RETRIEVAL_SOURCE}{bank}", &RETRIEVAL_HEADING[1..])?;
        }
        self.schema.iter().try_for_each(|schema| writeln!(f, "{}{schema}", &SCHEMA_HEADING[1..]))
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
        let retrieval = Some(Retrieval { nearest: 4, bank: Digest::of(&1) });
        let schema = Some(serde_json::json!({ "title": Artifact::SCHEMA_TITLE, "enum": ["a"] }));
        for skill in [skill, Artifact::new("Sort.")] {
            let skill = Artifact { retrieval, schema: schema.clone(), ..skill };
            assert_eq!(Artifact::from_text(&skill.to_string()), skill);
        }
    }

    #[test]
    fn a_heading_of_the_users_own_stays_in_the_text() {
        let text = "Be exact.\n\n## Worked example one\n2 + 2 is 4.\n\n## Reply schema\n{}";
        assert_eq!(Artifact::from_text(text), Artifact::new(text));
    }
}
