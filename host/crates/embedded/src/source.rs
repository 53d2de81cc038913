//! Resolves the model that the user named to a GGUF file, downloading and quantising it if needed.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rase_core::{Digest, text::printable};
use rase_model::ModelError;

use super::{
    Options, SUPPORTED_MODELS, blocking, convert, error::path_error, first_line, hub::Repository,
};

pub(crate) async fn gguf_file(options: &Options) -> Result<PathBuf, ModelError> {
    let named = &options.base_dir.join(&options.model);
    if named.is_file() {
        return Ok(named.to_owned());
    }
    let repository = Repository::parse(&options.model).filter(|_| !named.is_dir());
    let stem = if named.is_dir() {
        format!("folder-{}", fingerprint(named).map_err(|error| path_error(named, &error))?.short())
    } else if repository.is_some() {
        stem_of(&options.model)
    } else {
        return Err(ModelError::Setup(format!(
            "`{}` is no file, folder or hub id. The embedded backend takes one such as \
             `--model {}`",
            printable(&options.model),
            super::DEFAULT_MODEL
        )));
    };
    let file = quantised_path(&options.cache, &stem);
    if file.is_file() {
        return Ok(file);
    }
    let folder =
        repository.map_or(Some(named.clone()), |repository| repository.cached_folder(&options.hub));
    if options.hub.offline && folder.is_none() {
        return Err(ModelError::Setup(format!(
            "{} is not in the cache, and --offline, HF_HUB_OFFLINE or the policy forbids downloading \
             it. Run once without that, or give a folder or a GGUF file with --model",
            options.model
        )));
    }
    // A second process waits here, and then finds that the file exists.
    let lock_file = options.cache.join(format!("{stem}.lock"));
    let _lock = blocking(move || lock(&lock_file).map_err(|e| path_error(&lock_file, &e))).await?;
    if file.is_file() {
        return Ok(file);
    }
    if let Some(folder) = folder {
        quantise(&folder, &file, options).await?;
    } else if let Some(repository) = repository {
        let downloads = options.cache.join(format!("{stem}.download"));
        quantise(&repository.download(options, &downloads).await?, &file, options).await?;
        fs::remove_dir_all(&downloads).map_err(|error| path_error(&downloads, &error))?;
    }
    Ok(file)
}

fn stem_of(hub_id: &str) -> String {
    hub_id.replace('/', "--")
}

fn quantised_path(cache: &Path, stem: &str) -> PathBuf {
    cache.join(format!("{stem}.v{}.gguf", convert::CONVERSION_VERSION))
}

/// Whether the model can be loaded without a download.
pub fn is_at_hand(Options { model, base_dir, cache, hub, .. }: &Options) -> bool {
    base_dir.join(model).exists()
        || quantised_path(cache, &stem_of(model)).is_file()
        || Repository::parse(model)
            .is_some_and(|repository| repository.cached_folder(hub).is_some())
}

async fn quantise(folder: &Path, file: &Path, options: &Options) -> Result<(), ModelError> {
    let (folder, file, options) = (folder.to_owned(), file.to_owned(), options.clone());
    blocking(move || {
        convert::convert(&folder, &file, options.progress.as_ref()).map_err(|error| {
            ModelError::Setup(format!(
                "cannot use {}: {}. {SUPPORTED_MODELS}",
                options.model,
                first_line(&error)
            ))
        })
    })
    .await
}

fn lock(path: &Path) -> std::io::Result<fs::File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = fs::File::create(path)?;
    file.lock()?;
    Ok(file)
}

/// Hashes the paths, sizes and modification times of a folder's files, which detects a change
/// without reading gigabytes.
fn fingerprint(folder: &Path) -> std::io::Result<Digest> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder.canonicalize()?)? {
        let path = entry?.path();
        let metadata = fs::metadata(&path)?;
        files.push(format!("{path:?} {} {:?}", metadata.len(), metadata.modified()?));
    }
    files.sort();
    Ok(Digest::of(&files))
}
