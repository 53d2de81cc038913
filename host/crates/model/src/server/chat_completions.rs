//! The `/chat/completions` protocol, which OpenAI, vLLM and llama-server share.

use async_trait::async_trait;
use rase_core::{Call, Finish, Message, ModelIdentity, Reply, Request};
use serde_json::{Value, json};
use tokio::sync::RwLock;

use super::{
    estimate_prompt_tokens, estimate_tokens,
    learnt::{Fact, Learnt},
    prompt_cache::{self, PromptCache},
    reported, served_name,
    spawned::SpawnedServer,
    spent_on_thinking,
    tools::{self, Api},
};
use crate::{
    Backend, Delivery, ModelError, SYSTEM_IN_FIRST_TURN, http::Endpoint, reasoning::Received,
    response::Response,
};

/// The values of `reasoning_effort` that are tried, in turn, on a model that should not think.
const LEAST_EFFORTS: [&str; 3] = ["none", "minimal", "low"];
/// How OpenRouter, vLLM, SGLang, DeepSeek and others end a reply that they failed to finish.
const FAILED_FINISHES: [&str; 4] = ["error", "abort", "insufficient_system_resource", "timeout"];

pub(super) struct ChatCompletions {
    endpoint: Endpoint,
    path: &'static str,
    identity: ModelIdentity,
    pub concurrency: usize,
    /// Whether the server passes `chat_template_kwargs` on to the model's template.
    pub has_template_switch: bool,
    pub has_tools: bool,
    learnt: Learnt,
    /// It is there if the model caches only on request.
    cache: Option<PromptCache>,
    /// A request holds this for writing if it must be the only one on the server.
    traffic: RwLock<()>,
    /// The server that this process started, if any. It stops when the backend is dropped.
    pub server: Option<SpawnedServer>,
}

impl ChatCompletions {
    pub fn new(endpoint: Endpoint, path: &'static str, identity: ModelIdentity) -> Self {
        Self {
            // This is how OpenRouter names Anthropic's models.
            cache: identity.name.starts_with("anthropic/").then(PromptCache::default),
            endpoint,
            path,
            identity,
            concurrency: 8,
            has_template_switch: false,
            has_tools: true,
            learnt: Learnt::default(),
            traffic: RwLock::default(),
            server: None,
        }
    }

    /// The slots of a llama-server may share one context. A request that the others crowded out of it
    /// is sent again alone.
    async fn post(&self, body: &Value) -> Result<Response, ModelError> {
        let among_others = self.traffic.read().await;
        let response = self.endpoint.post(self.path, body).await?;
        drop(among_others);
        if !response.is_crowded_out() {
            return Ok(response);
        }
        let _alone = self.traffic.write().await;
        self.endpoint.post(self.path, body).await
    }

    /// Returns the request's body, and each way in which it departs from the request.
    fn body(
        &self,
        request: &Request,
        seed: u32,
        last_shared: Option<usize>,
    ) -> (Value, Vec<String>) {
        let messages = Api::Openai.messages(&request.messages);
        let mut body = json!({ "model": self.identity.name, "messages": messages });
        Api::Openai.offer(&request.tools, &mut body);
        let mut adaptations = Vec::new();
        if !self.learnt.takes("system") {
            body["messages"] =
                Api::Openai.messages(&Message::with_system_in_first_turn(&request.messages));
            adaptations.push(SYSTEM_IN_FIRST_TURN.to_owned());
        } else if let Some(index) = last_shared.filter(|_| self.learnt.takes("cache_control")) {
            prompt_cache::mark(&mut body["messages"][index]["content"]);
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
        if prompt_cache::is_refused(sent, response) {
            return Some(Fact::Refuses("cache_control"));
        }
        let names = ["max_tokens", "temperature", "seed", "reasoning_effort"];
        let named = names.into_iter().find(|name| has(name) && response.refuses(name));
        let schema = has("response_format") && response.refuses_schema();
        let system = sent["messages"][0]["role"] == "system" && response.refuses_system_role();
        let others = schema.then_some("response_format").or(system.then_some("system"));
        named.or(others).map(Fact::Refuses)
    }
}

/// Reads the reply to `request`. Returns `None` if the server failed to finish it.
fn read_reply(completion: &Value, request: &Request) -> Option<Reply> {
    let (choice, usage) = (completion["choices"].get(0)?, &completion["usage"]);
    let message = &choice["message"];
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let content = tools::with_calls(&text_of(&message["content"]), calls);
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
    let [prompt, written, total] =
        ["prompt_tokens", "completion_tokens", "total_tokens"].map(|key| reported(&usage[key]));
    // Gemini counts its thinking in the total alone, and charges for it.
    let beyond_prompt = total.zip(prompt).and_then(|(total, prompt)| total.checked_sub(prompt));
    Some(Reply::from(Received {
        content: &content,
        reasoning,
        finish,
        prompt_tokens: prompt.unwrap_or_else(|| estimate_prompt_tokens(request)),
        reply_tokens: written
            .max(beyond_prompt.filter(|&tokens| tokens > 0))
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

    fn origin(&self) -> Option<String> {
        Some(crate::origin(&self.endpoint.display_url))
    }

    fn has_tools(&self) -> bool {
        self.has_tools
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        let (request, name) = (&call.request, &self.identity.name);
        let last_shared = self.cache.as_ref().map(|cache| cache.last_shared(&request.messages));
        let (response, adaptations) = loop {
            let (body, adaptations) = self.body(request, seed, last_shared);
            let response = self.post(&body).await?;
            match Self::objection(&body, &response) {
                Some(fact) => self.learnt.add(name, fact),
                None => break (response, adaptations),
            }
        };
        let (reply, completion) = match response.unanswered() {
            Some(reply) => (reply, Value::Null),
            None if let Some(reply) = tools::check_response(request, &response)? => {
                (reply, Value::Null)
            }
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
