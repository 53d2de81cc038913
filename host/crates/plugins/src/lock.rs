//! `plugins.lock`: the digest that each component in a folder must have, and where it came from.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rase_core::{Digest, text::shell_word};
use rase_data::ParseError;
use rase_record::replace_file;
use rase_sandbox::{LoadError, MAX_COMPONENT_BYTES};
use serde::{Deserialize, Serialize};

use crate::{
    error::{PluginError, Result},
    loader::unusable,
};

const NAME: &str = "plugins.lock";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Lock {
    format_version: u32,
    /// Keys that a later version wrote. They are kept when the file is rewritten.
    #[serde(flatten)]
    others: toml::Table,
    #[serde(default, rename = "component")]
    pub pins: Vec<Pin>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    pub file: String,
    pub digest: Digest,
    /// The reference that was pulled.
    pub source: Option<String>,
    /// The digest of the OCI manifest, by which the component is pulled again.
    pub manifest: Option<String>,
    /// Keys that a later version wrote. They are kept when the file is rewritten.
    #[serde(flatten)]
    pub others: toml::Table,
}

impl Lock {
    /// Reads the lock file of `folder`. If it has none, the lock is empty.
    pub fn of(folder: &Path) -> Result<Self> {
        let (path, folder) = (folder.join(NAME), folder.to_owned());
        if rase_data::is_absent(&path) {
            return Ok(Self {
                format_version: FORMAT_VERSION,
                others: toml::Table::new(),
                pins: Vec::new(),
                folder,
            });
        }
        let lock: Self = rase_data::parse_toml(&rase_data::read_text(&path, 8, "its permissions")?)
            .map_err(|parse_error| parse_error.in_file(&path))?;
        let problem = match lock
            .pins
            .iter()
            .find(|pin| Path::new(&pin.file).file_name() != Some(pin.file.as_ref()))
        {
            _ if lock.format_version > FORMAT_VERSION => {
                "is of a later format. Upgrade rase-host".to_owned()
            }
            Some(pin) => format!("pins `{}`, which is not a file's bare name. Fix it", pin.file),
            None => return Ok(Self { folder, ..lock }),
        };
        Err(ParseError::whole(problem).in_file(&path).into())
    }

    /// A file that the lock does not name is the user's own.
    pub fn check(&self, file: &Path, digest: Digest) -> Result<()> {
        match self.pins.iter().find(|pin| file.file_name() == Some(pin.file.as_ref())) {
            Some(pin) if pin.digest != digest => {
                Err(self.mismatch(pin, &format!("has the digest {}", digest.short())))
            }
            _ => Ok(()),
        }
    }

    pub fn check_all_present(&self) -> Result<()> {
        let is_missing = |pin: &&Pin| pin.source.is_some() && !self.folder.join(&pin.file).exists();
        self.pins
            .iter()
            .find(is_missing)
            .map_or(Ok(()), |pin| Err(self.mismatch(pin, "is missing")))
    }

    fn mismatch(&self, pin: &Pin, state: &str) -> PluginError {
        let remedy = match pin.source {
            Some(_) => format!(
                "Restore it with `rase-host plugin pull --out {}`",
                shell_word(&self.folder.join("."))
            ),
            None => "Restore it, or take it out of the lock".to_owned(),
        };
        let (file, digest) = (self.folder.join(&pin.file), pin.digest.short());
        PluginError::input(format!(
            "{} {state}, but {NAME} pins {digest}. {remedy}",
            file.display()
        ))
    }

    /// The lock is written first, so that no pulled file is ever without its pin.
    pub fn store(&mut self, pin: Pin, bytes: &[u8]) -> Result<()> {
        let file = self.folder.join(&pin.file);
        self.pins.retain(|other| other.file != pin.file);
        self.pins.push(pin);
        self.pins.sort_by(|a, b| a.file.cmp(&b.file));
        let text = toml::to_string(self).map_err(PluginError::failed)?;
        replace_file(&self.folder.join(NAME), text)?;
        Ok(replace_file(&file, bytes)?)
    }
}

/// Reads a component, and refuses it if the lock file in its folder pins another digest.
pub fn read_component(file: &Path) -> Result<Vec<u8>> {
    read_pinned(file, "--plugins")
}

/// Like [`read_component`], for a file that was given to `flag`.
pub(crate) fn read_pinned(file: &Path, flag: &str) -> Result<Vec<u8>> {
    let bytes = rase_data::read_bytes(file, MAX_COMPONENT_BYTES, flag)?;
    let bytes = bytes.ok_or(LoadError::TooLarge).map_err(unusable(file.display()))?;
    let digest = Digest::of_bytes(&bytes);
    // A link to a pinned file is pinned too.
    let target = fs::canonicalize(file).ok().filter(|_| file.is_symlink());
    for file in [file].into_iter().chain(target.as_deref()) {
        Lock::of(file.parent().unwrap_or(Path::new("")))?.check(file, digest)?;
    }
    Ok(bytes)
}
