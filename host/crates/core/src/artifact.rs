//! The text that evolves.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Digest, Message};

/// A prompt and a full-marks answer, sent to the model as a pair of chat turns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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

/// A skill: instructions and optional worked examples.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub text: String,
    pub examples: Vec<Example>,
}

impl Artifact {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), examples: Vec::new() }
    }

    pub fn id(&self) -> Digest {
        Digest::of(self)
    }

    /// In bytes, examples included.
    pub fn size(&self) -> usize {
        self.text.len() + self.examples.iter().map(Example::size).sum::<usize>()
    }

    /// The conversation that puts `prompt` to a model. The skill comes first, so that a server
    /// can reuse it between instances.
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

/// The form for reading. A model gets [`Artifact::conversation`].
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
