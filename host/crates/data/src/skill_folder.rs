//! Reads every file of a skill's folder.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path};

use rase_core::{SkillFile, SkillFolder};
use rase_record::Chain;
use walkdir::{DirEntry, WalkDir};

use crate::{InputError, ParseError, error::Result, read_bytes};

/// The run's journal holds the whole folder.
const LIMIT_MIB: usize = 8;
const MAX_FILES: usize = 1000;

pub(crate) fn read(folder: &Path, flag: &str) -> Result<SkillFolder> {
    let refusal = |path: &Path, fault: &str| {
        let alone = folder.join(SkillFolder::MAIN_FILE);
        let message = format!("{fault}, or give {} for the instructions alone", alone.display());
        ParseError::whole(message).in_file(path)
    };
    let (mut files, mut room) = (BTreeMap::new(), LIMIT_MIB << 20);
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_left_out(entry)) {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(folder).to_owned();
            InputError::unreadable(&path, &error.into(), flag)
        })?;
        let (path, kind) = (entry.path(), entry.file_type());
        if kind.is_dir() {
            continue;
        } else if !kind.is_file() {
            let what = if kind.is_symlink() { "a link" } else { "no ordinary file" };
            return Err(refusal(
                path,
                &format!("is {what}, which a skill may not hold. Put a file in its place"),
            ));
        }
        let name = path.strip_prefix(folder).ok().and_then(Path::to_str);
        let name = name.ok_or_else(|| refusal(path, "has a name that is not UTF-8. Rename it"))?;
        let bytes =
            read_bytes(path, room, flag)?.filter(|_| files.len() < MAX_FILES).ok_or_else(|| {
                let limit = format!("{LIMIT_MIB} MiB or {MAX_FILES} files");
                refusal(
                    folder,
                    &format!("holds over {limit}. Move out what the skill does not need"),
                )
            })?;
        room -= bytes.len();
        let is_executable = entry.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
        files.insert(name.to_owned(), SkillFile::new(bytes, is_executable));
    }
    let whole =
        fs::canonicalize(folder).map_err(|error| InputError::unreadable(folder, &error, flag))?;
    Ok(SkillFolder::new(whole.file_name().unwrap_or_default().to_string_lossy().into(), files))
}

/// Whether this is what Git, Python or a run has left in the folder.
fn is_left_out(entry: &DirEntry) -> bool {
    let is_run = entry.path().join(Chain::Main.file()).is_file();
    is_run || [".git", ".venv", "__pycache__"].iter().any(|name| entry.file_name() == *name)
}
