//! Ollama's native API. Its OpenAI-compatible API silently truncates long prompts.

use async_trait::async_trait;
use rase_core::{Call, Finish, ModelIdentity, Reply, text::printable};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Options, estimate_prompt_tokens, estimate_tokens, list_models, reported, served_name,
    tools::{self, Api},
};
use crate::{
    AllowedEndpoints, Backend, DEFAULT_CONTEXT, Delivery, ModelError, http::Endpoint,
    reasoning::Received, without_credentials,
};

pub const DEFAULT_MODEL: &str = "qwen2.5:7b";
const DEFAULT_PORT: u16 = 11434;

/// The URL that a value of `OLLAMA_HOST` or `--endpoint` stands for.
pub fn address(setting: Option<&str>) -> String {
    let text = setting.unwrap_or_default().trim().trim_matches(['"', '\'']).trim();
    let (scheme, rest) = text.split_once("://").map_or((None, text), |(s, r)| (Some(s), r));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (host, port) = match authority.rsplit_once(':') {
        _ if authority.parse::<std::net::Ipv6Addr>().is_ok() => (format!("[{authority}]"), None),
        Some((host, port)) if port.parse::<u16>().is_ok() => (host.to_owned(), Some(port)),
        _ => (authority.to_owned(), None),
    };
    // A server told to listen everywhere is reached on loopback.
    let host = match host.as_str() {
        "" | "0.0.0.0" => "127.0.0.1",
        "[::]" => "[::1]",
        host => host,
    };
    let port = match (port, scheme) {
        (Some(port), _) => format!(":{port}"),
        (None, None) => format!(":{DEFAULT_PORT}"),
        (None, Some(_)) => String::new(),
    };
    let path = path.trim_end_matches('/').trim_end_matches("/v1");
    format!("{}://{host}{port}{path}", scheme.unwrap_or("http"))
}

/// Whether an Ollama answers at `url`.
pub async fn answers(url: &str, allowed: &AllowedEndpoints) -> bool {
    #[derive(Deserialize)]
    struct Listing {
        #[serde(rename = "models")]
        _models: Option<Vec<Model>>,
        /// llama-server imitates this listing, and adds OpenAI's.
        data: Option<Value>,
    }
    let Ok(endpoint) = Endpoint::new(url, None, Options::default().deadline, allowed) else {
        return false;
    };
    let Ok(response) = endpoint.get("/api/tags").await else { return false };
    response.body.contains("\"models\"")
        && response.json::<Listing>().is_ok_and(|l| l.data.is_none())
}

/// Lists the models of the Ollama server at `url`.
pub async fn describe(url: &str, allowed: &AllowedEndpoints) -> Result<String, ModelError> {
    let models =
        models_at(&Endpoint::new(url, None, Options::default().deadline, allowed)?).await?;
    if models.is_empty() {
        return Err(ModelError::Setup(format!(
            "it has no models. Run `ollama pull {DEFAULT_MODEL}`"
        )));
    }
    Ok(list_models(models.iter().map(|model| model.name.as_str())))
}

async fn models_at(endpoint: &Endpoint) -> Result<Vec<Model>, ModelError> {
    let tags = endpoint.get("/api/tags").await.and_then(|response| response.json::<Tags>());
    let tags = tags.map_err(|error| {
        ModelError::Setup(format!(
            "no Ollama answers: {error}. Start it with `ollama serve`, give its address with \
             --endpoint, or use `--backend embedded`"
        ))
    })?;
    Ok(tags.models.unwrap_or_default())
}

#[derive(Deserialize)]
struct Tags {
    models: Option<Vec<Model>>,
}

#[derive(Deserialize)]
struct Model {
    name: String,
    digest: Option<String>,
    /// The server to which Ollama forwards this model's prompts, if it is a cloud model.
    remote_host: Option<String>,
}

/// Holds a cloud model's server to the same rules as Ollama's own.
fn check_forwarding(name: &str, host: &str, options: &Options) -> Result<(), ModelError> {
    let forwards = format!(
        "Ollama sends the prompts of `{}` to {}",
        printable(name),
        printable(&without_credentials(host))
    );
    if options.offline || !options.allowed.allows(host) {
        return Err(ModelError::Setup(format!(
            "{forwards}, which --offline or the policy forbids. Choose a local model with --model"
        )));
    }
    tracing::warn!("{forwards}");
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    capabilities: Vec<String>,
    model_info: Map<String, Value>,
}

/// Ollama leaves out every field that is zero or empty.
#[derive(Deserialize)]
struct Chat {
    message: ChatMessage,
    #[serde(default)]
    done: bool,
    done_reason: Option<String>,
    error: Option<Value>,
    #[serde(default)]
    model: Value,
    #[serde(default)]
    prompt_eval_count: Value,
    #[serde(default)]
    eval_count: Value,
}

#[derive(Deserialize)]
struct ChatMessage {
    content: Option<String>,
    thinking: Option<String>,
    tool_calls: Option<Vec<Value>>,
}

pub struct Ollama {
    endpoint: Endpoint,
    identity: ModelIdentity,
    gpu_layers: Option<u32>,
    can_think: bool,
    has_tools: bool,
    /// Whether the model takes only a level of thinking, and cannot stop.
    has_thinking_levels: bool,
    remote_host: Option<String>,
}

impl Ollama {
    pub async fn connect(options: &Options) -> Result<Self, ModelError> {
        let endpoint = Endpoint::new(
            &address(options.endpoint.as_deref()),
            options.api_key.clone(),
            options.deadline,
            &options.allowed,
        )?;
        let name = options.model.as_deref().unwrap_or(DEFAULT_MODEL);
        let models = models_at(&endpoint).await?;
        let tagged = format!("{name}:latest");
        let is_wanted =
            |model: &&Model| [name, &tagged].iter().any(|n| n.eq_ignore_ascii_case(&model.name));
        let model = models.iter().find(is_wanted).ok_or_else(|| {
            let available = list_models(models.iter().map(|model| model.name.as_str()));
            let name = printable(name);
            ModelError::Setup(format!(
                "Ollama at {} has no model `{name}`. It has {available}. Run `ollama pull {name}`, or \
                 choose another with --model",
                endpoint.display_url
            ))
        })?;
        model.remote_host.iter().try_for_each(|host| check_forwarding(name, host, options))?;
        let response = endpoint.post("/api/show", &json!({ "model": name })).await;
        let details: Details = response.and_then(|response| response.json()).unwrap_or_default();
        let can_think = details.capabilities.iter().any(|capability| capability == "thinking");
        if options.think && !can_think {
            return Err(ModelError::Setup(format!("`{name}` cannot think. Leave out --think")));
        }
        let trained = details.model_info.iter().find(|(key, _)| key.ends_with(".context_length"));
        let trained = trained.and_then(|(_, value)| u32::try_from(value.as_u64()?).ok());
        let identity = ModelIdentity {
            backend: "ollama".to_owned(),
            name: name.to_owned(),
            digest: model.digest.clone(),
            context: options.context.unwrap_or(DEFAULT_CONTEXT).min(trained.unwrap_or(u32::MAX)),
            simulated: false,
        };
        Ok(Self {
            endpoint,
            identity,
            gpu_layers: options.gpu_layers,
            can_think,
            has_tools: details.capabilities.iter().any(|capability| capability == "tools"),
            has_thinking_levels: details.model_info.keys().any(|key| key.starts_with("gptoss.")),
            remote_host: model.remote_host.as_deref().map(without_credentials),
        })
    }
}

#[async_trait]
impl Backend for Ollama {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        4
    }

    fn origin(&self) -> Option<String> {
        Some(crate::origin(self.remote_host.as_ref().unwrap_or(&self.endpoint.display_url)))
    }

    fn has_tools(&self) -> bool {
        self.has_tools
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        let request = &call.request;
        let mut body = json!({
            "model": self.identity.name,
            "messages": Api::Ollama.messages(&request.messages),
            "stream": false,
            "truncate": false,
            "shift": false,
            "options": {
                // This is the same in every request, because a change reloads the model.
                "num_ctx": self.identity.context,
                "num_predict": request.max_reply_tokens,
                "temperature": request.temperature,
                "seed": seed,
                // Its default of 1.1 punishes an answer for quoting the prompt.
                "repeat_penalty": 1.0,
            },
        });
        Api::Ollama.offer(&request.tools, &mut body);
        if let Some(layers) = self.gpu_layers {
            body["options"]["num_gpu"] = layers.into();
        }
        let mut adaptations =
            Vec::from_iter(self.remote_host.iter().map(|host| format!("forwarded to {host}")));
        if request.think && !self.can_think {
            let name = printable(&self.identity.name);
            return Err(ModelError::Setup(format!("`{name}` cannot think. Leave out --think")));
        }
        if self.can_think && self.has_thinking_levels {
            let level = if request.think { "medium" } else { "low" };
            body["think"] = level.into();
            adaptations.push(format!("`think` is {level}"));
        } else if self.can_think {
            body["think"] = request.think.into();
        }
        if let Some(schema) = &request.schema {
            body["format"] = schema.clone();
        }
        let response = self.endpoint.post("/api/chat", &body).await?;
        if let Some(reply) = response.unanswered() {
            return Ok(Delivery { adaptations, ..reply.into() });
        }
        if let Some(reply) = tools::check_response(request, &response)? {
            return Ok(Delivery { adaptations, ..reply.into() });
        }
        let chat: Chat = response.json()?;
        if chat.error.is_some()
            || !matches!(chat.done_reason.as_deref(), None | Some("" | "stop" | "length"))
        {
            return Err(response.failed_midway());
        }
        let content = chat.message.content.as_deref().unwrap_or_default();
        let content = &tools::with_calls(content, chat.message.tool_calls.iter().flatten());
        let reasoning = chat.message.thinking.as_deref().unwrap_or_default();
        // Ollama sends `done: false` when it aborts a reply that keeps repeating a token.
        let is_truncated = !chat.done || chat.done_reason.as_deref() == Some("length");
        let reply = Reply::from(Received {
            content,
            reasoning,
            finish: if is_truncated { Finish::Truncated } else { Finish::Complete },
            prompt_tokens: reported(&chat.prompt_eval_count)
                .unwrap_or_else(|| estimate_prompt_tokens(request)),
            reply_tokens: reported(&chat.eval_count)
                .unwrap_or_else(|| estimate_tokens([content.as_str(), reasoning])),
        });
        Ok(Delivery { reply, served_by: served_name(&chat.model), adaptations })
    }
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn every_form_of_ollama_host_is_understood() {
        for (setting, url) in [
            ("", "http://127.0.0.1:11434"),
            ("box", "http://box:11434"),
            ("box:1234", "http://box:1234"),
            (":1234", "http://127.0.0.1:1234"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (" \"0.0.0.0:1234\" ", "http://127.0.0.1:1234"),
            ("'https://box/llm/'", "https://box/llm"),
            ("http://box:1234/v1", "http://box:1234"),
            ("::1", "http://[::1]:11434"),
            ("[::]:1234", "http://[::1]:1234"),
        ] {
            assert_eq!(address(Some(setting)), url, "{setting}");
        }
    }
}
