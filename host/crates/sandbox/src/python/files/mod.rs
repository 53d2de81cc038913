//! An interpreter's private files. They exist only in memory, and count against its memory limit.
//!
//! There are no links, owners or times. Both runtimes use this tree, each through its own version
//! of WASI.

mod wasi;

use std::{
    collections::BTreeMap,
    fs,
    ops::Bound,
    os::unix::fs::FileExt,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use wasmtime_wasi::p2::{
    FsError, FsResult,
    bindings::filesystem::types::{ErrorCode, OpenFlags},
};

pub(crate) use self::wasi::add_to_linker;
use crate::limits::MemoryMeter;

/// What a file or a folder costs before it has any content. It covers the longest name.
const ENTRY_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 4096;

type Entries = BTreeMap<String, Arc<Node>>;

enum Content {
    File(Vec<u8>),
    Folder(Entries),
    /// A file of the runtime's own, with its size. It is never written.
    Library(Arc<fs::File>, u64),
}

/// What all the nodes of one tree share.
struct Volume {
    /// A tree without a meter is read-only.
    meter: Option<MemoryMeter>,
    next_id: AtomicU64,
}

impl Volume {
    fn take(&self, bytes: usize) -> FsResult<()> {
        self.meter.as_ref().ok_or(ErrorCode::ReadOnly)?.take(bytes).map_err(FsError::trap)
    }

    fn give_back(&self, bytes: usize) {
        self.meter.iter().for_each(|meter| meter.give_back(bytes));
    }
}

/// A file or a folder. A removed file lives on while it is open.
pub(crate) struct Node {
    pub id: u64,
    content: Mutex<Content>,
    volume: Arc<Volume>,
}

impl Node {
    /// Makes a tree that holds only an empty `tmp`.
    pub fn scratch(meter: MemoryMeter) -> Arc<Self> {
        Self::root(Some(meter), "tmp", Content::Folder(Entries::new()))
    }

    /// Makes a read-only tree that holds one file of the host's.
    pub fn library(name: &str, file: Arc<fs::File>, size: u64) -> Arc<Self> {
        Self::root(None, name, Content::Library(file, size))
    }

    fn root(meter: Option<MemoryMeter>, name: &str, content: Content) -> Arc<Self> {
        let volume = Arc::new(Volume { meter, next_id: AtomicU64::new(1) });
        let entries = Entries::from([(name.to_owned(), Self::new(&volume, content))]);
        Self::new(&volume, Content::Folder(entries))
    }

    fn new(volume: &Arc<Volume>, content: Content) -> Arc<Self> {
        let id = volume.next_id.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { id, content: Mutex::new(content), volume: volume.clone() })
    }

    fn content(&self) -> MutexGuard<'_, Content> {
        self.content.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_entries<T>(&self, work: impl FnOnce(&mut Entries) -> T) -> FsResult<T> {
        match &mut *self.content() {
            Content::Folder(entries) => Ok(work(entries)),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(*self.content(), Content::Folder(_))
    }

    pub fn size(&self) -> u64 {
        match &*self.content() {
            Content::File(bytes) => bytes.len() as u64,
            Content::Folder(_) => 0,
            Content::Library(_, size) => *size,
        }
    }

    /// The folder's first entry whose name sorts after `name`.
    pub fn entry_after(&self, name: &str) -> FsResult<Option<(String, Arc<Self>)>> {
        self.with_entries(|entries| {
            let mut later = entries.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
            later.next().map(|(name, node)| (name.clone(), node.clone()))
        })
    }

    /// Follows a relative path, which may not go above this folder.
    pub fn find(self: &Arc<Self>, path: &str) -> FsResult<Arc<Self>> {
        if path.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        }
        let (mut above, mut node) = (Vec::new(), self.clone());
        for name in path.split('/') {
            let child = node.with_entries(|entries| entries.get(name).cloned())?;
            match name {
                "" | "." => {}
                ".." => node = above.pop().ok_or(ErrorCode::NotPermitted)?,
                _ => above.push(std::mem::replace(&mut node, child.ok_or(ErrorCode::NoEntry)?)),
            }
        }
        Ok(node)
    }

    /// The writable folder that would hold `path`, and the name in it.
    fn place<'p>(self: &Arc<Self>, path: &'p str) -> FsResult<(Arc<Self>, &'p str)> {
        let path = path.trim_end_matches('/');
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        let folder = self.find(folder)?;
        Err(FsError::from(match name {
            _ if !folder.is_folder() => ErrorCode::NotDirectory,
            _ if folder.volume.meter.is_none() => ErrorCode::ReadOnly,
            _ if name.len() > MAX_NAME_BYTES => ErrorCode::NameTooLong,
            "" | "." | ".." => ErrorCode::Invalid,
            _ => return Ok((folder, name)),
        }))
    }

    fn create(self: &Arc<Self>, path: &str, content: Content) -> FsResult<Arc<Self>> {
        if self.find(path).is_ok() {
            return Err(ErrorCode::Exist.into());
        }
        let (folder, name) = self.place(path)?;
        self.volume.take(ENTRY_BYTES)?;
        let node = Self::new(&self.volume, content);
        folder.with_entries(|entries| entries.insert(name.to_owned(), node.clone()))?;
        Ok(node)
    }

    pub fn create_folder(self: &Arc<Self>, path: &str) -> FsResult<()> {
        self.create(path, Content::Folder(Entries::new())).map(drop)
    }

    /// Writes a whole file, and makes the folders above it.
    pub fn add_file(self: &Arc<Self>, path: &str, bytes: &[u8]) -> FsResult<()> {
        for (end, _) in path.match_indices('/') {
            if self.find(&path[..end]).is_err() {
                self.create_folder(&path[..end])?;
            }
        }
        self.create(path, Content::File(Vec::new()))?.write(0, bytes)
    }

    pub fn open(self: &Arc<Self>, path: &str, flags: OpenFlags, access: Access) -> FsResult<Open> {
        let node = match self.find(path) {
            Ok(_) if flags.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE) => {
                return Err(ErrorCode::Exist.into());
            }
            Err(_) if flags.contains(OpenFlags::CREATE) => {
                self.create(path, Content::File(Vec::new()))?
            }
            found => found?,
        };
        match node.is_folder() {
            true if access.writes => return Err(ErrorCode::IsDirectory.into()),
            false if flags.contains(OpenFlags::DIRECTORY) => {
                return Err(ErrorCode::NotDirectory.into());
            }
            _ if access.writes && node.volume.meter.is_none() => {
                return Err(ErrorCode::ReadOnly.into());
            }
            _ if flags.contains(OpenFlags::TRUNCATE) => node.resize(0)?,
            _ => {}
        }
        Ok(Open { node, access })
    }

    pub fn remove(self: &Arc<Self>, path: &str, is_folder: bool) -> FsResult<()> {
        self.find(path)?.check_removable(is_folder)?;
        let (folder, name) = self.place(path)?;
        folder.with_entries(|entries| entries.remove(name)).map(drop)
    }

    fn check_removable(&self, as_folder: bool) -> FsResult<()> {
        Err(FsError::from(match (&*self.content(), as_folder) {
            (Content::Folder(_), false) => ErrorCode::IsDirectory,
            (Content::Folder(entries), true) if !entries.is_empty() => ErrorCode::NotEmpty,
            (Content::File(_) | Content::Library(..), true) => ErrorCode::NotDirectory,
            _ => return Ok(()),
        }))
    }

    pub fn rename(self: &Arc<Self>, path: &str, base: &Arc<Self>, new_path: &str) -> FsResult<()> {
        let node = self.find(path)?;
        let ((folder, name), (new_folder, new_name)) = (self.place(path)?, base.place(new_path)?);
        match new_folder.find(new_name) {
            Ok(replaced) if replaced.id == node.id => return Ok(()),
            Ok(replaced) => replaced.check_removable(node.is_folder())?,
            Err(_) => {}
        }
        if node.contains(&new_folder) {
            return Err(ErrorCode::Invalid.into());
        }
        folder.with_entries(|entries| entries.remove(name))?;
        new_folder.with_entries(|entries| entries.insert(new_name.to_owned(), node)).map(drop)
    }

    fn contains(self: &Arc<Self>, wanted: &Self) -> bool {
        let mut unvisited = vec![self.clone()];
        while let Some(node) = unvisited.pop() {
            if node.id == wanted.id {
                return true;
            }
            let _ = node.with_entries(|entries| unvisited.extend(entries.values().cloned()));
        }
        false
    }

    /// Reads up to `length` bytes. Fewer are returned only at the end of the file.
    pub fn read(&self, offset: u64, length: usize) -> FsResult<Vec<u8>> {
        let length = self.size().saturating_sub(offset).min(length as u64) as usize;
        match &*self.content() {
            Content::Folder(_) => Err(ErrorCode::IsDirectory.into()),
            _ if length == 0 => Ok(Vec::new()),
            Content::File(bytes) => Ok(bytes[offset as usize..][..length].to_vec()),
            Content::Library(file, _) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, offset).map_err(|_| ErrorCode::Io)?;
                Ok(bytes)
            }
        }
    }

    pub fn write(&self, offset: u64, new: &[u8]) -> FsResult<()> {
        if new.is_empty() {
            return Ok(());
        }
        self.resize(self.size().max(offset.saturating_add(new.len() as u64)))?;
        if let Content::File(bytes) = &mut *self.content() {
            bytes[offset as usize..][..new.len()].copy_from_slice(new);
        }
        Ok(())
    }

    pub fn resize(&self, size: u64) -> FsResult<()> {
        let size = usize::try_from(size).unwrap_or(usize::MAX);
        match &mut *self.content() {
            Content::Folder(_) => return Err(ErrorCode::IsDirectory.into()),
            Content::Library(..) => return Err(ErrorCode::ReadOnly.into()),
            Content::File(bytes) if size >= bytes.len() => {
                self.volume.take(size - bytes.len())?;
                bytes.resize(size, 0);
            }
            Content::File(bytes) => {
                self.volume.give_back(bytes.len() - size);
                bytes.truncate(size);
                bytes.shrink_to_fit();
            }
        }
        Ok(())
    }
}

impl Drop for Node {
    /// Folders are emptied in a loop, because a guest can nest them deeper than the stack allows.
    fn drop(&mut self) {
        self.volume.give_back(ENTRY_BYTES + self.size() as usize);
        let children = |node: &Self| node.with_entries(std::mem::take).unwrap_or_default();
        let mut orphans = Vec::from_iter(children(self).into_values());
        while let Some(orphan) = orphans.pop() {
            if let Some(last) = Arc::into_inner(orphan) {
                orphans.extend(children(&last).into_values());
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub reads: bool,
    pub writes: bool,
}

/// An open file or folder.
#[derive(Clone)]
pub(crate) struct Open {
    pub node: Arc<Node>,
    pub access: Access,
}

impl Open {
    pub fn root(node: Arc<Node>) -> Self {
        Self { node, access: Access { reads: true, writes: true } }
    }

    pub fn readable(&self) -> FsResult<&Arc<Node>> {
        Ok(self.access.reads.then_some(&self.node).ok_or(ErrorCode::BadDescriptor)?)
    }

    pub fn writable(&self) -> FsResult<&Arc<Node>> {
        Ok(self.access.writes.then_some(&self.node).ok_or(ErrorCode::BadDescriptor)?)
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;

    use super::*;

    const BOTH: Access = Access { reads: true, writes: true };

    fn listing(node: &Arc<Node>, path: &str, found: &mut Vec<(String, Vec<u8>)>) {
        let mut last = String::new();
        while let Some((name, child)) = node.entry_after(&last).unwrap() {
            let path = format!("{path}/{name}");
            found.push((path.clone(), child.read(0, usize::MAX).unwrap_or(vec![b'/'])));
            if child.is_folder() {
                listing(&child, &path, found);
            }
            last = name;
        }
    }

    fn listing_on_disk(folder: &std::path::Path, path: &str, found: &mut Vec<(String, Vec<u8>)>) {
        let mut children = Vec::from_iter(fs::read_dir(folder).unwrap().map(Result::unwrap));
        children.sort_by_key(fs::DirEntry::file_name);
        for child in children {
            let path = format!("{path}/{}", child.file_name().display());
            found.push((path.clone(), fs::read(child.path()).unwrap_or(vec![b'/'])));
            if child.path().is_dir() {
                listing_on_disk(&child.path(), &path, found);
            }
        }
    }

    #[test]
    fn random_work_ends_as_it_does_on_a_real_disk_and_frees_its_memory() {
        let paths = ["a", "b", "a/a", "a/b", "b/a", "a/a/b", "a/../b", "tmp/./a", "tmp"];
        for seed in 0..30 {
            let (meter, disk) = (MemoryMeter::new(1 << 20), tempfile::tempdir().unwrap());
            let (root, rng) = (Node::scratch(meter.clone()), &mut rase_core::seeded_rng(&seed));
            fs::create_dir(disk.path().join("tmp")).unwrap();
            for step in 0..200 {
                let [path, other] = [(); 2].map(|()| *paths.choose(rng).unwrap());
                let on_disk = disk.path().join(path);
                let (ours, real) = match [0, 1, 2, 3, 4].choose(rng).unwrap() {
                    0 => (root.create_folder(path), fs::create_dir(on_disk)),
                    1 => (root.remove(path, true), fs::remove_dir(on_disk)),
                    2 => (root.remove(path, false), fs::remove_file(on_disk)),
                    3 => (
                        root.rename(path, &root, other),
                        fs::rename(on_disk, disk.path().join(other)),
                    ),
                    _ => (
                        (root.open(path, OpenFlags::CREATE, BOTH))
                            .and_then(|open| open.node.write(step % 7, other.as_bytes())),
                        (fs::File::options()
                            .create(true)
                            .write(true)
                            .truncate(false)
                            .open(on_disk))
                        .and_then(|file| file.write_all_at(other.as_bytes(), step % 7)),
                    ),
                };
                assert_eq!(ours.is_ok(), real.is_ok(), "seed {seed}, step {step}");
            }
            let (mut ours, mut real) = (Vec::new(), Vec::new());
            listing(&root, "", &mut ours);
            listing_on_disk(disk.path(), "", &mut real);
            assert_eq!(ours, real);
            drop(root);
            assert!(meter.take(1 << 20).is_ok());
        }
    }

    #[test]
    fn a_very_deep_tree_is_dropped() {
        let root = Node::scratch(MemoryMeter::new(usize::MAX));
        let mut folder = root.clone();
        for _ in 0..100_000 {
            folder.create_folder("a").unwrap();
            folder = folder.find("a").unwrap();
        }
        drop(root);
        assert_eq!(Arc::strong_count(&folder), 1);
    }
}
