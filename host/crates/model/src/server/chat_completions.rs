//! The `/chat/completions` protocol, which OpenAI, vLLM and llama-server share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use rase_core::{Call, Finish, ModelIdentity, Reply, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{estimate_tokens, spawned::SpawnedServer};
use crate::{
    Backend, ModelError,
    http::{Endpoint, Response},
    reasoning::Received,
};

#[derive(Deserialize)]
pub(super) struct Listing {
    pub data: Vec<ListedModel>,
}

#[derive(Deserialize)]
pub(super) struct ListedModel {
    pub id: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub owned_by: Option<String>,
    /// vLLM's context size.
    pub max_model_len: Option<u32>,
    /// llama-server's metadata about the weights.
    #[serde(default)]
    meta: Value,
}

impl ListedModel {
    /// A fingerprint of the weights. It distinguishes sizes and quantisations, but not fine-tunes.
    pub fn shape(&self) -> Option<String> {
        let (parameters, bytes) = (self.meta["n_params"].as_u64()?, self.meta["size"].as_u64()?);
        Some(format!("shape:{parameters}-{bytes}"))
    }
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Value,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

/// Parameters that a server turned out to refuse. Reasoning models refuse the first two.
#[derive(Default)]
pub(super) struct RefusedParameters {
    max_tokens: AtomicBool,
    temperature: AtomicBool,
    seed: AtomicBool,
    response_format: AtomicBool,
}

pub(super) struct ChatCompletions {
    pub endpoint: Endpoint,
    pub path: &'static str,
    pub identity: ModelIdentity,
    pub concurrency: usize,
    /// Whether the server passes `chat_template_kwargs` on to the model's template.
    pub has_template_switch: bool,
    pub refused: RefusedParameters,
    /// The server that this process started, if any. It stops when the backend is dropped.
    pub _server: Option<SpawnedServer>,
}

impl ChatCompletions {
    fn body(&self, request: &Request, seed: u32) -> Value {
        let mut body = json!({ "model": self.identity.name, "messages": request.messages });
        let renamed = self.refused.max_tokens.load(Relaxed);
        body[if renamed { "max_completion_tokens" } else { "max_tokens" }] =
            request.max_reply_tokens.into();
        if !self.refused.temperature.load(Relaxed) {
            body["temperature"] = request.temperature.into();
        }
        if !self.refused.seed.load(Relaxed) {
            body["seed"] = seed.into();
        }
        if let Some(schema) = &request.schema
            && !self.refused.response_format.load(Relaxed)
        {
            let named = json!({ "name": "reply", "strict": true, "schema": schema });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": named });
        }
        if self.has_template_switch {
            body["chat_template_kwargs"] = json!({ "enable_thinking": request.think });
        } else if request.think {
            body["reasoning_effort"] = "medium".into();
        }
        body
    }

    /// Checks whether `response` refuses a parameter of `sent`. If so, later requests leave that
    /// parameter out.
    fn learn_refusal(&self, sent: &Value, response: &Response) -> bool {
        let RefusedParameters { max_tokens, temperature, seed, response_format } = &self.refused;
        let named = [("max_tokens", max_tokens), ("temperature", temperature), ("seed", seed)]
            .into_iter()
            .find(|(name, _)| sent.get(name).is_some() && response.refuses(name));
        let refuses_schema = sent.get("response_format").is_some() && response.refuses_schema();
        let named = named.or(refuses_schema.then_some(("response_format", response_format)));
        let Some((name, refused)) = named else { return false };
        if !refused.swap(true, Relaxed) {
            tracing::warn!("{} refuses `{name}`, so requests go without it", self.identity.name);
        }
        true
    }
}

#[async_trait]
impl Backend for ChatCompletions {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Reply, ModelError> {
        let response = loop {
            let body = self.body(&call.request, seed);
            let response = self.endpoint.post(self.path, &body).await?;
            if !self.learn_refusal(&body, &response) {
                break response;
            }
        };
        if response.is_overflow() {
            return Ok(Reply::overflow());
        }
        let Completion { choices, usage } = response.json()?;
        let Some(Choice { message, finish_reason }) = choices.first() else {
            return Err(ModelError::Doubtful(format!(
                "{} sent no choice",
                self.endpoint.display_url
            )));
        };
        let content = text_of(&message["content"]);
        let reasoning = ["reasoning_content", "reasoning"].iter().find_map(|k| message[k].as_str());
        let reasoning = reasoning.unwrap_or_default();
        let is_truncated = matches!(finish_reason.as_deref(), Some("length" | "content_filter"));
        let usage = usage.unwrap_or_default();
        let prompt = call.request.messages.iter().map(|message| message.content.as_str());
        Ok(Reply::from(Received {
            content: &content,
            reasoning,
            finish: if is_truncated { Finish::Truncated } else { Finish::Complete },
            prompt_tokens: usage.prompt_tokens.unwrap_or_else(|| estimate_tokens(prompt)),
            reply_tokens: (usage.completion_tokens)
                .unwrap_or_else(|| estimate_tokens([content.as_str(), reasoning])),
        }))
    }
}

/// Content is a string, null, or a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}
