//! A run's folder. Every read and write goes through a handle that cannot leave it.

use std::{
    fs::{File, TryLockError},
    hash::{BuildHasher, RandomState},
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
    process,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, DirBuilder, DirBuilderExt, OpenOptions},
};
use rase_core::Digest;

use crate::{ChainError, Entry, Event, Journal, Reader, Setup, WriteError};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot read {}: {cause}. Give a run's folder, such as results/run_…", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("another process is working on {}. Wait for it, or stop it first", .0.display())]
    Busy(PathBuf),
    #[error("{}, {cause}. Restore the file from a copy", path.display())]
    Damaged { path: PathBuf, cause: ChainError },
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// One of a run's two journals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chain {
    Main,
    /// The only place for sealed prompts, keys and answers.
    Sealed,
}

impl Chain {
    pub fn file(self) -> &'static str {
        match self {
            Self::Main => "journal.jsonl",
            Self::Sealed => "sealed/journal.jsonl",
        }
    }
}

pub struct RunFolder {
    dir: Dir,
    path: PathBuf,
    /// The locked main journal, if this process may write to the run. The lock is released when the
    /// process ends.
    lock: Option<File>,
}

impl RunFolder {
    /// Makes `KIND_YYYYMMDD_HHMMSS`, with a suffix if that is taken. It gets that name only once
    /// `populate` is done, so a run that is killed at any moment is either absent or resumable.
    pub fn create(
        log_dir: &Path,
        kind: &str,
        populate: impl FnOnce(&Self) -> Result<(), OpenError>,
    ) -> Result<Self, OpenError> {
        Self::build(log_dir, populate, |parent, temp_name| {
            Ok(publish(parent, temp_name, kind)?.into())
        })
    }

    /// Creates a run at exactly `path`. It may replace an empty folder, but nothing else.
    pub fn create_at(
        path: &Path,
        populate: impl FnOnce(&Self) -> Result<(), OpenError>,
    ) -> Result<Self, OpenError> {
        let absolute_path = std::path::absolute(path).map_err(WriteError::at(path))?;
        let name = PathBuf::from(absolute_path.file_name().unwrap_or_default());
        Self::build(
            absolute_path.parent().unwrap_or(&absolute_path),
            populate,
            |parent, temp_name| parent.rename(temp_name, parent, &name).map(|()| name),
        )
    }

    fn build(
        log_dir: &Path,
        populate: impl FnOnce(&Self) -> Result<(), OpenError>,
        name: impl FnOnce(&Dir, &str) -> io::Result<PathBuf>,
    ) -> Result<Self, OpenError> {
        let failed = WriteError::at(log_dir);
        let (parent, temp_name) = create_temp_folder(log_dir).map_err(&failed)?;
        let build = || {
            let dir = parent.open_dir(&temp_name).map_err(&failed)?;
            let mut folder = Self { dir, path: log_dir.join(&temp_name), lock: None };
            folder.write(Chain::Main.file(), "")?;
            folder.lock()?;
            populate(&folder)?;
            folder.path = log_dir.join(name(&parent, &temp_name).map_err(&failed)?);
            Ok(folder)
        };
        build().inspect_err(|_| drop(parent.remove_dir_all(&temp_name)))
    }

    /// Whether [`create`](Self::create) would work, without leaving a run behind.
    pub fn check_writable(log_dir: &Path) -> Result<(), WriteError> {
        let made = create_temp_folder(log_dir)
            .and_then(|(parent, temp_name)| parent.remove_dir(temp_name));
        made.map_err(WriteError::at(log_dir))
    }

    /// Opens a run for reading. Writing to its journals needs the [lock](Self::lock).
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let dir = Dir::open_ambient_dir(path, ambient_authority());
        let dir = dir.map_err(|cause| OpenError::Unreadable { path: path.to_owned(), cause })?;
        let folder = Self { dir, path: path.to_owned(), lock: None };
        folder.file(Chain::Main.file())?;
        Ok(folder)
    }

    pub fn lock(&mut self) -> Result<(), OpenError> {
        let file = self.appendable(Chain::Main)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(OpenError::Busy(self.path.clone())),
            // Some network file systems have no locks, and a run there is still better than none.
            Ok(()) | Err(TryLockError::Error(_)) => self.lock = Some(file),
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.is_file(name)
    }

    /// The size of a file in bytes, or 0 if there is none.
    pub fn size(&self, name: &str) -> u64 {
        self.dir.metadata(name).map_or(0, |metadata| metadata.len())
    }

    /// The names in a folder of the run, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.dir.read_dir(folder).into_iter().flatten().flatten();
        let mut names =
            Vec::from_iter(entries.map(|e| e.file_name().to_string_lossy().into_owned()));
        names.sort();
        names
    }

    pub fn digest(&self, name: &str) -> Result<Digest, OpenError> {
        let digest = Digest::of_reader(self.file(name)?);
        digest.map_err(|cause| OpenError::Unreadable { path: self.path.join(name), cause })
    }

    /// Cuts the main journal back to its last good line, if a power cut left zeros in the part that
    /// had not been flushed. Returns the name of a copy of the damaged file, if it did.
    pub fn repair_after_power_cut(&self) -> Result<Option<String>, OpenError> {
        let Some(good_bytes) = self.entries(Chain::Main)?.unflushed_hole() else { return Ok(None) };
        let name = Chain::Main.file();
        let copy = format!("{name}.damaged-{}", self.digest(name)?.short());
        let (mut damaged, journal) = (self.file(name)?, self.appendable(Chain::Main)?);
        let mut cut = || {
            let mut kept = self.dir.create(&copy)?;
            io::copy(&mut damaged, &mut kept)?;
            kept.sync_data()?;
            journal.set_len(good_bytes)
        };
        cut().map_err(WriteError::at(&self.path.join(&copy)))?;
        Ok(Some(copy))
    }

    pub fn entries(&self, chain: Chain) -> Result<Reader<BufReader<File>>, OpenError> {
        Ok(Reader::new(BufReader::new(self.file(chain.file())?)))
    }

    /// Reads the setup from the journal's first line.
    pub fn setup(&self) -> Result<Setup, OpenError> {
        let first = self.entries(Chain::Main)?.next().transpose();
        match first.map_err(|cause| self.damaged(Chain::Main, cause))?.map(|entry| entry.event) {
            Some(Event::Started { setup, .. }) => Ok(*setup),
            _ => Err(self.damaged(
                Chain::Main,
                ChainError { line: 1, fault: "does not start a run".into() },
            )),
        }
    }

    pub fn damaged(&self, chain: Chain, cause: ChainError) -> OpenError {
        OpenError::Damaged { path: self.path.join(chain.file()), cause }
    }

    /// Verifies a chain, passes each entry to `on_entry`, and opens the journal for appending.
    pub fn journal(
        &self,
        chain: Chain,
        mut on_entry: impl FnMut(&Entry) -> Result<(), WriteError>,
    ) -> Result<Journal, OpenError> {
        assert!(self.lock.is_some(), "only the holder of the lock writes a journal");
        let file = self.appendable(chain)?;
        let (mut entries, mut elapsed_ms) = (self.entries(chain)?, 0);
        for entry in &mut entries {
            let entry = entry.map_err(|cause| self.damaged(chain, cause))?;
            elapsed_ms = entry.elapsed_ms;
            on_entry(&entry)?;
        }
        Ok(Journal::after(&entries, elapsed_ms, file, self.path.join(chain.file())))
    }

    /// The path of a component's copy, relative to the run's folder.
    pub fn component_name(digest: Digest) -> String {
        format!("components/{}.wasm", digest.short())
    }

    /// The path of the copy of a task that is Python source.
    pub fn script_name(digest: Digest) -> String {
        format!("components/{}.py", digest.short())
    }

    /// Reads at most `limit` bytes of a file.
    pub fn read(&self, name: &str, limit: usize) -> Result<Vec<u8>, OpenError> {
        let mut bytes = Vec::new();
        let read = self.file(name)?.take(limit as u64).read_to_end(&mut bytes);
        read.map_err(|cause| OpenError::Unreadable { path: self.path.join(name), cause })?;
        Ok(bytes)
    }

    /// Replaces a file atomically, so that a reader never sees half of it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), WriteError> {
        self.make_parent(name)
            .and_then(|()| replace_in(&self.dir, Path::new(name), contents.as_ref()))
            .map_err(WriteError::at(&self.path.join(name)))
    }

    pub fn copy_from(&self, other: &Self, name: &str) -> Result<(), OpenError> {
        let mut source = other.file(name)?;
        let copied = self
            .make_parent(name)
            .and_then(|()| io::copy(&mut source, &mut self.dir.create(name)?));
        Ok(copied.map(drop).map_err(WriteError::at(&self.path.join(name)))?)
    }

    fn file(&self, name: &str) -> Result<File, OpenError> {
        // Opening a named pipe would wait for ever.
        let file = self.dir.metadata(name).and_then(|metadata| match metadata.is_file() {
            true => self.dir.open(name),
            false => Err(io::Error::other("it is not a file")),
        });
        let path = self.path.join(name);
        Ok(file.map_err(|cause| OpenError::Unreadable { path, cause })?.into_std())
    }

    fn appendable(&self, chain: Chain) -> Result<File, WriteError> {
        let name = chain.file();
        let open = |()| self.dir.open_with(name, OpenOptions::new().append(true).create(true));
        let file = self.make_parent(name).and_then(open);
        Ok(file.map_err(WriteError::at(&self.path.join(name)))?.into_std())
    }

    fn make_parent(&self, name: &str) -> io::Result<()> {
        name.rsplit_once('/').map_or(Ok(()), |(parent, _)| self.dir.create_dir_all(parent))
    }
}

/// Replaces a file atomically, and creates its folder if needed. A reader sees either the old
/// contents or the new. Several processes may call this at once.
pub fn replace_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), WriteError> {
    let replace = || {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        Dir::create_ambient_dir_all(folder, ambient_authority())?;
        let dir = Dir::open_ambient_dir(folder, ambient_authority())?;
        replace_in(&dir, Path::new(path.file_name().unwrap_or_default()), contents.as_ref())
    };
    replace().map_err(WriteError::at(path))
}

fn replace_in(dir: &Dir, name: &Path, contents: &[u8]) -> io::Result<()> {
    // Processes on different machines may share a folder, so a process id would not be unique.
    let temp_name =
        name.with_file_name(format!(".{:016x}.part", RandomState::new().hash_one(name)));
    dir.write(&temp_name, contents)
        .and_then(|()| dir.rename(&temp_name, dir, name))
        .inspect_err(|_| drop(dir.remove_file(&temp_name)))
}

/// Creates a hidden temporary folder in `log_dir`. Returns a handle to `log_dir` and the new
/// folder's name.
fn create_temp_folder(log_dir: &Path) -> io::Result<(Dir, String)> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    Dir::create_ambient_dir_all(log_dir, ambient_authority())?;
    let parent = Dir::open_ambient_dir(log_dir, ambient_authority())?;
    loop {
        let temp_name = format!(".starting-{}-{}", process::id(), COUNTER.fetch_add(1, Relaxed));
        // A run holds the user's rows, so only that user may read it until they share it.
        match parent.create_dir_with(&temp_name, DirBuilder::new().mode(0o700)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| (parent, temp_name)),
        }
    }
}

/// Renames a temporary folder to a timestamped name. A rename never replaces a folder that holds
/// anything, so two runs cannot take the same name.
fn publish(parent: &Dir, temp_name: &str, kind: &str) -> io::Result<String> {
    let stamp = format!("{kind}_{}", jiff::Zoned::now().strftime("%Y%m%d_%H%M%S"));
    let (mut name, mut suffix) = (stamp.clone(), 1);
    loop {
        match parent.rename(temp_name, parent, &name) {
            Err(_) if parent.exists(&name) => suffix += 1,
            renamed => return renamed.map(|()| name),
        }
        name = format!("{stamp}_{suffix}");
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn create(root: &Path) -> RunFolder {
        RunFolder::create(root, "run", |_| Ok(())).unwrap()
    }

    #[test]
    fn runs_that_start_together_get_folders_of_their_own() {
        let root = tempfile::tempdir().unwrap();
        let paths = (0..5).map(|_| create(root.path()).path);
        assert_eq!(paths.collect::<BTreeSet<_>>().len(), 5);
    }

    #[test]
    fn no_name_leads_out_of_the_folder() {
        let root = tempfile::tempdir().unwrap();
        assert!(create(root.path()).write("../escaped", "text").is_err());
        assert_eq!(root.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_run_that_cannot_be_populated_leaves_nothing() {
        let root = tempfile::tempdir().unwrap();
        assert!(
            RunFolder::create(root.path(), "run", |folder| Ok(folder.write("../x", "")?)).is_err()
        );
        assert_eq!(root.path().read_dir().unwrap().count(), 0);
    }
}
