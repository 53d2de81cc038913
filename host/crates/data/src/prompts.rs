//! `--prompts`: the named prompts of an application.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rase_core::{
    Artifact,
    parts::{self, Part},
    text::{clip, one_line},
};
use serde_json::{Map, Value};

use crate::{InputError, ParseError, error::Result, read_text};

const FLAG: &str = "--prompts";
const LIMIT_MIB: usize = 1;
const MAX_PROMPTS: usize = 64;
const SHAPE: &str =
    r#"Give a folder with a file for each prompt, or JSON such as {"answer": "Be brief."}"#;

/// Reads a folder in which each file is a prompt, or a JSON object of texts by name.
pub fn read_prompts(path: &Path) -> Result<Artifact> {
    let prompts = if path.is_dir() { read_folder(path)? } else { read_object(path)? };
    check(&prompts).map_err(|fault| ParseError::whole(fault).in_file(path))?;
    Ok(Artifact::new(parts::join(&prompts)))
}

/// The files of a folder of prompts, each with the name of its prompt.
pub fn prompt_files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let unreadable = |error| InputError::unreadable(folder, &error, FLAG);
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let file = entry.map_err(unreadable)?.path();
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        // Editors and file managers leave hidden files and backups.
        if file.is_file() && !name.starts_with('.') && !file.to_string_lossy().ends_with('~') {
            files.push((name, file));
        }
    }
    files.sort();
    Ok(files)
}

fn read_folder(folder: &Path) -> Result<Vec<Part>> {
    let read = |(name, file): (String, PathBuf)| {
        Ok(Part { name, text: read_text(&file, LIMIT_MIB, FLAG)? })
    };
    prompt_files(folder)?.into_iter().take(MAX_PROMPTS + 1).map(read).collect()
}

fn read_object(file: &Path) -> Result<Vec<Part>> {
    let fault = |message: String| ParseError::whole(message).in_file(file);
    let object: Map<String, Value> = serde_json::from_str(&read_text(file, LIMIT_MIB, FLAG)?)
        .map_err(|error| fault(format!("is no JSON object ({error}). {SHAPE}")))?;
    let part = |(name, value): (String, Value)| match value {
        Value::String(text) => Ok(Part { name, text }),
        _ => Err(fault(format!("has no text under `{}`. {SHAPE}", short(&name)))),
    };
    object.into_iter().map(part).collect()
}

fn short(name: &str) -> String {
    clip(&one_line(name), 60)
}

fn check(prompts: &[Part]) -> Result<(), String> {
    if !(1..=MAX_PROMPTS).contains(&prompts.len()) {
        return Err(format!("must have from 1 to {MAX_PROMPTS} prompts. {SHAPE}"));
    }
    for (place, Part { name, text }) in prompts.iter().enumerate() {
        let fault = if !parts::is_name(name) {
            "cannot name a prompt. Use up to 100 letters, digits, spaces and any of _-.[]'"
        } else if prompts[..place].iter().any(|earlier| earlier.name == *name) {
            "is the name of two files. Remove or rename one"
        } else if parts::has_heading(text) {
            "has a line like `=== prompt: name ===`, which a run puts between prompts. Reword it"
        } else {
            continue;
        };
        return Err(format!("has `{}`, which {fault}", short(name)));
    }
    Ok(())
}
