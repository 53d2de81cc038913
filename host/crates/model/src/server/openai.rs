//! Any server that is compatible with OpenAI's API.

use std::sync::Arc;

use rase_core::{ModelIdentity, text::printable};

use super::{
    Options,
    chat_completions::ChatCompletions,
    list_models,
    listing::{ListedModel, Listing},
    llamacpp,
    ollama::{self, Ollama},
};
use crate::{Backend, ModelError, http::Endpoint};

pub const DEFAULT_ADDRESS: &str = "https://api.openai.com/v1";

pub async fn connect(options: &Options) -> Result<Arc<dyn Backend>, ModelError> {
    if options.endpoint.is_none() && options.api_key.is_none() {
        return Err(ModelError::Setup(
            "the openai backend needs a server. Give `--endpoint http://HOST:PORT/v1`, or set \
             OPENAI_API_KEY to use OpenAI's own"
                .to_owned(),
        ));
    }
    let base = options.endpoint.as_deref().unwrap_or(DEFAULT_ADDRESS).trim_end_matches('/');
    let endpoint =
        Endpoint::new(base, options.api_key.clone(), options.deadline, &options.allowed)?;
    let response = endpoint.get("/models").await.map_err(|error| {
        ModelError::Setup(format!("{error}. Start the server, or correct --endpoint"))
    })?;
    let listed = match response.json::<Listing>() {
        Ok(listing) => listing.data,
        Err(error) if matches!(response.status, 300..=399 | 401) => return Err(error),
        Err(_) if base.matches('/').count() < 3 => {
            return Err(ModelError::Setup(format!(
                "{0} lists no models. Give the base that ends in /v1: `--endpoint {0}/v1`",
                endpoint.display_url
            )));
        }
        // Not every compatible server has a listing. The run's first call checks the model.
        Err(_) => Vec::new(),
    };
    let owner = listed.first().and_then(|model| model.owned_by.as_deref());
    if owner == Some("llamacpp") {
        return llamacpp::connect(options).await;
    }
    let root = base.trim_end_matches("/v1");
    // Ollama gives a model's namespace as its owner, so only its own API shows what it is.
    let may_be_ollama = owner.is_some() && options.endpoint.is_some() && root != base;
    if may_be_ollama && ollama::answers(root, &options.allowed).await {
        tracing::warn!(
            "{} is Ollama, so its native API is used: /v1 cuts prompts",
            endpoint.display_url
        );
        return Ok(Arc::new(Ollama::connect(options).await?));
    }
    let available = || list_models(listed.iter().map(|model| model.id.as_str()));
    let name = match (&options.model, listed.as_slice()) {
        (Some(name), _) => name,
        (None, [only]) => &only.id,
        (None, _) => {
            let (server, available) = (&endpoint.display_url, available());
            return Err(ModelError::Setup(format!(
                "{server} lists {available}. Name one with --model"
            )));
        }
    };
    let model = listed
        .iter()
        .find(|model| model.id.trim_start_matches("models/") == name.trim_start_matches("models/"));
    // A service need not list its variants and deployments, but a server of one model may answer
    // for any name.
    if model.is_none() && listed.len() > 1 {
        tracing::warn!("{} does not list `{name}`, which is tried anyway", endpoint.display_url);
    } else if model.is_none() && listed.len() == 1 {
        return Err(ModelError::Setup(format!(
            "{} has no model `{}`. It has {}. Choose one with --model",
            endpoint.display_url,
            printable(name),
            available()
        )));
    }
    let identity = ModelIdentity {
        backend: "openai".to_owned(),
        name: name.clone(),
        digest: None,
        context: options.context_within(model.and_then(ListedModel::context)),
        simulated: false,
    };
    let mut backend = ChatCompletions::new(endpoint, "/chat/completions", identity);
    backend.has_template_switch = matches!(owner, Some("vllm" | "sglang"));
    Ok(Arc::new(backend))
}
