//! Gets a model's files from a Hugging Face hub, or from the cache that its other clients share.

mod download;
mod settings;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use rase_model::ModelError;
use serde_json::Value;

use self::download::Downloader;
pub use self::settings::HubSettings;
use crate::{DEFAULT_MODEL, Options, SUPPORTED_MODELS, error::path_error, shape::Shape};

/// The default model is always this commit, so that it is the one that the published results used.
const DEFAULT_MODEL_COMMIT: &str = "31b70e2e869a7173562077fd711b654946d38674";
const CONFIG: &str = "config.json";
const TOKENIZER_FILES: [&str; 2] = ["tokenizer.json", "tokenizer_config.json"];
const OPTIONAL_FILES: [&str; 2] = ["chat_template.jinja", "generation_config.json"];
const WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";

/// A model on the hub, written as `owner/name` or `owner/name@revision`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Repository<'a> {
    id: &'a str,
    revision: &'a str,
}

impl<'a> Repository<'a> {
    pub fn parse(model: &'a str) -> Option<Self> {
        let default = if model == DEFAULT_MODEL { DEFAULT_MODEL_COMMIT } else { "main" };
        let (id, revision) = model.split_once('@').unwrap_or((model, default));
        let (owner, name) = id.split_once('/').filter(|_| !id.ends_with(".gguf"))?;
        [owner, name, revision].into_iter().all(is_name).then_some(Self { id, revision })
    }

    /// This revision's folder in the shared cache, if it has every file that is needed.
    pub fn cached_folder(&self, hub: &HubSettings) -> Option<PathBuf> {
        let root = hub.cache.as_ref()?.join(format!("models--{}", self.id.replace('/', "--")));
        let commit = fs::read_to_string(root.join("refs").join(self.revision)).ok();
        let folder =
            root.join("snapshots").join(commit.as_deref().map_or(self.revision, str::trim));
        let has = |name: &str| folder.join(name).is_file();
        let has_weights = has(WEIGHTS)
            || shard_names(&folder).is_ok_and(|shards| shards.iter().all(|shard| has(shard)));
        (has_weights && has(CONFIG) && TOKENIZER_FILES.into_iter().all(has)).then_some(folder)
    }

    /// Downloads the files of one commit into a folder under `downloads`, and returns that folder.
    /// It continues an earlier download of the same commit.
    pub async fn download(
        self,
        options: &Options,
        downloads: &Path,
    ) -> Result<PathBuf, ModelError> {
        let downloader = Downloader::pinned(options, self, downloads).await?;
        let folder = &downloader.folder;
        downloader.require(CONFIG).await?;
        // Refuse an unknown architecture before its weights are fetched.
        Shape::read_config(folder).map_err(|error| {
            ModelError::Setup(format!(
                "cannot use {}: {error:#}. {SUPPORTED_MODELS}",
                options.model
            ))
        })?;
        for name in TOKENIZER_FILES {
            downloader.require(name).await?;
        }
        for name in OPTIONAL_FILES {
            downloader.fetch(name).await?;
        }
        if !downloader.fetch(WEIGHTS).await? {
            downloader.require(SHARD_INDEX).await?;
            for shard in shard_names(folder).map_err(|error| path_error(folder, &error))? {
                downloader.require(&shard).await?;
            }
        }
        Ok(downloader.folder)
    }
}

/// Whether `text` is safe as one part of a path or an address.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn shard_names(folder: &Path) -> std::io::Result<BTreeSet<String>> {
    let index: Value = serde_json::from_slice(&fs::read(folder.join(SHARD_INDEX))?)?;
    let names = index["weight_map"].as_object().into_iter().flat_map(|map| map.values());
    Ok(names.filter_map(Value::as_str).filter(|name| is_name(name)).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_give_a_revision_and_cannot_leave_its_folder() {
        let revision = |model| Repository::parse(model).map(|repository| repository.revision);
        assert_eq!(revision("a/b-1.5"), Some("main"));
        assert_eq!(revision("a/b@v2"), Some("v2"));
        assert_eq!(revision(DEFAULT_MODEL), Some(DEFAULT_MODEL_COMMIT));
        for model in ["b", "a/b.gguf", "../b", "a/b/c", "a/b@../c", "a/b@"] {
            assert_eq!(revision(model), None, "{model}");
        }
    }
}
