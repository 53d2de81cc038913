//! One exchange with a model.

use std::{fmt, iter::Sum, ops::AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Chat, Digest, Tool, ToolCall};

/// The part of a run that makes a call. Costs are reported by role.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Checks that a model answers, and how fast, before the run starts.
    Probe,
    Solver,
    Debate,
    Improver,
    Meta,
    Judge,
}

impl Role {
    /// The model that takes this role's calls. A probe may go to any: see [`Call::model_role`].
    pub fn model_role(self) -> ModelRole {
        match self {
            Self::Probe | Self::Solver => ModelRole::Solver,
            Self::Debate | Self::Improver | Self::Meta => ModelRole::Improver,
            Self::Judge => ModelRole::Judge,
        }
    }
}

/// A role that may have a model of its own.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ModelRole {
    Solver,
    Improver,
    Judge,
}

impl ModelRole {
    pub const ALL: [Self; 3] = [Self::Solver, Self::Improver, Self::Judge];

    /// Rewrites the solver's flags in a message as this role's.
    pub fn with_own_flags(self, message: &str) -> String {
        const NAMES: [&str; 7] =
            ["backend", "model", "endpoint", "key-env", "context", "think", "rpm"];
        if self == Self::Solver {
            return message.to_owned();
        }
        let message = message.replace("--max-reply-tokens", &format!("--{self}-reply-tokens"));
        let rename =
            |text: String, name| text.replace(&format!("--{name}"), &format!("--{self}-{name}"));
        NAMES.into_iter().fold(message, rename)
    }
}

impl fmt::Display for ModelRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Solver => "solver",
            Self::Improver => "improver",
            Self::Judge => "judge",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Assistant,
    /// The result of a tool call. Results come in the order of their calls.
    Tool,
}

/// One chat turn, in the shape that model servers take.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub role: Speaker,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
}

impl Message {
    pub fn new(role: Speaker, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), tool_calls: Vec::new() }
    }

    pub fn system(content: impl Into<String>) -> Self {
        Self::new(Speaker::System, content)
    }

    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Speaker::User, content)
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new(Speaker::Assistant, content)
    }

    pub fn tool(content: impl Into<String>) -> Self {
        Self::new(Speaker::Tool, content)
    }

    /// The content, and then each tool call in text form on a line of its own.
    pub fn text_with_calls(&self) -> String {
        let content = Some(self.content.clone()).filter(|text| !text.is_empty());
        let calls = self.tool_calls.iter().map(ToolCall::to_string);
        Vec::from_iter(content.into_iter().chain(calls)).join("\n")
    }

    /// The message for a model that gets its tools as text.
    pub fn in_text_form(&self) -> Self {
        match self.role {
            Speaker::Tool => Self::user(format!("Result: {}", self.content)),
            role => Self::new(role, self.text_with_calls()),
        }
    }

    /// The conversation for a model that has no system role.
    pub fn with_system_in_first_turn(messages: &[Self]) -> Vec<Self> {
        let (mut opening, mut turns): (Vec<_>, Vec<_>) =
            messages.iter().cloned().partition(|message| message.role == Speaker::System);
        opening.extend(
            turns.first().is_some_and(|turn| turn.role == Speaker::User).then(|| turns.remove(0)),
        );
        let texts = Vec::from_iter(opening.into_iter().map(|message| message.content));
        turns.insert(0, Self::user(texts.join("\n\n")));
        turns
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The conversation. It always starts with a system message, because servers differ in the
    /// default that they would insert.
    pub messages: Vec<Message>,
    pub temperature: f64,
    pub max_reply_tokens: u32,
    /// Whether the model is asked to reason before it answers.
    pub think: bool,
    /// A JSON Schema that the reply must match, if the backend can enforce one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<serde_json::Value>,
    /// The tools that the server's own API is to offer. The reply has their calls in text form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
}

impl Request {
    /// Makes a request at temperature 0, with no thinking and no schema.
    pub fn plain(messages: Vec<Message>, max_reply_tokens: u32) -> Self {
        let (schema, tools) = Default::default();
        Self { messages, temperature: 0.0, max_reply_tokens, think: false, schema, tools }
    }

    /// The hash of what the model is shown.
    pub fn chat_hash(&self) -> Digest {
        Digest::of(&Chat { messages: self.messages.clone(), tools: self.tools.clone() })
    }

    /// An upper bound on the tokens of this request and its reply. It relies on a token never being
    /// shorter than a byte.
    pub fn max_cost(&self) -> Cost {
        const TEMPLATE_TOKENS: usize = 64;
        const TOKENS_PER_TURN: usize = 8;
        /// A server explains tool calls to its model in a text of its own.
        const TOOL_PROMPT_TOKENS: usize = 600;
        let turns: usize = self.messages.iter().map(|m| m.content.len() + TOKENS_PER_TURN).sum();
        // Some servers put a schema into the prompt.
        let schema = self.schema.as_ref().map_or(0, |schema| schema.to_string().len());
        let calls = self.messages.iter().flat_map(|message| &message.tool_calls);
        let declared =
            self.tools.iter().map(|tool| json!(tool)).chain(calls.map(|call| json!(call)));
        let tools: usize = declared.map(|json| json.to_string().len() + TEMPLATE_TOKENS).sum();
        let tool_prompt = if self.tools.is_empty() { 0 } else { TOOL_PROMPT_TOKENS };
        let prompt_tokens = (TEMPLATE_TOKENS + turns + schema + tools + tool_prompt) as u64;
        Cost { calls: 1, prompt_tokens, reply_tokens: self.max_reply_tokens.into() }
    }
}

/// A request, with the fields that distinguish it from other calls with the same request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub role: Role,
    pub request: Request,
    /// The index of this sample, when the same request is sampled several times.
    pub sample: u32,
    /// The number of earlier replies to this request that could not be parsed.
    pub reask: u32,
    /// The instance's prompt, if the request may wrap it in other text. Only a simulated model
    /// reads it.
    #[serde(skip)]
    pub subject: Option<String>,
    /// The reply that a simulated model must give. No real model is sent it.
    #[serde(skip)]
    pub simulated_reply: Option<String>,
    /// The number of earlier turns, if the call is a turn of an episode. Only a simulated model
    /// reads it.
    #[serde(skip)]
    pub turn: Option<usize>,
}

impl Call {
    pub fn new(role: Role, request: Request) -> Self {
        let (subject, simulated_reply, turn) = Default::default();
        Self { role, request, sample: 0, reask: 0, subject, simulated_reply, turn }
    }

    /// Makes a probe of one role's model. Its `sample` tells the roles apart.
    pub fn probe(role: ModelRole, request: Request) -> Self {
        Self { sample: role as u32, ..Self::new(Role::Probe, request) }
    }

    /// The role whose model takes this call.
    pub fn model_role(&self) -> ModelRole {
        let probed = ModelRole::ALL.get(self.sample as usize).filter(|_| self.role == Role::Probe);
        probed.copied().unwrap_or(self.role.model_role())
    }

    /// Hashes the call and the model. A run sends calls with equal keys only once.
    pub fn key(&self, model: &ModelIdentity) -> Digest {
        Digest::of(&(&model.name, &model.digest, self))
    }
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Finish {
    Complete,
    /// The reply was cut off by the token limit, a full context, or the server.
    Truncated,
    /// The prompt did not fit the context, so nothing was written.
    Overflow,
    /// A skill module or a harness gave no answer. The text says why.
    Failed,
    /// A content filter or the model declined the prompt. That says nothing of the skill.
    Refused,
}

impl Finish {
    /// For each way in which some of these trials gave no whole answer: their number, and a clause
    /// with the remedy.
    pub fn describe_unfinished(finishes: &[Self]) -> Vec<(Self, usize, String)> {
        let kinds = [
            (Self::Truncated, "were truncated and scored 0; --max-reply-tokens raises the cap"),
            (Self::Overflow, "overflowed the context and scored 0; --context raises it"),
            (Self::Failed, "gave no answer and scored 0; their trajectories say why"),
            (Self::Refused, "were refused by the server; another --model may take them"),
        ];
        let described = kinds.into_iter().map(|(kind, what)| {
            let count = finishes.iter().filter(|&&finish| finish == kind).count();
            (kind, count, format!("{count} of {} trials {what}", finishes.len()))
        });
        described.filter(|(_, count, _)| *count > 0).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    pub text: String,
    /// The model's reasoning before it answered. It is never scored.
    pub reasoning: String,
    pub finish: Finish,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
}

impl Reply {
    /// Makes a reply that cost no tokens.
    pub fn unpaid(text: impl Into<String>, finish: Finish) -> Self {
        let (text, reasoning) = (text.into(), String::new());
        Self { text, reasoning, finish, prompt_tokens: 0, reply_tokens: 0 }
    }

    pub fn overflow() -> Self {
        Self::unpaid("", Finish::Overflow)
    }

    /// Whether the model thought, openly or until its cap with nothing to show.
    pub fn shows_thinking(&self) -> bool {
        !self.reasoning.is_empty() || (self.finish == Finish::Truncated && self.text.is_empty())
    }

    pub fn cost(&self) -> Cost {
        Cost { calls: 1, prompt_tokens: self.prompt_tokens, reply_tokens: self.reply_tokens }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub calls: u64,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
}

impl Cost {
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.reply_tokens)
    }
}

// Token counts come from a server and may be absurdly large, so the sums saturate.
impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.reply_tokens = self.reply_tokens.saturating_add(other.reply_tokens);
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        let mut total = Self::default();
        costs.for_each(|cost| total += cost);
        total
    }
}

/// The identity of a model, as exactly as its backend can report it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModelIdentity {
    pub backend: String,
    pub name: String,
    /// A hash of the weights. For a llama-server that was already running, it is the parameter
    /// count and the size in bytes.
    pub digest: Option<String>,
    /// The size of the context window for one request, in tokens.
    pub context: u32,
    pub simulated: bool,
}

impl ModelIdentity {
    /// Whether the model has under 4 billion parameters, going by its server or its name. One whose
    /// size is unknown counts as small only if it is embedded.
    pub fn is_small(&self) -> bool {
        const MAX_SMALL_PARAMETERS: f64 = 4e9;
        let shape = self.digest.as_deref().and_then(|digest| digest.strip_prefix("shape:"));
        let served = shape.and_then(|shape| shape.split('-').next()?.parse().ok());
        let name = self.name.to_lowercase();
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
        let mut named = words.map(|word| word.trim_end_matches(".gguf")).filter_map(|word| {
            let (number, unit) = word.split_at_checked(word.len().checked_sub(1)?)?;
            let scale = [("b", 1e9), ("m", 1e6)].into_iter().find(|(known, _)| *known == unit)?.1;
            // A name such as `qwen2.5-1m` states a context, and no model is that small.
            Some(number.parse::<f64>().ok()? * scale).filter(|parameters| *parameters >= 5e7)
        });
        served.or(named.next()).map_or(self.backend == "embedded", |n| n < MAX_SMALL_PARAMETERS)
    }
}

impl fmt::Display for ModelIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}, context {}", self.name, self.backend, self.context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_small(backend: &str, name: &str, digest: Option<&str>) -> bool {
        let (backend, name, digest) = (backend.into(), name.into(), digest.map(String::from));
        ModelIdentity { backend, name, digest, context: 8192, simulated: false }.is_small()
    }

    #[test]
    fn a_models_size_is_read_from_its_server_or_its_name() {
        for name in ["SmolLM2-1.7B-Instruct", "smollm2:360m", "llama3.2:3b", "gemma-2b.gguf"] {
            assert!(is_small("ollama", name, None), "{name}");
        }
        for name in ["qwen2.5:7b", "Qwen3-30B-A3B", "mixtral:8x7b", "gpt-5", "qwen-turbo-1m"] {
            assert!(!is_small("openai", name, None), "{name}");
        }
        assert!(is_small("llamacpp", "model", Some("shape:1711376384-1820414656")));
        assert!(is_small("embedded", "./weights", None));
    }
}
