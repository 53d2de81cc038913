//! Pushes components to a registry, and pulls them into a folder with a lock file.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rase_core::Digest;

use crate::{
    Environment, Loader,
    contents::Contents,
    error::{PluginError, Result},
    loader::unusable,
    lock::{Lock, Pin, read_component},
    outline::Outline,
    registry::{self, Repository},
};

pub struct Pushed {
    /// The digest of the component.
    pub digest: Digest,
    /// A reference to the manifest by its digest, which no later push can change.
    pub reference: String,
}

/// Pushes `file`, once it has been shown to load.
pub async fn push(
    loader: &Loader,
    file: &Path,
    reference: &str,
    plain_http: bool,
) -> Result<Pushed> {
    if loader.options.offline {
        return Err(PluginError::input("a push needs the network. Leave out --offline"));
    }
    let repository = Repository::open(&loader.environment.policy, reference, plain_http)?;
    let bytes = read_component(file)?;
    let outline = Outline::of(&bytes).map_err(unusable(file.display()))?;
    let digest = Digest::of_bytes(&bytes);
    Contents::load(loader, file).await?;
    let title = file.file_name().unwrap_or_default().to_string_lossy();
    let manifest = repository.push(bytes, outline, &title).await?;
    Ok(Pushed { digest, reference: repository.reference.clone_with_digest(manifest).whole() })
}

pub struct PullOptions {
    /// `None` pulls everything that the lock file pins.
    pub reference: Option<String>,
    /// The folder of the components and their lock file.
    pub folder: PathBuf,
    /// Whether to follow a tag that has moved since it was pinned.
    pub update: bool,
    pub plain_http: bool,
}

/// Pulls components, and calls `on_pulled` with the path and digest of each as it is stored.
pub async fn pull(
    environment: &Environment,
    options: &PullOptions,
    mut on_pulled: impl FnMut(&Path, Digest),
) -> Result<()> {
    let mut lock = Lock::of(&options.folder)?;
    let wanted: Vec<Wanted> = match &options.reference {
        Some(text) => {
            let reference = registry::parse(text)?;
            let name = reference.repository().rsplit('/').next().unwrap_or_default();
            vec![Wanted { source: reference.whole(), file: format!("{name}.wasm") }]
        }
        None => (lock.pins.iter())
            .filter_map(|pin| Some(Wanted { source: pin.source.clone()?, file: pin.file.clone() }))
            .collect(),
    };
    if wanted.is_empty() {
        return Err(PluginError::input(format!(
            "nothing was pulled into {} before. Give a reference",
            options.folder.display()
        )));
    }
    for wanted in wanted {
        let path = options.folder.join(&wanted.file);
        on_pulled(&path, pull_one(environment, &mut lock, wanted, options).await?);
    }
    Ok(())
}

struct Wanted {
    source: String,
    file: String,
}

/// A pinned component is pulled by its digest, wherever its tag has moved.
async fn pull_one(
    environment: &Environment,
    lock: &mut Lock,
    Wanted { source, file }: Wanted,
    options: &PullOptions,
) -> Result<Digest> {
    let path = options.folder.join(&file);
    let old = lock.pins.iter().find(|pin| pin.file == file).cloned();
    let on_disk = fs::File::open(&path).and_then(Digest::of_reader).ok();
    let pinned = old.as_ref().filter(|pin| pin.source.as_ref() == Some(&source) && !options.update);
    if let Some(pin) = pinned.filter(|pin| on_disk == Some(pin.digest)) {
        environment.notify(&format!("{file} is as it was pinned. --update follows its tag."));
        return Ok(pin.digest);
    }
    let repository = Repository::open(&environment.policy, &source, options.plain_http)?;
    let (bytes, manifest) = repository.pull(pinned.and_then(|pin| pin.manifest.as_deref())).await?;
    let digest = Digest::of_bytes(&bytes);
    if let Some(pin) = pinned.filter(|pin| pin.digest != digest) {
        return Err(PluginError::failed(format!(
            "{source} has the digest {}, but the lock pins {}, so nothing was kept. If you trust the \
             change, add --update",
            digest.short(),
            pin.digest.short()
        )));
    }
    let was_pulled = old.as_ref().is_some_and(|pin| pin.source.is_some());
    let is_changed =
        old.as_ref().map(|pin| pin.digest).or(on_disk).is_some_and(|known| known != digest);
    if is_changed && !(was_pulled && options.update) {
        let remedy = if was_pulled { "Add --update to replace it" } else { "Give another --out" };
        let path = path.display();
        return Err(PluginError::input(format!("{path} is another component. {remedy}")));
    }
    Outline::of(&bytes).map_err(unusable(&source))?;
    environment.check_component(&source, digest)?;
    let others = old.map(|pin| pin.others).unwrap_or_default();
    lock.store(
        Pin { file, digest, source: Some(source), manifest: Some(manifest), others },
        &bytes,
    )?;
    Ok(digest)
}
