//! The interfaces of guests: untrusted, sandboxed code that calls the model.
//!
//! A guest is a function of its input and of the replies so far. It runs until its first new
//! question, and is run again with the reply. The sandbox implements the traits here.

use async_trait::async_trait;

use crate::{FailureMode, Fault, Message, Reply, Tool, Trial};

/// The model replies that a guest has received so far, and its limit on calls.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    pub replies: Vec<Reply>,
    /// The maximum number of model calls, including those already answered.
    pub allowance: usize,
    /// Whether this work is known to have finished once. It then gets ten times the time limit.
    pub is_replay: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Question {
    pub messages: Vec<Message>,
    pub temperature: Option<f64>,
    pub max_reply_tokens: Option<u32>,
    /// A JSON Schema that the reply must match, if the backend can enforce one.
    pub schema: Option<serde_json::Value>,
    /// The reply that a simulated model must give.
    pub simulated_reply: Option<String>,
    pub tools: Vec<Tool>,
    /// The number of earlier turns, if the question is a turn of an episode.
    pub turn: Option<usize>,
}

/// The result of running a guest against a transcript.
#[derive(Debug, Clone, PartialEq)]
pub enum Step<T> {
    /// The guest waits for replies. There is at least one question, and no more than the remaining
    /// allowance.
    Asks(Vec<Question>),
    Ended(Result<T, Fault>),
}

/// A component that answers an instance with a skill and several model calls.
#[async_trait]
pub trait SkillModule: Send + Sync {
    async fn solve(
        &self,
        skill: &str,
        prompt: &str,
        conversation: &[Message],
        transcript: Transcript,
    ) -> Step<String>;
}

/// A component that proposes candidates.
#[async_trait]
pub trait ImproverModule: Send + Sync {
    async fn propose(&self, input: &ImproverInput, transcript: Transcript) -> Step<Proposals>;
}

/// An interpreter for harnesses and for improvers written in Python.
#[async_trait]
pub trait PythonRuntime: Send + Sync {
    /// Calls one function of `source`, with access to the model. The arguments and the result are
    /// JSON.
    async fn call(
        &self,
        source: &str,
        function: &str,
        arguments: &str,
        transcript: Transcript,
    ) -> Step<String>;
}

/// The input of an [`ImproverModule`] for one generation.
#[derive(Debug, Clone, Default)]
pub struct ImproverInput {
    pub is_code: bool,
    pub generation: u32,
    /// The maximum number of drafts to return.
    pub wanted: u32,
    pub parents: Vec<Parent>,
    pub failure_modes: Vec<FailureMode>,
    /// The last turn of each debate agent.
    pub debate: Vec<String>,
    /// The state that the module returned in the previous generation.
    pub state: String,
}

/// An artifact that a draft may be based on.
#[derive(Debug, Clone)]
pub struct Parent {
    pub text: String,
    pub score: f64,
    /// Its trials on training instances, newest first.
    pub trials: Vec<Trial>,
    /// The same trials, as the built-in strategies show them to the model.
    pub evidence: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Draft {
    Text(String),
    /// A model's raw reply, from which the text still has to be extracted.
    Reply(Reply),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Proposals {
    /// At most [`ImproverInput::wanted`] drafts, each with the index of its parent.
    pub drafts: Vec<(usize, Draft)>,
    pub state: String,
}
