//! The guest crates, and a hash of everything that goes into each.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rase_core::Digest;
use serde::Deserialize;

const SHARED: [&str; 4] =
    ["wit", "sdk/rust/src", "tasks-wasm/answers/src", "host/crates/tool-call/src"];

pub struct Guest {
    /// Its name in `plugins/`.
    pub file: String,
    pub package: String,
    pub source_hash: Digest,
}

#[derive(Deserialize)]
pub struct CargoLock {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    checksum: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

fn read_toml<T: serde::de::DeserializeOwned>(path: PathBuf) -> Result<T> {
    let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    Ok(toml::from_str(&text)?)
}

/// Every crate in `tasks-wasm/` that builds a `cdylib`, by name.
pub fn guests(root: &Path) -> Result<Vec<Guest>> {
    let locked = CargoLock::read(root)?;
    let workspace: toml::Table = read_toml(root.join("Cargo.toml"))?;
    let profile = workspace["profile"]["guest"].to_string();
    let mut guests = Vec::new();
    for folder in fs::read_dir(root.join("tasks-wasm"))? {
        let folder = folder?;
        let manifest: toml::Table = read_toml(folder.path().join("Cargo.toml"))?;
        if manifest.get("lib").is_none_or(|lib| lib.get("crate-type").is_none()) {
            continue;
        }
        let package = manifest["package"]["name"].as_str().context("no package name")?.to_owned();
        let mut files = BTreeMap::new();
        for dir in SHARED.iter().map(|dir| root.join(dir)).chain([folder.path()]) {
            hash_files(root, &dir, &mut files)?;
        }
        let source_hash = Digest::of(&(files, locked.closure(&package), &profile));
        let file = format!("{}.wasm", folder.file_name().display());
        guests.push(Guest { file, package, source_hash });
    }
    guests.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(guests)
}

fn hash_files(root: &Path, dir: &Path, files: &mut BTreeMap<PathBuf, Digest>) -> Result<()> {
    for entry in fs::read_dir(dir).into_iter().flatten() {
        let path = entry?.path();
        let is_source =
            ["rs", "py", "wit", "toml"].iter().any(|kind| path.extension() == Some(kind.as_ref()));
        if path.is_dir() {
            hash_files(root, &path, files)?;
        } else if is_source {
            files.insert(path.strip_prefix(root)?.to_owned(), Digest::of_bytes(fs::read(&path)?));
        }
    }
    Ok(())
}

impl CargoLock {
    pub fn read(root: &Path) -> Result<Self> {
        read_toml(root.join("Cargo.lock"))
    }

    pub fn checksum(&self, name: &str, version: &str) -> Option<&str> {
        self.package.iter().find(|p| p.name == name && p.version == version)?.checksum.as_deref()
    }

    /// The names and versions of `package` and of all that it depends on.
    fn closure(&self, package: &str) -> BTreeSet<(&str, &str)> {
        let mut found = BTreeSet::new();
        let mut wanted = vec![package];
        while let Some(reference) = wanted.pop() {
            // A reference is a name, with a version after it where the name is ambiguous.
            let mut parts = reference.split(' ');
            let (name, version) = (parts.next(), parts.next());
            let matches =
                |p: &&Package| Some(&*p.name) == name && version.is_none_or(|v| v == p.version);
            for package in self.package.iter().filter(matches) {
                if found.insert((&*package.name, &*package.version)) {
                    wanted.extend(package.dependencies.iter().map(String::as_str));
                }
            }
        }
        found
    }
}
