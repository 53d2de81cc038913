//! Anthropic's Messages API, and servers that speak it. It takes no seed.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use async_trait::async_trait;
use rase_core::{Call, Finish, ModelIdentity, Reply, Request, Speaker, text::printable};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Options, chat_completions::Listing, list_models, llamacpp};
use crate::{
    Backend, DEFAULT_CONTEXT, ModelError,
    http::{Endpoint, Response},
    reasoning::Received,
};

const ANTHROPIC: &str = "https://api.anthropic.com";
/// The thinking budget in tokens, which is the minimum that the API allows.
const THINKING_BUDGET: u32 = 1024;

struct Messages {
    endpoint: Endpoint,
    identity: ModelIdentity,
    refuses_temperature: AtomicBool,
    refuses_schema: AtomicBool,
    /// Newer models choose how long to think, and older ones must be told.
    needs_thinking_budget: AtomicBool,
}

#[derive(Deserialize)]
struct MessagesResponse {
    content: Option<Vec<Value>>,
    stop_reason: Option<String>,
    usage: Usage,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: u64,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: u64,
}

pub async fn connect(options: &Options) -> Result<Arc<dyn Backend>, ModelError> {
    if options.endpoint.is_none() && options.api_key.is_none() {
        return Err(ModelError::Setup(
            "the anthropic backend needs a server. Give `--endpoint http://HOST:PORT`, or set \
             ANTHROPIC_API_KEY to use Anthropic's own"
                .to_owned(),
        ));
    }
    let base = options.endpoint.as_deref().unwrap_or(ANTHROPIC);
    let base = base.trim_end_matches('/').trim_end_matches("/v1");
    let endpoint =
        Endpoint::new(base, options.api_key.clone(), options.deadline, &options.allowed)?
            .for_anthropic();
    let identity = ModelIdentity {
        backend: "anthropic".to_owned(),
        name: model_name(&endpoint, options.model.as_deref()).await?,
        digest: None,
        context: options.context.unwrap_or(DEFAULT_CONTEXT),
        simulated: false,
    };
    let [refuses_temperature, refuses_schema, needs_thinking_budget] = Default::default();
    Ok(Arc::new(Messages {
        endpoint,
        identity,
        refuses_temperature,
        refuses_schema,
        needs_thinking_budget,
    }))
}

/// Chooses the model's name. Anthropic does not list aliases, so a given name is checked only by
/// the run's first call. llama-server would answer that call whatever the name, so its name is
/// checked here.
async fn model_name(endpoint: &Endpoint, named: Option<&str>) -> Result<String, ModelError> {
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
        (Some(name), _) => Ok(name.to_owned()),
        (None, [only]) => Ok(only.id.clone()),
        (None, _) => {
            Err(ModelError::Setup(format!("{server} lists {available}. Name one with --model")))
        }
    }
}

impl Messages {
    fn body(&self, request: &Request) -> Value {
        let (system, turns): (Vec<_>, Vec<_>) =
            request.messages.iter().partition(|message| message.role == Speaker::System);
        let system: Vec<&str> = system.iter().map(|message| message.content.as_str()).collect();
        let mut body = json!({
            "model": self.identity.name,
            "system": system.join("\n\n"),
            "messages": turns,
            "max_tokens": request.max_reply_tokens,
        });
        if let Some(mut schema) =
            request.schema.clone().filter(|_| !self.refuses_schema.load(Relaxed))
        {
            // The API takes no limit on a string's length.
            let properties = schema["properties"].as_object_mut().into_iter().flatten();
            for property in properties.filter_map(|(_, property)| property.as_object_mut()) {
                property.shift_remove("maxLength");
            }
            body["output_config"] =
                json!({ "format": { "type": "json_schema", "schema": schema } });
        }
        if request.think {
            body["thinking"] = match self.needs_thinking_budget.load(Relaxed) {
                true => json!({ "type": "enabled", "budget_tokens": THINKING_BUDGET }),
                false => json!({ "type": "adaptive" }),
            };
        } else if !self.refuses_temperature.load(Relaxed) {
            body["temperature"] = request.temperature.into();
        }
        body
    }

    /// Checks whether `response` refuses a part of `sent`. If so, later requests leave that part
    /// out.
    fn learn_refusal(&self, sent: &Value, response: &Response) -> bool {
        if sent.get("temperature").is_some() && response.refuses("temperature") {
            if !self.refuses_temperature.swap(true, Relaxed) {
                let name = &self.identity.name;
                tracing::warn!("{name} refuses `temperature`, so requests go without it");
            }
            return true;
        }
        if sent.get("output_config").is_some() && response.refuses_schema() {
            self.refuses_schema.store(true, Relaxed);
            return true;
        }
        let is_too_old = sent["thinking"]["type"] == "adaptive"
            && response.status == 400
            && response.body.contains("adaptive");
        self.needs_thinking_budget.fetch_or(is_too_old, Relaxed);
        is_too_old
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

    async fn complete(&self, call: &Call, _: u32) -> Result<Reply, ModelError> {
        let response = loop {
            let body = self.body(&call.request);
            let response = self.endpoint.post("/v1/messages", &body).await?;
            if !self.learn_refusal(&body, &response) {
                break response;
            }
        };
        if response.is_overflow() {
            return Ok(Reply::overflow());
        }
        let MessagesResponse { content, stop_reason, usage } = response.json()?;
        // A block holds its text under its own type's name.
        let blocks = |kind: &str| -> String {
            let of_kind = content.iter().flatten().filter(|block| block["type"] == kind);
            of_kind.filter_map(|block| block[kind].as_str()).collect()
        };
        let is_truncated = matches!(
            stop_reason.as_deref(),
            Some("max_tokens" | "model_context_window_exceeded" | "refusal")
        );
        let cached = [usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
        Ok(Reply::from(Received {
            content: &blocks("text"),
            reasoning: &blocks("thinking"),
            finish: if is_truncated { Finish::Truncated } else { Finish::Complete },
            prompt_tokens: cached
                .into_iter()
                .flatten()
                .fold(usage.input_tokens, u64::saturating_add),
            reply_tokens: usage.output_tokens,
        }))
    }
}
