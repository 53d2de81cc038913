//! The files of an Agent Skills folder.

use std::{collections::BTreeMap, path::Path, sync::OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// A skill's folder as the user gave it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillFolder {
    pub name: String,
    /// The files by their paths in the folder, with `/` between the parts.
    files: BTreeMap<String, SkillFile>,
    #[serde(skip)]
    id: OnceLock<Digest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SkillFile {
    content: Content,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_executable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Content {
    Text(String),
    Base64(String),
}

impl SkillFile {
    pub fn new(bytes: Vec<u8>, is_executable: bool) -> Self {
        let content = match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Content::Text(text),
            Ok(text) => Content::Base64(BASE64_STANDARD.encode(text)),
            Err(error) => Content::Base64(BASE64_STANDARD.encode(error.as_bytes())),
        };
        Self { content, is_executable }
    }

    /// The file's text, if it is UTF-8.
    pub fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// Returns `None` only if the journal that held the file was altered.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match &self.content {
            Content::Text(text) => Some(text.clone().into_bytes()),
            Content::Base64(encoded) => BASE64_STANDARD.decode(encoded).ok(),
        }
    }
}

impl PartialEq for SkillFolder {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.files == other.files
    }
}

impl SkillFolder {
    pub const MAIN_FILE: &str = "SKILL.md";

    pub fn new(name: String, files: BTreeMap<String, SkillFile>) -> Self {
        Self { name, files, id: OnceLock::new() }
    }

    /// The hash of every file but `SKILL.md`, whose body is the skill's own text.
    pub fn id(&self) -> Digest {
        *self.id.get_or_init(|| Digest::of(&Vec::from_iter(self.other_files())))
    }

    pub fn file(&self, path: &str) -> Option<&SkillFile> {
        self.files.get(path)
    }

    /// Every file but `SKILL.md`.
    pub fn other_files(&self) -> impl Iterator<Item = (&str, &SkillFile)> {
        let files = self.files.iter().map(|(path, file)| (path.as_str(), file));
        files.filter(|(path, _)| *path != Self::MAIN_FILE)
    }

    /// The paths and texts of the files that an agent may read: all text files that are not hidden
    /// and not Python.
    pub fn references(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts().filter(|(path, _)| !path.ends_with(".py"))
    }

    /// The paths and sources of the Python files.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts().filter(|(path, _)| path.ends_with(".py"))
    }

    /// The reference that an agent means by `name`.
    pub fn reference(&self, name: &str) -> Option<(&str, &str)> {
        named(self.references(), name)
    }

    /// The script that an agent means by `name`.
    pub fn script(&self, name: &str) -> Option<(&str, &str)> {
        named(self.scripts(), name)
    }

    /// Whether an agent could read or run anything in the folder.
    pub fn has_resources(&self) -> bool {
        self.texts().next().is_some()
    }

    fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_hidden = |path: &str| path.split('/').any(|part| part.starts_with('.'));
        let shown = self.other_files().filter(move |(path, _)| !is_hidden(path));
        shown.filter_map(|(path, file)| Some((path, file.text()?.trim_start_matches('\u{feff}'))))
    }
}

/// The file whose path is `name`, or else the only one whose path ends with it.
fn named<'f>(
    files: impl Iterator<Item = (&'f str, &'f str)>,
    name: &str,
) -> Option<(&'f str, &'f str)> {
    let name = name.trim().trim_start_matches("./");
    let matches = Vec::from_iter(files.filter(|(path, _)| Path::new(path).ends_with(name)));
    let exact = matches.iter().find(|(path, _)| *path == name);
    exact.or(matches.first().filter(|_| matches.len() == 1)).copied()
}
