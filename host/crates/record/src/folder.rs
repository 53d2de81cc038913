//! A run's folder. Every write goes through a handle that cannot leave it.

use std::{
    io,
    path::{Path, PathBuf},
    time::Instant,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};

use crate::Journal;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl WriteError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self { path: path.to_owned(), cause }
    }
}

pub struct RunFolder {
    dir: Dir,
    path: PathBuf,
    started: Instant,
}

impl RunFolder {
    /// Makes `run_YYYYMMDD_HHMMSS`, with a suffix if that is taken. No folder is ever reused.
    pub fn create(log_dir: &Path) -> Result<Self, WriteError> {
        let failed = WriteError::at(log_dir);
        let parent = open_log_dir(log_dir).map_err(&failed)?;
        let stamp = jiff::Zoned::now().strftime("run_%Y%m%d_%H%M%S").to_string();
        let mut name = stamp.clone();
        for suffix in 2.. {
            match parent.create_dir(&name) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    name = format!("{stamp}_{suffix}");
                }
                created => {
                    created.map_err(&failed)?;
                    break;
                }
            }
        }
        let dir = parent.open_dir(&name).map_err(&failed)?;
        Ok(Self { dir, path: log_dir.join(name), started: Instant::now() })
    }

    /// Whether [`create`](Self::create) would work, without leaving a run behind.
    pub fn check_writable(log_dir: &Path) -> Result<(), WriteError> {
        let probe = format!(".probe-{}", std::process::id());
        let parent = open_log_dir(log_dir).map_err(WriteError::at(log_dir))?;
        let made = parent.create_dir_all(&probe).and_then(|()| parent.remove_dir(&probe));
        made.map_err(WriteError::at(log_dir))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn journal(&self) -> Result<Journal, WriteError> {
        self.new_journal("journal.jsonl")
    }

    /// The only place for sealed prompts, keys and answers.
    pub fn sealed_journal(&self) -> Result<Journal, WriteError> {
        self.new_journal("sealed/journal.jsonl")
    }

    fn new_journal(&self, name: &str) -> Result<Journal, WriteError> {
        let path = self.path.join(name);
        let open = || self.dir.open_with(name, OpenOptions::new().append(true).create_new(true));
        let file = self.make_parent(name).and_then(|()| open()).map_err(WriteError::at(&path))?;
        Ok(Journal::new(file, path, self.started))
    }

    /// Replaces a file whole, so that a reader never sees half of it.
    pub fn write(&self, name: &str, contents: &str) -> Result<(), WriteError> {
        let draft = format!("{name}.part");
        self.make_parent(name)
            .and_then(|()| self.dir.write(&draft, contents))
            .and_then(|()| self.dir.rename(&draft, &self.dir, name))
            .map_err(WriteError::at(&self.path.join(name)))
    }

    fn make_parent(&self, name: &str) -> io::Result<()> {
        name.rsplit_once('/').map_or(Ok(()), |(parent, _)| self.dir.create_dir_all(parent))
    }
}

fn open_log_dir(log_dir: &Path) -> io::Result<Dir> {
    Dir::create_ambient_dir_all(log_dir, ambient_authority())?;
    Dir::open_ambient_dir(log_dir, ambient_authority())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn runs_that_start_together_get_folders_of_their_own() {
        let root = tempfile::tempdir().unwrap();
        let paths = (0..5).map(|_| RunFolder::create(root.path()).unwrap().path);
        assert_eq!(paths.collect::<BTreeSet<_>>().len(), 5);
    }

    #[test]
    fn no_name_leads_out_of_the_folder() {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path()).unwrap();
        assert!(folder.write("../escaped", "text").is_err());
        assert_eq!(root.path().read_dir().unwrap().count(), 1);
    }
}
