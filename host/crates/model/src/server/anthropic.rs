//! Anthropic's Messages API, and servers that speak it. It takes no seed.

use std::sync::Arc;

use async_trait::async_trait;
use rase_core::{Call, Finish, ModelIdentity, Reply, Request, Speaker, text::printable};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Options, estimate_prompt_tokens, estimate_tokens,
    learnt::{Fact, Learnt},
    list_models,
    listing::{ListedModel, Listing},
    llamacpp,
    prompt_cache::{self, PromptCache},
    reported, served_name,
    tools::{self, Api},
};
use crate::{
    Backend, Delivery, ModelError, http::Endpoint, reasoning::Received, response::Response,
};

pub const DEFAULT_ADDRESS: &str = "https://api.anthropic.com";
/// The thinking budget in tokens, which is the minimum that the API allows.
const THINKING_BUDGET: u32 = 1024;

struct Messages {
    endpoint: Endpoint,
    identity: ModelIdentity,
    learnt: Learnt,
    cache: PromptCache,
}

#[derive(Deserialize)]
struct MessagesResponse {
    content: Option<Vec<Value>>,
    stop_reason: Option<String>,
    #[serde(default)]
    model: Value,
    #[serde(default)]
    usage: Value,
}

pub async fn connect(options: &Options) -> Result<Arc<dyn Backend>, ModelError> {
    if options.endpoint.is_none() && options.api_key.is_none() {
        return Err(ModelError::Setup(
            "the anthropic backend needs a server. Give `--endpoint http://HOST:PORT`, or set \
             ANTHROPIC_API_KEY to use Anthropic's own"
                .to_owned(),
        ));
    }
    let base = options.endpoint.as_deref().unwrap_or(DEFAULT_ADDRESS);
    let base = base.trim_end_matches('/').trim_end_matches("/v1");
    let endpoint =
        Endpoint::new(base, options.api_key.clone(), options.deadline, &options.allowed)?
            .for_anthropic();
    let (name, served) = choose_model(&endpoint, options.model.as_deref()).await?;
    let identity = ModelIdentity {
        backend: "anthropic".to_owned(),
        name,
        digest: None,
        context: options.context_within(served),
        simulated: false,
    };
    let (learnt, cache) = Default::default();
    Ok(Arc::new(Messages { endpoint, identity, learnt, cache }))
}

/// Returns the model's name, and its context if known. Anthropic does not list aliases, so a given name is checked only by
/// the run's first call. llama-server would answer that call whatever the name, so its name is
/// checked here.
async fn choose_model(
    endpoint: &Endpoint,
    named: Option<&str>,
) -> Result<(String, Option<u32>), ModelError> {
    let response = endpoint.get("/v1/models").await.map_err(|error| {
        ModelError::Setup(format!("{error}. Start the server, or correct --endpoint"))
    })?;
    let listed = match response.json::<Listing>() {
        Ok(listing) => listing.data,
        Err(error) if matches!(response.status, 300..=399 | 401) => return Err(error),
        Err(_) => Vec::new(),
    };
    let (server, available) =
        (&endpoint.display_url, list_models(listed.iter().map(|m| m.id.as_str())));
    match (named, listed.as_slice()) {
        (Some(name), [only])
            if only.owned_by.as_deref() == Some("llamacpp") && !llamacpp::is_named(only, name) =>
        {
            let name = printable(name);
            Err(ModelError::Setup(format!(
                "{server} serves {available}, not `{name}`. Leave out --model"
            )))
        }
        (Some(name), _) => {
            let context = match listed.iter().find(|model| model.id == name) {
                Some(model) => model.context(),
                None => {
                    let response = endpoint.get(&format!("/v1/models/{name}")).await.ok();
                    response.and_then(|alias| alias.json::<ListedModel>().ok()?.context())
                }
            };
            Ok((name.to_owned(), context))
        }
        (None, [only]) => Ok((only.id.clone(), only.context())),
        (None, _) => {
            Err(ModelError::Setup(format!("{server} lists {available}. Name one with --model")))
        }
    }
}

impl Messages {
    /// Returns the request's body, and each way in which it departs from the request.
    fn body(&self, request: &Request, last_shared: usize) -> (Value, Vec<String>) {
        let (system, turns): (Vec<_>, Vec<_>) =
            request.messages.iter().partition(|message| message.role == Speaker::System);
        let system: Vec<&str> = system.iter().map(|message| message.content.as_str()).collect();
        let mut body = json!({
            "model": self.identity.name,
            "system": system.join("\n\n"),
            "messages": Api::Anthropic.messages(turns),
            "max_tokens": request.max_reply_tokens,
        });
        Api::Anthropic.offer(&request.tools, &mut body);
        if self.learnt.takes("cache_control") {
            prompt_cache::mark(match last_shared.checked_sub(system.len()) {
                Some(turn) => &mut body["messages"][turn]["content"],
                None => &mut body["system"],
            });
        }
        if let Some(mut schema) =
            request.schema.clone().filter(|_| self.learnt.takes("output_config"))
        {
            // The API takes no limit on a string's length.
            let properties = schema["properties"].as_object_mut().into_iter().flatten();
            for property in properties.filter_map(|(_, property)| property.as_object_mut()) {
                property.shift_remove("maxLength");
            }
            body["output_config"] =
                json!({ "format": { "type": "json_schema", "schema": schema } });
        }
        let lacks = |mode| self.learnt.has(Fact::Lacks(mode));
        let disables =
            !request.think && self.learnt.has(Fact::ThinksByDefault) && !lacks("disabled");
        // Newer models choose how long to think, and older ones must be told.
        if request.think && lacks("adaptive") {
            body["thinking"] = json!({ "type": "enabled", "budget_tokens": THINKING_BUDGET });
        } else if request.think || disables {
            body["thinking"] = json!({ "type": if disables { "disabled" } else { "adaptive" } });
        }
        if !request.think && self.learnt.takes("temperature") {
            body["temperature"] = request.temperature.into();
        }
        let adaptations = [
            (body["temperature"].is_null(), "no `temperature`"),
            (request.schema.is_some() && body["output_config"].is_null(), "no `output_config`"),
            (disables, "`thinking` is disabled"),
        ];
        let made = adaptations.into_iter().filter(|(is_made, _)| *is_made);
        (body, made.map(|(_, text)| text.to_owned()).collect())
    }

    /// What `response` shows that the server does not take of `sent`, if anything.
    fn objection(sent: &Value, response: &Response) -> Option<Fact> {
        if sent.get("temperature").is_some() && response.refuses("temperature") {
            return Some(Fact::Refuses("temperature"));
        }
        if prompt_cache::is_refused(sent, response) {
            return Some(Fact::Refuses("cache_control"));
        }
        if sent.get("output_config").is_some() && response.refuses_schema() {
            return Some(Fact::Refuses("output_config"));
        }
        let is_refused =
            |mode: &&str| sent["thinking"]["type"] == *mode && response.objects_to(&[mode]);
        ["adaptive", "disabled"].into_iter().find(is_refused).map(Fact::Lacks)
    }
}

#[async_trait]
impl Backend for Messages {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        4
    }

    fn origin(&self) -> Option<String> {
        Some(crate::origin(&self.endpoint.display_url))
    }

    fn has_tools(&self) -> bool {
        true
    }

    async fn complete(&self, call: &Call, _: u32) -> Result<Delivery, ModelError> {
        let (request, name) = (&call.request, &self.identity.name);
        let last_shared = self.cache.last_shared(&request.messages);
        let (response, adaptations) = loop {
            let (body, adaptations) = self.body(request, last_shared);
            if body["thinking"]["type"] == "enabled" && request.max_reply_tokens <= THINKING_BUDGET
            {
                return Err(ModelError::Setup(format!(
                    "`{}` needs over {THINKING_BUDGET} tokens to think. Raise --max-reply-tokens, or \
                     leave out --think",
                    printable(name)
                )));
            }
            let response = self.endpoint.post("/v1/messages", &body).await?;
            match Self::objection(&body, &response) {
                Some(fact) => self.learnt.add(name, fact),
                None => break (response, adaptations),
            }
        };
        if let Some(reply) = response.unanswered() {
            return Ok(Delivery { adaptations, ..reply.into() });
        }
        if let Some(reply) = tools::check_response(request, &response)? {
            return Ok(Delivery { adaptations, ..reply.into() });
        }
        let MessagesResponse { content, stop_reason, model, usage } = response.json()?;
        let blocks =
            |kind: &'static str| content.iter().flatten().filter(move |b| b["type"] == kind);
        // A block holds its text under its own type's name.
        let [text, reasoning] = ["text", "thinking"]
            .map(|kind| String::from_iter(blocks(kind).filter_map(|block| block[kind].as_str())));
        let text = tools::with_calls(&text, blocks("tool_use"));
        let finish = match stop_reason.as_deref() {
            Some("max_tokens" | "model_context_window_exceeded") => Finish::Truncated,
            Some("refusal") => Finish::Refused,
            Some("end_turn" | "stop_sequence" | "tool_use") => Finish::Complete,
            None if !text.is_empty() => Finish::Complete,
            _ => return Err(response.failed_midway()),
        };
        if !request.think && blocks("thinking").chain(blocks("redacted_thinking")).count() > 0 {
            self.learnt.add(name, Fact::ThinksByDefault);
        }
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let inputs = inputs.into_iter().filter_map(|key| reported(&usage[key]));
        let reply = Reply::from(Received {
            content: &text,
            reasoning: &reasoning,
            finish,
            prompt_tokens: inputs
                .reduce(u64::saturating_add)
                .unwrap_or_else(|| estimate_prompt_tokens(request)),
            reply_tokens: reported(&usage["output_tokens"])
                .unwrap_or_else(|| estimate_tokens([text.as_str(), &reasoning])),
        });
        Ok(Delivery { reply, served_by: served_name(&model), adaptations })
    }
}
