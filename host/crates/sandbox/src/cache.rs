//! Compiled components, kept between runs.
//!
//! An entry is native code, and loading one trusts it. So only this user may be able to write to
//! the folder, and an entry is completely written to disk before it gets its name. A checksum at
//! its end guards against damage on the disk.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead, BufReader, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rase_core::Digest;
use wasmtime::{Engine, Module, component::Component};

/// An entry that has not been used for this long is removed when another is added.
const MAX_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// Opens the cache, or returns `None` if the folder cannot be made private. Components are then
    /// compiled each time.
    pub fn open(folder: &Path) -> Option<Self> {
        let opened = make_private(folder).map(|()| Self { folder: folder.to_owned() });
        opened.inspect_err(|e| tracing::warn!("not caching in {}: {e}", folder.display())).ok()
    }

    /// Loads a cached component. The file is memory-mapped, so that instances share its pages until
    /// they write to them.
    pub fn get(&self, engine: &Engine, digest: Digest) -> Option<Component> {
        let path = self.checked_path(engine, digest)?;
        // SAFETY: only `put` writes here, with the compiler's output. No other user can write to
        // the folder, and an entry is replaced by renaming, never changed in place.
        #[allow(unsafe_code)]
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }

    /// Loads a cached core module, as [`Self::get`] does a component.
    pub fn module(&self, engine: &Engine, digest: Digest) -> Option<Module> {
        let path = self.checked_path(engine, digest)?;
        // SAFETY: the reasons in `get` hold for every entry.
        #[allow(unsafe_code)]
        unsafe { Module::deserialize_file(engine, path) }.ok()
    }

    fn checked_path(&self, engine: &Engine, digest: Digest) -> Option<PathBuf> {
        // Check the file too, because others may once have been able to write to the folder.
        let path = self.path(engine, digest);
        fs::symlink_metadata(&path).ok().filter(|entry| entry.is_file() && is_private(entry))?;
        let file = fs::File::open(&path).ok()?;
        // The time marks the entry as in use. A read-only cache works without it.
        let _ = file.set_modified(SystemTime::now());
        has_its_checksum(file).ok()?.then_some(path)
    }

    pub fn put(&self, engine: &Engine, digest: Digest, code: &[u8]) {
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(code)?;
            file.write_all(&crc32fast::hash(code).to_le_bytes())?;
            file.as_file().sync_data()?;
            file.persist(self.path(engine, digest))?;
            Ok(())
        };
        self.remove_idle_entries();
        if let Err(error) = write() {
            tracing::warn!("not caching in {}: {error}", self.folder.display());
        }
    }

    /// A process that has a removed entry mapped keeps its pages.
    fn remove_idle_entries(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let digest =
                name.to_str().and_then(|name| name.split_once('-')?.0.parse::<Digest>().ok());
            let idle =
                entry.metadata().ok().and_then(|about| about.modified().ok()?.elapsed().ok());
            if digest.is_some() && idle > Some(MAX_IDLE) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn path(&self, engine: &Engine, digest: Digest) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        self.folder.join(format!("{digest}-{:016x}", hasher.finish()))
    }
}

fn has_its_checksum(file: fs::File) -> io::Result<bool> {
    /// The CRC-32 of any bytes followed by their own.
    const RESIDUE: u32 = 0x2144_df1c;
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(1 << 16, file), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.update(bytes);
        let count = bytes.len();
        reader.consume(count);
    }
    Ok(hasher.finalize() == RESIDUE)
}

/// Creates the folder if needed, and checks that it is private. `InvalidData` means that another
/// user could write to it.
pub fn make_private(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    match () {
        () if is_private(&metadata) => Ok(()),
        // A folder that only root can write to is safe, but this user cannot use it.
        () if metadata.uid() == 0 && metadata.mode() & 0o022 == 0 => {
            Err(io::ErrorKind::PermissionDenied.into())
        }
        () => Err(io::Error::new(io::ErrorKind::InvalidData, "other users can write there")),
    }
}

fn is_private(metadata: &fs::Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_an_entry_removes_those_that_are_long_unused_and_no_other_file() {
        let parent = tempfile::tempdir().unwrap();
        let (cache, engine) = (Cache::open(&parent.path().join("c")).unwrap(), Engine::default());
        let [idle, used, new] = [1, 2, 3].map(|number| Digest::of(&number));
        [idle, used].into_iter().for_each(|digest| cache.put(&engine, digest, b"code"));
        let notes = cache.folder.join("my-notes");
        fs::write(&notes, "Mine.").unwrap();
        let paths = [cache.path(&engine, idle), cache.path(&engine, used), notes];
        for path in &paths {
            fs::File::open(path).unwrap().set_modified(SystemTime::now() - 2 * MAX_IDLE).unwrap();
        }
        cache.get(&engine, used);
        cache.put(&engine, new, b"code");
        assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
    }
}
