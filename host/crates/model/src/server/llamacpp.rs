//! llama.cpp's server: one that is running, or one started on a GGUF file.

use std::{
    fs::File,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use rase_core::{Digest, ModelIdentity, text::printable};
use serde_json::Value;

pub use super::spawned::find_program;
use super::{
    Options,
    chat_completions::{ChatCompletions, ListedModel, Listing},
    learnt::Learnt,
    list_models,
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
    let listed = endpoint.get("/v1/models").await?.json::<Listing>()?.data;
    // llama-server ignores the model name in a request, so the name is checked here.
    let wanted = |model: &&ListedModel| options.model.as_deref().is_none_or(|n| is_named(model, n));
    let model = listed.iter().find(wanted).ok_or_else(|| {
        ModelError::Setup(format!(
            "llama-server at {} serves {}, not `{}`. Leave out --model, or load that one",
            endpoint.display_url,
            list_models(listed.iter().map(|model| model.id.as_str())),
            printable(options.model.as_deref().unwrap_or("a model"))
        ))
    })?;
    let properties: Value = endpoint.get("/props").await?.json().unwrap_or_default();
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
    Ok(Arc::new(ChatCompletions {
        concurrency: number("/total_slots").map_or(4, |slots| slots as usize),
        endpoint,
        path: "/v1/chat/completions",
        identity,
        has_template_switch: true,
        learnt: Learnt::default(),
        _server: server,
    }))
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
