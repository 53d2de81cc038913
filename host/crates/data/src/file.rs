//! Reading bytes from a file, up to a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::error::{InputError, Result};

/// Reads a file. Returns `None` if it is larger than `limit` bytes.
pub fn read_bytes(path: &Path, limit: usize, flag: &str) -> Result<Option<Vec<u8>>> {
    let read = || {
        let file = File::open(path)?;
        // A pipe reports no length, so the read itself is limited too.
        if file.metadata()?.len() > limit as u64 { Ok(None) } else { read_at_most(file, limit) }
    };
    read().map_err(|error| InputError::unreadable(path, &error, flag))
}

pub(crate) fn read_at_most(source: impl Read, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}

/// Whether `path` is known not to exist. An inaccessible file or a dangling link is not absent.
pub fn is_absent(path: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    path.symlink_metadata().is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}
