//! The text that evolves.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Message, Retrieval, episode};

const RETRIEVAL_HEADING: &str = "\n\n## Retrieved examples\nThe nearest ";
const RETRIEVAL_SOURCE: &str = " of bank ";
const EPISODES_HEADING: &str = "\n\n## Retrieved episodes\nOf those above, the nearest ";
const FOLDER_HEADING: &str = "\n\n## Skill folder\n";
const SCHEMA_HEADING: &str = "\n\n## Reply schema\n";

/// A worked example: a prompt and a full-marks answer, sent to the model as chat turns.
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

    /// Whether the answer is the transcript of an episode.
    pub fn is_episode(&self) -> bool {
        episode::is_transcript(&self.answer)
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
    /// If present, an instance is shown only this many of the episodes among `examples`: those
    /// nearest to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest_episodes: Option<usize>,
    /// The id of the skill folder whose references and scripts an agent may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<Digest>,
    /// The new text of each reference in that folder that the search has changed, by its path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub references: BTreeMap<String, String>,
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
            nearest_episodes: None,
            folder: None,
            references: BTreeMap::new(),
        }
    }

    /// Returns an artifact with new text, and all else the same. It uses the run's skill module.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), unaided: false, ..self.clone() }
    }

    /// Parses the format that [`Display`](fmt::Display) writes. Text in any other format is taken
    /// as instructions only, and so are the changed references of a skill with a `folder`.
    pub fn from_text(text: &str) -> Self {
        let (text, folder) = split_section(text, FOLDER_HEADING, |id| id.parse().ok());
        let (text, schema) = split_section(text, SCHEMA_HEADING, |json| {
            serde_json::from_str(json)
                .ok()
                .filter(|schema: &serde_json::Value| schema["title"] == Self::SCHEMA_TITLE)
        });
        let (text, retrieval) = split_section(text, RETRIEVAL_HEADING, |line| {
            let (nearest, bank) = line.split_once(RETRIEVAL_SOURCE)?;
            Some(Retrieval { nearest: nearest.parse().ok()?, bank: bank.parse().ok()? })
        });
        let (text, nearest_episodes) =
            split_section(text, EPISODES_HEADING, |count| count.parse().ok());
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
        let whole = Self { retrieval, schema, nearest_episodes, folder, ..Self::new(text) };
        match blocks.map(example).collect() {
            Some(examples) => Self { examples, text: instructions, ..whole },
            None => whole,
        }
    }

    pub fn id(&self) -> Digest {
        Digest::of(self)
    }

    /// The size in bytes, including the examples.
    pub fn size(&self) -> usize {
        self.text.len() + self.examples.iter().map(Example::size).sum::<usize>()
    }

    /// The mean size in bytes of what one instance is shown. That includes episodes only of its own
    /// task, and perhaps only the nearest of those.
    pub fn shown_size(&self) -> usize {
        let episodes = Vec::from_iter(self.examples.iter().filter(|example| example.is_episode()));
        let bytes: usize = episodes.iter().map(|example| example.size()).sum();
        let tasks = BTreeSet::from_iter(episodes.iter().map(|example| &example.task)).len();
        let nearest =
            self.nearest_episodes.map_or(bytes, |count| count * bytes / episodes.len().max(1));
        self.size() - bytes + nearest.min(bytes / tasks.max(1))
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
        for (path, text) in &self.references {
            writeln!(f, "\n## Reference {path}\n{}", text.trim_end())?;
        }
        let retrieval = |Retrieval { nearest, bank }| format!("{nearest}{RETRIEVAL_SOURCE}{bank}");
        let sections = [
            (EPISODES_HEADING, self.nearest_episodes.map(|count| count.to_string())),
            (RETRIEVAL_HEADING, self.retrieval.map(retrieval)),
            (SCHEMA_HEADING, self.schema.as_ref().map(ToString::to_string)),
            (FOLDER_HEADING, self.folder.map(|id| id.to_string())),
        ];
        for (heading, body) in sections {
            body.iter().try_for_each(|body| writeln!(f, "{}{body}", &heading[1..]))?;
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
