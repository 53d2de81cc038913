//! Downloading a model's files from a Hugging Face hub.

use std::{collections::BTreeSet, fs, io::Write, path::Path, time::Duration};

use rase_core::Digest;
use rase_model::{
    AllowedEndpoints, ModelError,
    http::{client_for, root_cause},
};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;

use super::{Options, SUPPORTED_MODELS, error::path_error, shape::Shape};

const MAX_ATTEMPTS: u32 = 4;
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MIN_BYTES_FOR_PROGRESS: u64 = 16 << 20;

pub(crate) fn is_id(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    !name.ends_with(".gguf") && name.split_once('/').is_some_and(|(a, b)| is_part(a) && is_part(b))
}

/// Downloads a model's files into `folder`, and resumes any partial download there.
pub(crate) async fn download(options: &Options, folder: &Path) -> Result<(), ModelError> {
    let hub = Hub::new(options, folder)?;
    fs::create_dir_all(folder).map_err(|error| path_error(folder, &error))?;
    hub.require("config.json").await?;
    // Refuse an unknown architecture before its weights are fetched.
    Shape::read_config(folder).map_err(|error| {
        ModelError::Setup(format!("cannot use {}: {error:#}. {SUPPORTED_MODELS}", options.model))
    })?;
    hub.require("tokenizer.json").await?;
    hub.require("tokenizer_config.json").await?;
    hub.fetch("chat_template.jinja").await?;
    if hub.fetch("model.safetensors").await? {
        return Ok(());
    }
    const INDEX: &str = "model.safetensors.index.json";
    hub.require(INDEX).await?;
    let index = fs::read(folder.join(INDEX)).map_err(|error| path_error(folder, &error))?;
    let index: Value = serde_json::from_slice(&index).unwrap_or_default();
    let shard_names = index["weight_map"].as_object().into_iter().flat_map(|map| map.values());
    let shards: BTreeSet<&str> = shard_names.filter_map(Value::as_str).collect();
    for shard in shards.into_iter().filter(|shard| !shard.contains(['/', '\\'])) {
        hub.require(shard).await?;
    }
    Ok(())
}

struct Hub<'a> {
    client: Client,
    options: &'a Options,
    folder: &'a Path,
}

impl<'a> Hub<'a> {
    fn new(options: &'a Options, folder: &'a Path) -> Result<Self, ModelError> {
        let url = Url::parse(&options.hub)
            .map_err(|error| ModelError::Setup(format!("HF_ENDPOINT is no address: {error}")))?;
        let client =
            client_for(&url, &AllowedEndpoints::default()).read_timeout(READ_TIMEOUT).build();
        Ok(Self { client: client.map_err(|e| ModelError::Fatal(root_cause(&e)))?, options, folder })
    }

    async fn require(&self, name: &str) -> Result<(), ModelError> {
        if self.fetch(name).await? {
            return Ok(());
        }
        Err(ModelError::Setup(format!(
            "the hub offers no {name} of `{}`. Check --model; a gated model also needs HF_TOKEN",
            self.options.model
        )))
    }

    /// Downloads one file, with retries. Returns `false` if the hub has no such file or denies
    /// access.
    async fn fetch(&self, name: &str) -> Result<bool, ModelError> {
        let mut attempt = 1;
        loop {
            match self.fetch_once(name).await {
                Err(ModelError::Transient { .. }) if attempt < MAX_ATTEMPTS => attempt += 1,
                Err(ModelError::Transient { message, .. }) => {
                    return Err(ModelError::Fatal(format!(
                        "cannot download {name} of {}: {message}. Run the command again to \
                         continue, or give a folder or a GGUF file with --model",
                        self.options.model
                    )));
                }
                result => return result,
            }
            tokio::time::sleep(Duration::from_millis(250 << attempt)).await;
        }
    }

    async fn fetch_once(&self, name: &str) -> Result<bool, ModelError> {
        let (target, part) = (self.folder.join(name), self.folder.join(format!("{name}.part")));
        if target.is_file() {
            return Ok(true);
        }
        let Options { hub, model, hub_token, .. } = self.options;
        let url = format!("{}/{model}/resolve/main/{name}", hub.trim_end_matches('/'));
        let downloaded = fs::metadata(&part).map_or(0, |metadata| metadata.len());
        let mut request = self.client.get(url);
        if downloaded > 0 {
            request = request.header("range", format!("bytes={downloaded}-"));
        }
        if let Some(token) = hub_token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|e| ModelError::transient(root_cause(&e)))?;
        let start_over = |cause: &str| {
            let _ = fs::remove_file(&part);
            Err(ModelError::transient(cause))
        };
        let kept = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT => downloaded,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                return Ok(false);
            }
            StatusCode::RANGE_NOT_SATISFIABLE => return start_over("the file changed"),
            status => return Err(ModelError::transient(format!("the hub answered {status}"))),
        };
        let expected = expected_digest(&response);
        self.receive(response, name, &part, kept).await?;
        if let Some(expected) = expected {
            let digest = fs::File::open(&part).and_then(Digest::of_reader);
            if digest.map_err(|error| path_error(&part, &error))? != expected {
                return start_over("its hash is not the one that the hub gave");
            }
        }
        fs::rename(&part, &target).map_err(|error| path_error(&target, &error))?;
        Ok(true)
    }

    async fn receive(
        &self,
        mut response: Response,
        name: &str,
        part: &Path,
        kept: u64,
    ) -> Result<(), ModelError> {
        let unwritable = |error| path_error(part, &error);
        let mut file =
            fs::File::options().create(true).append(true).open(part).map_err(unwritable)?;
        file.set_len(kept).map_err(unwritable)?;
        let total = kept + response.content_length().unwrap_or(0);
        let progress = Some(&self.options.progress).filter(|_| total >= MIN_BYTES_FOR_PROGRESS);
        if let Some(progress) = progress {
            progress.begin(&format!("Downloading {name} of {}", self.options.model), total);
            progress.advance(kept);
        }
        let copied = async {
            let interrupted = |error| ModelError::transient(root_cause(&error));
            while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
                file.write_all(&chunk).map_err(unwritable)?;
                progress.inspect(|progress| progress.advance(chunk.len() as u64));
            }
            Ok(())
        }
        .await;
        progress.inspect(|progress| progress.end());
        copied
    }
}

/// Returns the file's expected SHA-256, which is the hub's ETag for a large file. A storage server
/// that the hub redirects to has ETags of the same length that mean something else.
fn expected_digest(response: &Response) -> Option<Digest> {
    let headers = response.headers();
    let hub_etag = headers.get("etag").filter(|_| headers.contains_key("x-repo-commit"));
    headers.get("x-linked-etag").or(hub_etag)?.to_str().ok()?.trim_matches('"').parse().ok()
}
