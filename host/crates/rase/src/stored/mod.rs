//! Reads and rewrites what a run keeps on disk.

pub mod components;
pub mod earlier;
pub mod find;
pub mod launch;
pub mod layout;
pub mod reuse;
pub mod setup;

use std::path::Path;

use rase_record::{Chain, OpenError, RunFolder};
use rase_report::{Files, History};

use crate::error::{Error, Result};

/// Opens a run's folder for reading.
pub fn open(run: &Path) -> Result<RunFolder> {
    RunFolder::open(run).map_err(|error| match error {
        OpenError::Unreadable { .. } if layout::is_experiment(run) => Error::input(format!(
            "this is an experiment, not a run. Give a folder from {}",
            run.join(layout::EXPERIMENT_RUNS).display()
        )),
        error => error.into(),
    })
}

/// Reads the state of a stored run from its journal. The run may still be in progress.
pub fn read_history(run: &Path) -> Result<History> {
    Ok(History::read(&open(run)?)?)
}

/// Writes a run's derived files again from its journal: `report.html`, `summary.json`, each
/// `generation_N.json` and `evolved_skills/`. The journal is not changed.
pub fn write_report(run: &Path) -> Result<History> {
    let mut folder = open(run)?;
    folder.lock()?;
    Ok(write_derived_files(&folder)?)
}

pub fn write_derived_files(folder: &RunFolder) -> Result<History, OpenError> {
    // A damaged journal is found first, so that it replaces no file with an earlier state.
    let setup = History::read(folder)?.setup;
    let mut files = Files::new(folder, setup);
    for entry in folder.entries(Chain::Main)? {
        files.apply(&entry.map_err(|cause| folder.damaged(Chain::Main, cause))?)?;
    }
    files.write_all()?;
    Ok(files.into_history())
}
