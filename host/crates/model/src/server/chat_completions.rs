//! The `/chat/completions` protocol, which OpenAI, vLLM and llama-server share.

use async_trait::async_trait;
use rase_core::{Call, Finish, Message, ModelIdentity, Reply, Request, Speaker};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    estimate_prompt_tokens, estimate_tokens,
    learnt::{Fact, Learnt},
    reported, served_name,
    spawned::SpawnedServer,
    spent_on_thinking,
};
use crate::{
    Backend, Delivery, ModelError, http::Endpoint, reasoning::Received, response::Response,
};

/// The values of `reasoning_effort` that are tried, in turn, on a model that should not think.
const LEAST_EFFORTS: [&str; 3] = ["none", "minimal", "low"];
/// How OpenRouter, vLLM, SGLang, DeepSeek and others end a reply that they failed to finish.
const FAILED_FINISHES: [&str; 4] = ["error", "abort", "insufficient_system_resource", "timeout"];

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

pub(super) struct ChatCompletions {
    pub endpoint: Endpoint,
    pub path: &'static str,
    pub identity: ModelIdentity,
    pub concurrency: usize,
    /// Whether the server passes `chat_template_kwargs` on to the model's template.
    pub has_template_switch: bool,
    pub learnt: Learnt,
    /// The server that this process started, if any. It stops when the backend is dropped.
    pub _server: Option<SpawnedServer>,
}

impl ChatCompletions {
    /// Returns the request's body, and each way in which it departs from the request.
    fn body(&self, request: &Request, seed: u32) -> (Value, Vec<String>) {
        let mut body = json!({ "model": self.identity.name, "messages": request.messages });
        let mut adaptations = Vec::new();
        if !self.learnt.takes("system") {
            body["messages"] = json!(with_system_in_first_turn(&request.messages));
            adaptations.push("the system text is in the first turn".to_owned());
        }
        let cap =
            if self.learnt.takes("max_tokens") { "max_tokens" } else { "max_completion_tokens" };
        body[cap] = request.max_reply_tokens.into();
        let format = request.schema.as_ref().map(|schema| {
            let named = json!({ "name": "reply", "strict": true, "schema": schema });
            json!({ "type": "json_schema", "json_schema": named })
        });
        let effort = if request.think { Some("medium") } else { self.least_effort() };
        let effort = effort.filter(|_| !self.has_template_switch);
        for (name, value) in [
            ("temperature", Some(request.temperature.into())),
            ("seed", Some(seed.into())),
            ("response_format", format),
            ("reasoning_effort", effort.map(Value::from)),
        ] {
            match value {
                Some(value) if self.learnt.takes(name) => body[name] = value,
                Some(_) => adaptations.push(format!("no `{name}`")),
                None => {}
            }
        }
        if self.has_template_switch {
            body["chat_template_kwargs"] = json!({ "enable_thinking": request.think });
        } else if let Some(effort) = body["reasoning_effort"].as_str().filter(|_| !request.think) {
            adaptations.push(format!("`reasoning_effort` is {effort}"));
        }
        (body, adaptations)
    }

    fn least_effort(&self) -> Option<&'static str> {
        let thinks = self.learnt.has(Fact::ThinksByDefault);
        LEAST_EFFORTS.into_iter().find(|effort| thinks && !self.learnt.has(Fact::Lacks(effort)))
    }

    /// What `response` shows that the server does not take of `sent`, if anything.
    fn objection(sent: &Value, response: &Response) -> Option<Fact> {
        let has = |name: &str| sent.get(name).is_some();
        let least = LEAST_EFFORTS.into_iter().find(|effort| sent["reasoning_effort"] == *effort);
        if let Some(effort) = least.filter(|_| response.objects_to(&["reasoning", "thinking"])) {
            return Some(Fact::Lacks(effort));
        }
        let names = ["max_tokens", "temperature", "seed", "reasoning_effort"];
        let named = names.into_iter().find(|name| has(name) && response.refuses(name));
        let schema = has("response_format") && response.refuses_schema();
        let system = sent["messages"][0]["role"] == "system" && response.refuses_system_role();
        let others = schema.then_some("response_format").or(system.then_some("system"));
        named.or(others).map(Fact::Refuses)
    }
}

fn with_system_in_first_turn(messages: &[Message]) -> Vec<Message> {
    let (mut opening, mut turns): (Vec<_>, Vec<_>) =
        messages.iter().cloned().partition(|message| message.role == Speaker::System);
    opening.extend(
        turns.first().is_some_and(|turn| turn.role == Speaker::User).then(|| turns.remove(0)),
    );
    let texts = Vec::from_iter(opening.into_iter().map(|message| message.content));
    turns.insert(0, Message::user(texts.join("\n\n")));
    turns
}

/// Reads the reply to `request`. Returns `None` if the server failed to finish it.
fn read_reply(completion: &Value, request: &Request) -> Option<Reply> {
    let (choice, usage) = (completion["choices"].get(0)?, &completion["usage"]);
    let message = &choice["message"];
    let content = text_of(&message["content"]);
    let reasoning = ["reasoning_content", "reasoning"].iter().find_map(|key| message[key].as_str());
    let reasoning = reasoning.unwrap_or_default();
    let has_refusal = message["refusal"].as_str().is_some_and(|text| !text.is_empty());
    let finish = match choice["finish_reason"].as_str().unwrap_or_default() {
        reason if reason.starts_with("content_filter") || has_refusal => Finish::Refused,
        _ if !choice["error"].is_null() || !completion["error"].is_null() => return None,
        reason if FAILED_FINISHES.iter().any(|failure| reason.contains(failure)) => return None,
        "length" | "max_tokens" | "model_length" => Finish::Truncated,
        "stop" | "tool_calls" if message.is_object() => Finish::Complete,
        // Servers have many other words for a normal end, but a reply that ended so has a text.
        _ if content.is_empty() => return None,
        _ => Finish::Complete,
    };
    Some(Reply::from(Received {
        content: &content,
        reasoning,
        finish,
        prompt_tokens: reported(&usage["prompt_tokens"])
            .unwrap_or_else(|| estimate_prompt_tokens(request)),
        reply_tokens: reported(&usage["completion_tokens"])
            .unwrap_or_else(|| estimate_tokens([content.as_str(), reasoning])),
    }))
}

#[async_trait]
impl Backend for ChatCompletions {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        let (request, name) = (&call.request, &self.identity.name);
        let (response, adaptations) = loop {
            let (body, adaptations) = self.body(request, seed);
            let response = self.endpoint.post(self.path, &body).await?;
            match Self::objection(&body, &response) {
                Some(fact) => self.learnt.add(name, fact),
                None => break (response, adaptations),
            }
        };
        let (reply, completion) = match response.unanswered() {
            Some(reply) => (reply, Value::Null),
            None if response.objects_to(&["model output limit was reached"]) => {
                (spent_on_thinking(request), Value::Null)
            }
            None => {
                let completion = response.json()?;
                let reply = read_reply(&completion, request);
                (reply.ok_or_else(|| response.failed_midway())?, completion)
            }
        };
        let hidden = &completion["usage"]["completion_tokens_details"]["reasoning_tokens"];
        if !request.think && (reply.shows_thinking() || reported(hidden).is_some()) {
            self.learnt.add(name, Fact::ThinksByDefault);
        }
        Ok(Delivery { reply, served_by: served_name(&completion["model"]), adaptations })
    }
}

/// Content is a string, null, or a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}
