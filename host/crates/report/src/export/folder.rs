//! The files of an exported Agent Skills folder.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use rase_core::{SkillFile, SkillFolder, text::printable_json};

use super::{RETRIEVER, documents};
use crate::History;

pub struct FolderFile {
    /// It is relative, and stays inside the folder.
    pub path: String,
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// The result as the folder `name`. Every file that the search left alone is as it was given.
pub fn skill_files(history: &History, name: &str) -> Result<Vec<FolderFile>, String> {
    let (best, given) = (history.best(), history.skill_folder());
    let text = |text: String| SkillFile::new(text.into_bytes(), false);
    let others = given.into_iter().flat_map(SkillFolder::other_files);
    let mut files = BTreeMap::from_iter(others.map(|(path, file)| (path, file.clone())));
    files.extend(best.references.iter().map(|(path, new)| (path.as_str(), text(new.clone()))));
    let main = untouched_main_file(history, name).cloned();
    files.insert(
        SkillFolder::MAIN_FILE,
        main.unwrap_or_else(|| text(documents::skill_md(history, name))),
    );
    if best.retrieval.is_some() {
        files.insert("skill.json", text(printable_json(&documents::messages(history))));
        files.insert("retrieve.py", text(RETRIEVER.to_owned()));
    }
    // A run may come from a stranger, who can write any path into its journal.
    let check = |(path, file): (&str, SkillFile)| {
        let is_inside = Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        let bytes = file.bytes().filter(|_| is_inside && !path.is_empty());
        let bytes = bytes.ok_or_else(|| {
            format!("the run's file {path:?} is damaged, or lies outside its folder. Export it with `--format text`")
        })?;
        Ok(FolderFile { path: path.to_owned(), bytes, is_executable: file.is_executable })
    };
    files.into_iter().map(check).collect()
}

/// The given `SKILL.md`, if it is complete and still says all that was tested.
fn untouched_main_file<'h>(history: &'h History, name: &str) -> Option<&'h SkillFile> {
    let (setup, mut best) = (&history.setup, history.best().clone());
    best.references.clear();
    let card = setup.skill_card.as_ref().filter(|card| card.description.is_some())?;
    let is_same = best == setup.baseline && setup.settings.fixed_system.is_none();
    history
        .skill_folder()?
        .file(SkillFolder::MAIN_FILE)
        .filter(|_| is_same && card.name.as_deref() == Some(name))
}
