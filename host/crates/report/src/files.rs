//! Keeps the derived files of a run folder up to date with its journal.

use std::time::Instant;

use rase_core::{Artifact, Bank};
use rase_record::{Entry, Event, ImproverVersion, ProposerKind, RunFolder, Setup, WriteError};
use serde::Serialize;

use crate::{
    History, Summary,
    generation_file::GenerationFile,
    page::{self, Timeline},
};

/// Writing `report.html` and `summary.json` gets slower as a run grows. After a generation, they
/// are rewritten only if this multiple of the last write's duration has passed since it began.
const OVERVIEW_TIME_DIVISOR: u32 = 100;

/// Where the derived files go.
pub trait FileStore: Sync {
    fn write(&self, name: &str, contents: String) -> Result<(), WriteError>;

    fn has(&self, name: &str) -> bool;
}

impl FileStore for RunFolder {
    fn write(&self, name: &str, contents: String) -> Result<(), WriteError> {
        Self::write(self, name, contents)
    }

    fn has(&self, name: &str) -> bool {
        Self::has(self, name)
    }
}

pub struct Files<'f> {
    folder: &'f dyn FileStore,
    history: History,
    timeline: Timeline,
    /// Whether the latest generation has events that are not yet in its file.
    is_stale: bool,
    next_overview: Instant,
}

impl<'f> Files<'f> {
    pub fn new(folder: &'f dyn FileStore, setup: Setup) -> Self {
        let (history, timeline) = (History::new(setup), Timeline::default());
        Self { folder, history, timeline, is_stale: false, next_overview: Instant::now() }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn into_history(self) -> History {
        self.history
    }

    pub fn apply(&mut self, entry: &Entry) -> Result<(), WriteError> {
        if matches!(entry.event, Event::GenerationBegan { .. }) && self.is_stale {
            self.write_generation()?;
        }
        self.history.apply(entry);
        self.timeline.apply(entry, &self.history);
        match entry.event {
            Event::GenerationEnded { .. } if Instant::now() < self.next_overview => {
                self.write_generation()
            }
            Event::GenerationEnded { .. }
            | Event::Finished { .. }
            | Event::Compared { .. }
            | Event::Rechecked { .. }
            | Event::Aborted { .. } => self.write_all(),
            Event::Noted { .. } => Ok(()),
            _ => {
                self.is_stale = true;
                Ok(())
            }
        }
    }

    pub fn write_all(&mut self) -> Result<(), WriteError> {
        self.write_generation()?;
        let (started, summary) = (Instant::now(), Summary::of(&self.history));
        self.folder.write("report.html", page::render(&self.history, &summary, &self.timeline))?;
        self.folder.write("summary.json", pretty(&summary))?;
        self.next_overview = started + started.elapsed() * OVERVIEW_TIME_DIVISOR;
        Ok(())
    }

    fn write_generation(&mut self) -> Result<(), WriteError> {
        let Self { folder, history, .. } = &*self;
        let latest = history.generations.last();
        let branches = latest.into_iter().flat_map(|generation| &generation.branches);
        let is_first = history.generations.len() <= 1;
        let given = history.setup.given_artifacts().filter(|_| is_first).map(Artifact::id);
        for id in branches.filter_map(|branch| branch.id).chain(given) {
            let (stem, artifact) = (history.skill_stem(id), &history.artifacts[&id].artifact);
            folder.write(&history.artifact_file(id), artifact.to_string())?;
            folder.write(&format!("{stem}.json"), pretty(artifact))?;
            if let Some(bank) = history.setup.settings.bank_of(artifact) {
                let name = format!("evolved_skills/{}", Bank::file_name(bank.id()));
                if !folder.has(&name) {
                    folder.write(&name, pretty(bank))?;
                }
            }
        }
        if let ProposerKind::Script { .. } = history.setup.settings.machinery.proposing {
            let tried = latest.iter().flat_map(|last| &last.meta).flat_map(|meta| &meta.challenger);
            for ImproverVersion { version, prompt } in tried.chain(history.improvers.last()) {
                folder.write(
                    &format!("evolved_skills/improver-{version}.py"),
                    format!("{prompt}\n"),
                )?;
            }
        }
        if let Some(generation) = latest {
            let name = format!("generation_{}.json", generation.number);
            folder.write(&name, pretty(&GenerationFile::of(generation, history)))?;
        }
        self.is_stale = false;
        Ok(())
    }
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports are plain data") + "\n"
}
