//! llama.cpp's server: one that is running, or one started on a GGUF file.

use std::{
    fs::File,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use rase_core::{Digest, ModelIdentity, text::printable};
use serde_json::{Value, json};

pub use super::spawned::find_program;
use super::{
    Options,
    chat_completions::ChatCompletions,
    list_models,
    listing::{ListedModel, Listing},
    spawned::SpawnedServer,
};
use crate::{Backend, DEFAULT_CONTEXT, ModelError, http::Endpoint};

const DEFAULT_ADDRESS: &str = "http://127.0.0.1:8080";
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub async fn connect(options: &Options) -> Result<Arc<dyn Backend>, ModelError> {
    let base = options.endpoint.as_deref().unwrap_or(DEFAULT_ADDRESS);
    let base = base.trim_end_matches('/').trim_end_matches("/v1");
    attach(
        Endpoint::new(base, options.api_key.clone(), options.deadline, &options.allowed)?,
        options,
        None,
        None,
    )
    .await
}

/// Starts a llama-server on `gguf`. It stops when the backend is dropped, or when this process
/// dies.
pub async fn start(gguf: &Path, options: &Options) -> Result<Arc<dyn Backend>, ModelError> {
    let server = SpawnedServer::start(gguf, options)?;
    let endpoint = Endpoint::spawned(server.port, server.key.clone(), options.deadline)?;
    let path = gguf.to_owned();
    let hashed = tokio::task::spawn_blocking(|| Digest::of_reader(File::open(path)?)).await;
    let digest = hashed.ok().and_then(Result::ok);
    attach(endpoint, options, Some(server), digest).await
}

async fn attach(
    endpoint: Endpoint,
    options: &Options,
    mut server: Option<SpawnedServer>,
    file_digest: Option<Digest>,
) -> Result<Arc<dyn Backend>, ModelError> {
    wait_until_loaded(&endpoint, server.as_mut(), options.deadline).await?;
    let mut model = choose_model(&endpoint, options.model.as_deref()).await?;
    if !model.is_loaded() {
        model = load(&endpoint, &model.id, options.deadline).await?;
    }
    let query = [("model", model.id.as_str())];
    let properties =
        endpoint.get_with("/props", if model.is_routed() { &query } else { &[] }).await?;
    let properties: Value = properties.json().unwrap_or_default();
    let number = |path| u32::try_from(properties.pointer(path)?.as_u64()?).ok().filter(|&n| n > 0);
    let served = number("/default_generation_settings/n_ctx");
    if let Some((asked, served)) = options.context.zip(served).filter(|(a, s)| a > s) {
        return Err(ModelError::Setup(format!(
            "--context is {asked}, but llama-server at {} gives each request {served} tokens. \
             Lower --context, or start the server with a larger -c",
            endpoint.display_url
        )));
    }
    let identity = ModelIdentity {
        backend: "llamacpp".to_owned(),
        name: model.id.clone(),
        digest: file_digest.map(String::from).or_else(|| model.shape()),
        context: options.context.or(served).unwrap_or(DEFAULT_CONTEXT),
        simulated: false,
    };
    let mut backend = ChatCompletions::new(endpoint, "/v1/chat/completions", identity);
    backend.concurrency = number("/total_slots").map_or(4, |slots| slots as usize);
    backend.has_tools = properties["chat_template_caps"]["supports_tool_calls"] == true;
    (backend.has_template_switch, backend.server) = (true, server);
    Ok(Arc::new(backend))
}

/// Finds the model that is `named`, or else the only one that is loaded. A server of one model
/// ignores the name in a request, so the name is checked here.
async fn choose_model(endpoint: &Endpoint, named: Option<&str>) -> Result<ListedModel, ModelError> {
    let mut listed = endpoint.get("/v1/models").await?.json::<Listing>()?.data;
    let (server, count) = (&endpoint.display_url, listed.len());
    let available = list_models(listed.iter().map(|model| model.id.as_str()));
    listed.retain(|model| {
        named.map_or(count == 1 || model.is_loaded(), |name| is_named(model, name))
    });
    match (named, listed.len()) {
        (_, 1) | (Some(_), 2..) => Ok(listed.remove(0)),
        (None, 2..) if !listed[0].is_routed() => Ok(listed.remove(0)),
        (Some(name), 0) => Err(ModelError::Setup(format!(
            "llama-server at {server} serves {available}, not `{}`. Leave out --model, or load that one",
            printable(name)
        ))),
        (None, _) => Err(ModelError::Setup(format!(
            "llama-server at {server} offers {available}. Name one with --model"
        ))),
    }
}

/// Has a router load a model, since it lists the context and the size only of those that it has loaded.
async fn load(
    endpoint: &Endpoint,
    name: &str,
    deadline: Duration,
) -> Result<ListedModel, ModelError> {
    endpoint.post("/models/load", &json!({ "model": name })).await?;
    let started = Instant::now();
    while started.elapsed() < deadline {
        tokio::time::sleep(POLL_INTERVAL).await;
        match choose_model(endpoint, Some(name)).await? {
            model if model.is_loaded() => return Ok(model),
            model if model.has_failed() => break,
            _ => {}
        }
    }
    Err(ModelError::Setup(format!(
        "llama-server at {} did not load `{}`. See its log, or raise --request-timeout",
        endpoint.display_url,
        printable(name)
    )))
}

pub(super) fn is_named(model: &ListedModel, name: &str) -> bool {
    let file = model.id.rsplit('/').next().unwrap_or_default();
    [&model.id, file, file.trim_end_matches(".gguf")].contains(&name)
        || model.aliases.iter().any(|alias| alias == name)
}

/// A loading server first refuses connections, then answers 503.
async fn wait_until_loaded(
    endpoint: &Endpoint,
    mut server: Option<&mut SpawnedServer>,
    deadline: Duration,
) -> Result<(), ModelError> {
    let started = Instant::now();
    while started.elapsed() < deadline {
        match (endpoint.get("/health").await, &mut server) {
            (Ok(response), _) if response.status != 503 => return Ok(()),
            (_, Some(server)) => server.check_alive()?,
            (Ok(_), None) => {}
            (Err(error), None) => {
                return Err(ModelError::Setup(format!(
                    "no llama-server answers: {error}. Give its address with --endpoint, or a \
                     model file with --gguf-path"
                )));
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Err(ModelError::Fatal(format!(
        "llama-server at {} was still loading after {deadline:?}. Raise --request-timeout",
        endpoint.display_url
    )))
}
