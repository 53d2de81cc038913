//! The folder of compiled components, the Python runtime and quantised models.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use rase_sandbox::make_private;

use crate::error::{PluginError, Result};

#[derive(Debug, Clone)]
pub struct Cache {
    root: Option<PathBuf>,
}

impl Cache {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { root: Some(folder.into()) }
    }

    /// The folder that `RASE_CACHE_DIR` names, or else `rase-host` in the user's cache folder.
    pub fn from_env() -> Self {
        let named = env::var_os("RASE_CACHE_DIR").filter(|folder| !folder.is_empty());
        let root = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("rase-host")));
        Self { root }
    }

    /// The folder, which may not exist yet.
    pub fn path(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// Creates the folder. Returns `None` if it cannot be created, as on a read-only disk. A folder
    /// that others can write to is an error, because what it holds is run as native code.
    pub fn open(&self) -> Result<Option<&Path>> {
        let Some(root) = self.path() else { return Ok(None) };
        for folder in [root, &root.join("components")] {
            match make_private(folder) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(PluginError::input(format!(
                        "the cache {} is refused, as {error}. Delete it, or set RASE_CACHE_DIR to a \
                         folder that is yours alone",
                        folder.display()
                    )));
                }
                Err(error) => {
                    tracing::warn!("not caching in {}: {error}", folder.display());
                    return Ok(None);
                }
                Ok(()) => {}
            }
        }
        Ok(Some(root))
    }

    /// Creates the folder, for work that cannot go on without it.
    pub fn require(&self) -> Result<&Path> {
        const REMEDY: &str = "there is no cache. Set RASE_CACHE_DIR to a folder that you can write";
        self.open()?.ok_or_else(|| PluginError::input(REMEDY))
    }
}
