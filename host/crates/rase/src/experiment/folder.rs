//! An experiment's folder. Many processes, on many machines, write in it at once.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf, absolute},
};

use rase_core::{Digest, text::printable_json};
use rase_data::{is_absent, read_text};
use rase_record::{FORMAT_VERSION, OpenError, RunFolder};
use rase_report::{
    History,
    experiment::{Design, Findings, Journals},
};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    error::{Error, Result},
    stored::layout::{EXPERIMENT_DESIGN, EXPERIMENT_RUNS},
};

pub const LOGS: &str = "logs";
const INPUTS: &str = "inputs";

pub struct Folder {
    /// The path as the user gave it, for messages.
    given: PathBuf,
    /// Runs record this one, so that another process can resume them from anywhere.
    absolute: PathBuf,
}

impl Folder {
    pub fn at(given: PathBuf) -> Result<Self> {
        Ok(Self { absolute: absolute(&given).map_err(Error::input)?, given })
    }

    pub fn path(&self) -> &Path {
        &self.given
    }

    pub fn runs(&self) -> PathBuf {
        self.absolute.join(EXPERIMENT_RUNS)
    }

    /// The first by name of the runs that can be read, if any has begun.
    pub fn first_run(&self) -> Option<PathBuf> {
        let runs = fs::read_dir(self.runs()).ok()?.flatten().map(|entry| entry.path());
        let is_hidden = |run: &PathBuf| {
            run.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
        };
        let mut runs = Vec::from_iter(runs.filter(|run| !is_hidden(run)));
        runs.sort();
        runs.into_iter()
            .find(|run| crate::stored::open(run).is_ok_and(|folder| folder.setup().is_ok()))
    }

    fn unwritable(&self, error: io::Error) -> Error {
        Error::input(format!(
            "cannot write in {}: {error}. Choose another --out",
            self.given.display()
        ))
    }

    pub fn design(&self) -> Result<Option<Design>> {
        let path = self.given.join(EXPERIMENT_DESIGN);
        if is_absent(&path) {
            return Ok(None);
        }
        let design = serde_json::from_str::<Design>(&read_text(&path, 16, "--out")?)
            .ok()
            .filter(Design::is_sound);
        match design {
            Some(design) if design.format_version <= FORMAT_VERSION => Ok(Some(design)),
            _ => Err(Error::input(format!(
                "{} is damaged, or is a later rase-host's. Restore it, or choose another --out",
                path.display()
            ))),
        }
    }

    /// Refuses a design other than the one that the runs were made under. Adding seeds until an
    /// interval clears zero would make any effect real.
    pub fn check(&self, design: &Design) -> Result<()> {
        let has_entries = |folder: &Path| {
            let mut names =
                fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
            names.any(|name| !name.to_string_lossy().starts_with('.'))
        };
        // The order matters, as another cell writes the design before anything else.
        let is_used = has_entries(&self.absolute);
        let folder = self.given.display();
        let Some(stored) = self.design()? else {
            let taken =
                format!("{folder} holds other files, and no experiment. Choose another --out");
            return if is_used { Err(Error::input(taken)) } else { Ok(()) };
        };
        let changed = design
            .fingerprints
            .iter()
            .filter(|(key, own)| stored.fingerprints.get(*key) != Some(own));
        let changed = Vec::from_iter(changed.map(|(key, _)| key.as_str()));
        let in_runs = match changed.len() == design.fingerprints.len() {
            true => "its tasks, rows, baseline or budgets".to_owned(),
            false => format!("a key or a file of {}", changed.join("; ")),
        };
        let parts = [
            ("whether it is simulated", stored.simulated != design.simulated),
            ("its seeds", stored.seeds != design.seeds),
            ("its models", stored.models != design.models),
            ("its arms", stored.arms != design.arms),
            ("its recursion test", stored.starts != design.starts),
            ("its models' names or contexts", stored.weights != design.weights),
            (&in_runs, stored.fingerprints != design.fingerprints),
        ];
        match parts.iter().find(|part| part.1).filter(|_| has_entries(&self.runs())) {
            Some((part, _)) => Err(Error::input(format!(
                "the experiment in {folder} has begun, and differs from this one in {part}. Undo \
                 the change, or choose another --out"
            ))),
            None => Ok(()),
        }
    }

    pub fn create(&self, design: &Design) -> Result<()> {
        self.check(design)?;
        // The runs hold the user's rows, so the folder is theirs alone until they share it.
        let make = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path);
        let made = self
            .absolute
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| make(&self.absolute));
        made.map_err(|error| self.unwritable(error))?;
        let as_stored = |stored: Design| {
            Design {
                host_version: stored.host_version.clone(),
                name: stored.name.clone(),
                ..design.clone()
            } == stored
        };
        if !self.design()?.is_some_and(as_stored) {
            self.write(EXPERIMENT_DESIGN, &printable_json(&json!(design)))?;
        }
        [EXPERIMENT_RUNS, LOGS]
            .iter()
            .try_for_each(|name| fs::create_dir_all(self.absolute.join(name)))
            .map_err(|error| self.unwritable(error))
    }

    pub fn merge(&self, design: &Design) -> Result<Findings> {
        let findings = Findings::of(design, self);
        self.write("findings.json", &printable_json(&json!(findings)))?;
        self.write("report.html", &findings.page())?;
        Ok(findings)
    }

    /// Writes a file for a run to start from, such as an evolved improver.
    pub fn write_input(&self, text: &str, extension: &str) -> Result<PathBuf> {
        fs::create_dir_all(self.absolute.join(INPUTS)).map_err(|error| self.unwritable(error))?;
        self.write(&format!("{INPUTS}/{}.{extension}", Digest::of_bytes(text).short()), text)
    }

    /// Writes the whole file or none of it.
    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.absolute.join(name);
        let write = || {
            let mut draft = NamedTempFile::new_in(&self.absolute)?;
            draft.write_all(text.as_bytes())?;
            draft.persist(&path).map_err(io::Error::from)
        };
        write().map_err(|error| self.unwritable(error))?;
        Ok(path)
    }

    /// The lock lasts until the returned file is closed.
    pub fn lock(&self, cell: usize) -> Result<File> {
        let file = File::create(self.absolute.join(LOGS).join(format!(".cell-{cell}.lock")))
            .map_err(|error| self.unwritable(error))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::input(format!(
                "another process is working on cell {cell}. Wait for it, or stop it first"
            ))),
            // As for a run, a file system without locks is no reason to stop.
            _ => Ok(file),
        }
    }
}

impl Journals for Folder {
    fn read(&self, name: &str) -> Result<Option<History>, String> {
        let path = self.runs().join(name);
        let read = || History::read(&RunFolder::open(&path)?);
        (!is_absent(&path)).then(read).transpose().map_err(|error| match error {
            OpenError::Damaged { cause, .. } => format!("its journal is damaged, at {cause}"),
            OpenError::Unreadable { cause, .. } => format!("its journal cannot be read: {cause}"),
            other => other.to_string(),
        })
    }
}
