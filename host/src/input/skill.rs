//! `--skill` and `--system`.

use std::path::Path;

use rase_core::Artifact;

use super::read_text;
use crate::error::{Error, Result};

const BASELINE: &str = include_str!("../../data/baseline.md");
const LIMIT_MIB: usize = 1;

/// Any text is a skill. One from `evolved_skills/`, in either form, keeps its worked examples.
pub fn read_skill(path: Option<&Path>) -> Result<Artifact> {
    let Some(path) = path else { return Ok(Artifact::new(BASELINE.trim())) };
    let text = read_instructions(path, "--skill")?;
    Ok(serde_json::from_str(&text).unwrap_or_else(|_| Artifact::from_text(&text)))
}

pub fn read_fixed_system(path: Option<&Path>) -> Result<Option<String>> {
    path.map(|path| read_instructions(path, "--system")).transpose()
}

fn read_instructions(path: &Path, flag: &str) -> Result<String> {
    let text = read_text(path, LIMIT_MIB, flag)?.trim().to_owned();
    if text.is_empty() {
        let name = path.display();
        return Err(Error::input(format!("{name} is empty. Write in it, or leave out {flag}")));
    }
    Ok(text)
}
