//! Compiled components, kept between runs.
//!
//! An entry is native code, and loading one trusts it. So the folder must belong to this user
//! alone, and each entry ends with a hash of itself that catches damage.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    path::{Path, PathBuf},
};

use rase_core::Digest;
use wasmtime::{Engine, component::Component};

const CHECKSUM_LENGTH: usize = 64;

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// `None` where the folder cannot be made private. Components are then compiled each time.
    pub fn open(folder: &Path) -> Option<Self> {
        let opened = make_private(folder).map(|()| Self { folder: folder.to_owned() });
        opened.inspect_err(|e| tracing::warn!("not caching in {}: {e}", folder.display())).ok()
    }

    pub fn get(&self, engine: &Engine, digest: Digest) -> Option<Component> {
        let entry = fs::read(self.path(engine, digest)).ok()?;
        let (code, checksum) = entry.split_at(entry.len().checked_sub(CHECKSUM_LENGTH)?);
        if Digest::of_bytes(code).to_string().as_bytes() != checksum {
            return None;
        }
        // SAFETY: these bytes are what `put` serialized, whole, in a folder that no other user
        // can write to.
        #[allow(unsafe_code)]
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    pub fn put(&self, engine: &Engine, digest: Digest, component: &Component) {
        let write = || -> wasmtime::Result<()> {
            let code = component.serialize()?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&code)?;
            file.write_all(Digest::of_bytes(&code).to_string().as_bytes())?;
            file.persist(self.path(engine, digest))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!("not caching in {}: {error}", self.folder.display());
        }
    }

    fn path(&self, engine: &Engine, digest: Digest) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        self.folder.join(format!("{digest}-{:016x}", hasher.finish()))
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write there"));
    }
    Ok(())
}
