//! A task of several turns, and one episode in it.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use rase_tool_call::{Found, Tool, ToolCall, find_calls};
use serde::Deserialize;

use crate::{Fault, Instance, Verdict, episode::Turn, text::clip};

pub const MAX_TURNS: u32 = 50;
pub const MAX_STATE_BYTES: usize = 256 << 10;
pub const MAX_OBSERVATION_BYTES: usize = 8 << 10;
pub const MAX_TOOLS: usize = 64;
pub const MAX_TOOLS_BYTES: usize = 64 << 10;
/// The tools that the host adds for the files of a skill.
pub const READ_REFERENCE: &str = "read_reference";
pub const RUN_SCRIPT: &str = "run_script";

/// The rules of a task of several turns. It keeps no state of its own.
#[async_trait]
pub trait Environment: Send + Sync {
    async fn start(&self, instance: &Instance) -> Result<Opening, Fault>;

    async fn step(&self, state: &str, action: &Action) -> Result<Transition, Fault>;

    /// Scores the state in which an episode was done, or ran out of turns.
    async fn finish(&self, state: &str) -> Result<Verdict, Fault>;
}

#[derive(Debug, Clone)]
pub struct Opening {
    pub state: String,
    pub tools: Vec<Tool>,
}

#[derive(Debug, Clone)]
pub struct Transition {
    pub state: String,
    pub observation: String,
    pub is_done: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Call(ToolCall),
    /// A reply with no call in it.
    Message(String),
}

impl Action {
    /// Reads one of an environment's sample answers.
    pub fn script(sample: &str) -> Option<Vec<Self>> {
        serde_json::from_str(sample).ok()
    }
}

/// Writes the reply that stands for the action.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(call) => call.fmt(f),
            Self::Message(text) => text.fmt(f),
        }
    }
}

/// A model's reply, read as one action.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParsedAction {
    /// The lines before the call, or else the whole reply.
    pub words: String,
    /// The error tells the model what was wrong with its call.
    pub action: Result<Action, String>,
}

impl ParsedAction {
    /// Takes the first call in `reply`. What follows it is dropped, since a model often goes on to
    /// imagine the result.
    pub fn of(reply: &str, tools: &[Tool]) -> Self {
        let reply = reply.trim();
        let Some(Found { start, call }) = find_calls(reply, tools).into_iter().next() else {
            return Self { words: reply.to_owned(), action: Ok(Action::Message(reply.to_owned())) };
        };
        let name = call.as_ref().map_or_else(|name| name, |call| &call.name);
        let Some(tool) = tools.iter().find(|tool| tool.name == *name) else {
            let known = Vec::from_iter(tools.iter().map(|tool| tool.name.as_str())).join(", ");
            return Self::malformed(
                reply,
                format!("There is no tool {name}. The tools are {known}."),
            );
        };
        let checked = call.map_err(|_| "its arguments cannot be read".to_owned());
        match checked.and_then(|call| tool.objection(&call.arguments).map_or(Ok(call), Err)) {
            Ok(call) => {
                let before = reply[..start].rsplit_once('\n').map_or("", |(lines, _)| lines);
                let is_markup =
                    |line: &&str| line.starts_with("```") || line.starts_with("<tool_call");
                let lines = Vec::from_iter(before.lines().filter(|line| !is_markup(line)));
                Self { words: lines.join("\n").trim().to_owned(), action: Ok(Action::Call(call)) }
            }
            Err(fault) => {
                let form = tool.signature();
                Self::malformed(reply, format!("The call failed: {fault}. Its form is {form}."))
            }
        }
    }

    pub fn malformed(reply: &str, observation: String) -> Self {
        Self { words: reply.trim().to_owned(), action: Err(observation) }
    }

    /// The action as a transcript has it. It is never empty, since servers refuse an empty turn.
    fn text(&self) -> String {
        match &self.action {
            Ok(Action::Call(call)) => format!("{}\n{call}", self.words).trim().to_owned(),
            _ if self.words.is_empty() => "(no reply)".to_owned(),
            _ => self.words.clone(),
        }
    }
}

/// An episode in progress.
pub struct Episode {
    environment: Arc<dyn Environment>,
    state: String,
    turns_left: u32,
    pub tools: Vec<Tool>,
    pub turns: Vec<Turn>,
}

impl Episode {
    pub async fn start(
        environment: Arc<dyn Environment>,
        instance: &Instance,
        max_turns: u32,
    ) -> Result<Self, Fault> {
        let Opening { state, tools } = environment.start(instance).await?;
        Ok(Self { environment, state, turns_left: max_turns, tools, turns: Vec::new() })
    }

    pub fn is_over(&self) -> bool {
        self.turns_left == 0
    }

    /// Uses up a turn. A malformed action never reaches the environment.
    pub async fn play(&mut self, parsed: &ParsedAction) -> Result<(), Fault> {
        self.turns_left = self.turns_left.saturating_sub(1);
        let observation = match &parsed.action {
            Err(objection) => objection.clone(),
            Ok(action) => {
                let next = self.environment.step(&self.state, action).await?;
                self.state = next.state;
                self.turns_left = if next.is_done { 0 } else { self.turns_left };
                next.observation
            }
        };
        self.record(parsed, &observation);
        Ok(())
    }

    /// Adds a turn to the transcript, with no effect on the environment or on its count of turns.
    pub fn record(&mut self, parsed: &ParsedAction, observation: &str) {
        let result = clip(observation.trim_end(), MAX_OBSERVATION_BYTES);
        let result = if result.is_empty() { "Done.".to_owned() } else { result };
        self.turns.push(Turn { action: parsed.text(), result });
    }

    pub async fn verdict(&self) -> Result<Verdict, Fault> {
        self.environment.finish(&self.state).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(reply: &str) -> ParsedAction {
        let parameters =
            json!({"properties": {"place": {"type": "string"}}, "required": ["place"]});
        let tool = Tool::from_json(&json!({"name": "open", "parameters": parameters}));
        ParsedAction::of(reply, &[tool.unwrap()])
    }

    #[test]
    fn the_transcript_keeps_the_thought_and_the_first_call() {
        let reply =
            "It may be outside.\n```python\nopen('shed')\n```\nResult: a mug\nopen('attic')";
        assert_eq!(parsed(reply).text(), "It may be outside.\nopen(place=\"shed\")");
        assert_eq!(parsed(&parsed(reply).text()), parsed(reply));
        assert_eq!(parsed(" ").text(), "(no reply)");
        assert_eq!(parsed("Where is it?").action, Ok(Action::Message("Where is it?".to_owned())));
    }

    #[test]
    fn a_malformed_call_is_told_what_is_wrong() {
        let form = "Its form is open(place=\"...\").";
        for (reply, observation) in [
            ("open()", format!("The call failed: `place` is missing. {form}")),
            ("open(place='shed", format!("The call failed: its arguments cannot be read. {form}")),
            ("shut('shed')", "There is no tool shut. The tools are open.".to_owned()),
        ] {
            assert_eq!(parsed(reply).action, Err(observation));
        }
    }
}
