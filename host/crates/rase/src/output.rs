//! Writes an improved document to `--out`, and never over a file that it was made from.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rase_core::Artifact;
use rase_record::Launch;
use rase_report::History;

use crate::error::{Error, Result};

fn folder_of(out: &Path) -> &Path {
    out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn unwritable(out: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", out.display())
}

/// Compares files and not paths, since a link gives an input another name.
pub fn check_not_input(inputs: &[PathBuf], out: &Path) -> Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    if identity(out).is_none() || inputs.iter().all(|input| identity(input) != identity(out)) {
        return Ok(());
    }
    Err(Error::input(format!(
        "{} is an input, which is never overwritten. Give another --out",
        out.display()
    )))
}

/// Checks, before any model is called, that the result can be written to `out`.
pub fn check(out: &Path, inputs: &[PathBuf], force: bool) -> Result<()> {
    check_not_input(inputs, out)?;
    let name = out.display();
    if (out.exists() && !out.is_file()) || name.to_string().ends_with('/') {
        return Err(Error::input(format!("{name} is no plain file. Give a file's name as --out")));
    }
    if out.exists() && !force {
        return Err(Error::input(format!("{name} exists. Give another --out, or --force")));
    }
    let nearest =
        folder_of(out).ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest)
        .map(drop)
        .map_err(|error| Error::input(format!("{}. Check --out", unwritable(out, error))))
}

pub struct OutputFile {
    pub path: PathBuf,
    /// The contents that the user allowed to be replaced.
    replaceable: Option<Vec<u8>>,
}

impl OutputFile {
    /// `path` has passed [`check`].
    pub fn of_new_run(path: PathBuf) -> Self {
        Self { replaceable: fs::read(&path).ok(), path }
    }

    pub fn of_resumed_run(launch: &Launch) -> Option<Self> {
        Some(Self { path: launch.directory.join(launch.out.as_ref()?), replaceable: None })
    }

    /// Replaces only an earlier draft of this run, since the user may have edited the file.
    pub fn write(&self, history: &History) -> Result<()> {
        let (out, text) = (&self.path, history.best().to_string());
        let is_ours = |old: &Vec<u8>| {
            let text = String::from_utf8_lossy(old);
            history.artifacts.contains_key(&Artifact::new(text.trim_end()).id())
        };
        let old = fs::read(out).ok().filter(|old| !is_ours(old));
        let write = || {
            if old.is_some() && old != self.replaceable {
                return Err(io::Error::other("it holds other text"));
            }
            fs::create_dir_all(folder_of(out))?;
            fs::File::create(out)?.write_all(text.as_bytes())
        };
        write().map_err(|error| {
            Error::failed(format!(
                "{}. The result is in the run folder, and `rase-host export --format text` writes it",
                unwritable(out, error)
            ))
        })
    }
}
