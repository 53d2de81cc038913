//! Experiments: from a file to cells, and from cells to run folders. A cell is made of plain runs.

mod arms;
pub mod cell;
mod file;
mod folder;
mod forecast;
mod layer;
pub mod local;
mod plan;
pub mod slurm;

use std::{
    env,
    ffi::OsString,
    path::{Path, absolute},
};

pub use self::{
    file::File,
    folder::{Folder, RUNS, is_folder},
    forecast::ASSUMED_SPREAD,
    plan::Plan,
};
use crate::error::{Error, Result};

/// The command that does a part of this experiment, from any folder of any machine that shares it.
pub struct Invocation(Vec<OsString>);

impl Invocation {
    pub fn of(file: &Path, folder: &Folder, dry_run: bool, policy: Option<&Path>) -> Result<Self> {
        let program = env::current_exe().map_err(Error::failed)?;
        let whole = |path: &Path| absolute(path).map(OsString::from).map_err(Error::input);
        let mut words = vec![program.into(), "experiment".into(), whole(file)?];
        words.extend(["--out".into(), whole(folder.path())?]);
        words.extend(dry_run.then(|| "--dry-run".into()));
        if let Some(policy) = policy {
            words.extend(["--policy".into(), whole(policy)?]);
        }
        Ok(Self(words))
    }
}
