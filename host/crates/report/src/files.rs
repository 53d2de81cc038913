//! Writing the derived files of a run folder.

use rase_record::{RunFolder, WriteError};
use serde::Serialize;

use crate::{History, Summary, page};

/// Brings the folder up to date. Generations before `from` are taken to be written already.
pub fn write_files(history: &History, folder: &RunFolder, from: u32) -> Result<(), WriteError> {
    for (id, lineage) in history.artifacts.iter().filter(|(_, l)| l.generation >= from) {
        let stem = history.skill_stem(*id);
        folder.write(&format!("{stem}.md"), &lineage.artifact.to_string())?;
        folder.write(&format!("{stem}.json"), &pretty(&lineage.artifact))?;
    }
    for generation in history.generations.iter().filter(|generation| generation.number >= from) {
        let name = format!("generation_{}.json", generation.number);
        folder.write(&name, &pretty(&generation.to_json(history)))?;
    }
    let summary = Summary::of(history);
    folder.write("report.html", &page::render(history, &summary))?;
    folder.write("summary.json", &pretty(&summary))
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports are plain data") + "\n"
}
