//! Chooses a backend, and connects to its models.

#[cfg_attr(not(feature = "embedded"), path = "no_embedded.rs")]
mod embedded;

use std::{env, path::Path, sync::Arc};

use rase_engine::Models;
use rase_model::{
    Backend, RetryPolicy,
    server::{self, anthropic, llamacpp, ollama, openai},
    simulated::Simulated,
    without_credentials,
};

use crate::{
    answer_key::InstanceIndex,
    error::{Error, Result},
    host::Host,
    spec::{BackendName, ModelSpec},
};

pub struct Connector<'a> {
    pub host: &'a Host,
    pub spec: &'a ModelSpec,
    /// The folder that a relative path to a model starts from.
    pub base_dir: &'a Path,
    /// Where a simulated model looks up its answers.
    pub answer_key: Arc<InstanceIndex>,
    /// Whether a stored run chose the backend, and not the user.
    pub is_resumed: bool,
}

impl<'a> Connector<'a> {
    pub fn new(host: &'a Host, spec: &'a ModelSpec) -> Self {
        Self { host, spec, base_dir: Path::new(""), answer_key: Arc::default(), is_resumed: false }
    }

    /// Connects to the model of each role. A backend checks its model as it connects.
    pub async fn connect(&self) -> Result<(Models, BackendName)> {
        let spec = self.spec;
        let (name, reason) = self.choose().await;
        check_settings_apply(name, spec)?;
        self.host.reporter().backend_chosen(name, &reason);
        let solver = self.open(name, spec.model.as_deref()).await?;
        let improver =
            self.open_role(name, &spec.improver_model, "--improver-model", &[&solver]).await?;
        let judge =
            self.open_role(name, &spec.judge_model, "--judge-model", &[&solver, &improver]).await?;
        let concurrency = spec.concurrency.map_or(solver.concurrency(), usize::from);
        let retry_policy = RetryPolicy { retries: spec.retries(), ..RetryPolicy::default() };
        Ok((Models { solver, improver, judge, retry_policy, concurrency }, name))
    }

    /// Returns the backend, and the reason for it.
    async fn choose(&self) -> (BackendName, String) {
        use BackendName::{DryRun, Embedded, Ollama};
        let (name, reason) = match self.spec {
            spec if spec.is_simulated() => (DryRun, "so the model and every result are SIMULATED"),
            ModelSpec { backend: Some(name), .. } if self.is_resumed => (*name, "as before"),
            ModelSpec { backend: Some(name), .. } => (*name, "as --backend asks"),
            ModelSpec { gguf_path: Some(_), .. } => (Embedded, "as --gguf-path has no --backend"),
            ModelSpec { model: Some(_), .. } => (Ollama, "as --model has no --backend"),
            ModelSpec { endpoint: Some(_), .. } => (Ollama, "as --endpoint has no --backend"),
            _ => return self.ollama_or_embedded().await,
        };
        (name, reason.to_owned())
    }

    async fn ollama_or_embedded(&self) -> (BackendName, String) {
        let (url, allowed) = (default_ollama_url(), self.host.policy().allowed_endpoints());
        let shown = without_credentials(&url);
        if !allowed.allows(&url) {
            (BackendName::Embedded, format!("as no Ollama is allowed at {shown}"))
        } else if ollama::answers(&url, &allowed).await {
            (BackendName::Ollama, format!("as it answers at {shown}"))
        } else {
            (BackendName::Embedded, format!("as no Ollama answers at {shown}"))
        }
    }

    /// Reuses one of the `opened` models where it can. A role that names none takes the first.
    async fn open_role(
        &self,
        name: BackendName,
        model: &Option<String>,
        flag: &str,
        opened: &[&Arc<dyn Backend>],
    ) -> Result<Arc<dyn Backend>> {
        let model = model.as_deref();
        match opened.iter().find(|known| model.is_none_or(|name| name == known.identity().name)) {
            Some(known) => Ok(Arc::clone(known)),
            None => self.open(name, model).await.map_err(|error| match error {
                Error::Input(message) => Error::Input(message.replace("--model", flag)),
                error => error,
            }),
        }
    }

    async fn open(&self, name: BackendName, model: Option<&str>) -> Result<Arc<dyn Backend>> {
        let spec = self.spec;
        let options = |key_variable: Option<&str>| server::Options {
            endpoint: spec.endpoint.clone(),
            model: model.map(str::to_owned),
            context: spec.context,
            gpu_layers: spec.gpu_layers,
            think: spec.think,
            offline: spec.offline || self.host.policy().forbids_downloads(),
            api_key: key_variable.and_then(variable),
            deadline: spec.request_timeout(),
            allowed: self.host.policy().allowed_endpoints(),
        };
        Ok(match name {
            BackendName::DryRun => Arc::new(Simulated::new(self.answer_key.clone(), spec.context)),
            BackendName::Ollama => {
                let endpoint = spec.endpoint.clone().or_else(|| variable("OLLAMA_HOST"));
                let options = server::Options { endpoint, ..options(None) };
                Arc::new(ollama::Ollama::connect(&options).await?)
            }
            BackendName::Llamacpp => match &spec.gguf_path {
                Some(file) => llamacpp::start(&self.base_dir.join(file), &options(None)).await?,
                None => llamacpp::connect(&options(Some("LLAMA_API_KEY"))).await?,
            },
            BackendName::Openai => openai::connect(&options(Some("OPENAI_API_KEY"))).await?,
            BackendName::Anthropic => {
                anthropic::connect(&options(Some("ANTHROPIC_API_KEY"))).await?
            }
            BackendName::Embedded => self.load_embedded(model).await?,
        })
    }
}

/// A setting that would do nothing usually means that another backend was intended.
fn check_settings_apply(name: BackendName, spec: &ModelSpec) -> Result<()> {
    use BackendName::{Anthropic, Embedded, Llamacpp, Ollama, Openai};
    let has_file = spec.gguf_path.is_some();
    let on_gpu = spec.gpu_layers.is_some_and(|layers| layers > 0);
    let (flag, remedy) = match name {
        Ollama | Openai | Anthropic if has_file => {
            ("--gguf-path", "Use `--backend llamacpp` or `--backend embedded`")
        }
        Embedded if spec.endpoint.is_some() => {
            ("--endpoint", "Name the server's kind with --backend")
        }
        Embedded | Openai | Anthropic if on_gpu => {
            ("--gpu-layers", "Use `--backend ollama` or `--backend llamacpp`")
        }
        Llamacpp if on_gpu && !has_file => {
            ("--gpu-layers", "Add --gguf-path, or set it on the server")
        }
        Embedded if has_file && spec.model.is_some() => {
            ("--model", "Give it or --gguf-path, not both")
        }
        Llamacpp if has_file && spec.improver_model.is_some() => {
            ("--improver-model", "One file is one model: use `--backend ollama` for two")
        }
        Llamacpp if has_file && spec.judge_model.is_some() => {
            ("--judge-model", "One file is one model: use `--backend ollama` for two")
        }
        Anthropic if spec.temperature() > 1.0 => ("--temperature", "Give at most 1"),
        _ => return Ok(()),
    };
    Err(Error::input(format!("the {name} backend cannot use {flag} here. {remedy}")))
}

/// The models of a job that calls none.
pub fn no_models() -> Models {
    Models::of_one(Arc::new(rase_model::Absent::default()))
}

pub fn default_ollama_url() -> String {
    ollama::address(variable("OLLAMA_HOST").as_deref())
}

/// Reads an environment variable. A blank one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
