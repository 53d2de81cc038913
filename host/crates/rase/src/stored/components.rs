//! Finds the components that a stored run names by their digests.

use std::{borrow::Cow, path::Path};

use rase_core::Digest;
use rase_plugins::{ComponentBytes, builtin};
use rase_record::RunFolder;
use rase_sandbox::{LoadError, MAX_COMPONENT_BYTES, check_header};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Absent,
    /// The run has a copy, whose digest differs.
    Altered,
}

/// The path of a run's copy of a component, or of a task that is Python source.
pub fn file_name(bytes: &[u8]) -> String {
    let digest = Digest::of_bytes(bytes);
    match check_header(bytes) {
        Err(LoadError::NotWasm) => RunFolder::script_name(digest),
        _ => RunFolder::component_name(digest),
    }
}

/// Looks in the run's own `components/`, among the built-in components, and then in the
/// `components/` of each folder above the run. A collection of runs can so share one copy.
pub fn find(folder: &RunFolder, digest: Digest) -> Result<ComponentBytes, Missing> {
    let names = [RunFolder::component_name(digest), RunFolder::script_name(digest)];
    let is_right = |bytes: &Vec<u8>| Digest::of_bytes(bytes) == digest;
    if let Some(bytes) = names.iter().find_map(|name| folder.read(name, MAX_COMPONENT_BYTES).ok()) {
        return Some(bytes).filter(is_right).map(Cow::Owned).ok_or(Missing::Altered);
    }
    if let Some(bytes) = builtin::find(digest) {
        return Ok(Cow::Borrowed(bytes));
    }
    let run = folder.path().canonicalize().or(Err(Missing::Absent))?;
    let files = run.ancestors().skip(1).flat_map(|above| names.iter().map(|name| above.join(name)));
    files.filter_map(|file| read(&file)).find(is_right).map(Cow::Owned).ok_or(Missing::Absent)
}

/// Like [`find`], for a component that the run cannot go on without.
pub fn require(folder: &RunFolder, digest: Digest) -> Result<ComponentBytes> {
    find(folder, digest).map_err(|_| {
        let name = RunFolder::component_name(digest);
        Error::input(format!("the run's {name} has changed, or is gone. Restore it"))
    })
}

fn read(file: &Path) -> Option<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    file.is_file().then(|| rase_data::read_bytes(file, MAX_COMPONENT_BYTES, "").ok()?)?
}
