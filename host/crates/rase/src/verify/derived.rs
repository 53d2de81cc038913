//! Checks the files that are derived from the journal, by deriving them again.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
};

use rase_core::{Digest, text::clip};
use rase_record::{RunFolder, WriteError};
use rase_report::{FileStore, History};

use crate::{flaw::Flaw, stored::setup};

const SKILLS: &str = "evolved_skills";
const MAX_LIST_BYTES: usize = 300;

/// The hash of each file that the journal gives, by its name.
#[derive(Default)]
pub(super) struct DerivedFiles(Mutex<BTreeMap<String, Digest>>);

impl FileStore for DerivedFiles {
    fn write(&self, name: &str, contents: String) -> Result<(), WriteError> {
        self.hashes().insert(name.to_owned(), Digest::of_bytes(&contents));
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.hashes().contains_key(name)
    }
}

impl DerivedFiles {
    fn hashes(&self) -> MutexGuard<'_, BTreeMap<String, Digest>> {
        self.0.lock().expect("nothing panics under this lock")
    }

    /// Compares the stored files with the derived ones. Returns what it could not check.
    pub fn compare(&self, folder: &RunFolder, history: &History) -> Result<Vec<String>, Flaw> {
        let derived = self.hashes();
        let (present, absent): (Vec<_>, Vec<_>) = derived.keys().partition(|name| folder.has(name));
        let mut differing = present.clone();
        differing.retain(|name| folder.digest(name).ok().as_ref() != derived.get(*name));
        let writer = &history.active_loop;
        let excuse = if history.phase.outcome.is_none() || history.is_extended {
            Some("which may lag behind the journal of an unfinished run")
        } else if writer.host_version != setup::HOST_VERSION
            || writer.host_commit.as_deref() != setup::HOST_COMMIT
        {
            Some("which another version derived")
        } else {
            None
        };
        // A folder may be shared with its journals alone, but not with only some of the rest.
        let lost = absent.first().filter(|_| folder.has("summary.json"));
        if let Some(name) = differing.first().or(lost).filter(|_| excuse.is_none()) {
            let state = if folder.has(name) { "is not what the journal gives" } else { "is gone" };
            return Err(Flaw::of(name, format!("{state} (`rase-host report` writes it again)")));
        }
        let mut stored = folder.list(".");
        stored.retain(|name| name.starts_with("generation_"));
        stored.extend(folder.list(SKILLS).iter().map(|name| format!("{SKILLS}/{name}")));
        // A killed run may leave a hidden file that it was still writing.
        stored.retain(|name| !(name.contains("/.") && name.ends_with(".part")));
        let foreign = stored.iter().filter(|name| !derived.contains_key(*name)).collect();
        let lists = [
            (differing, excuse.unwrap_or_default()),
            (absent, "which the folder lacks"),
            (foreign, "which the journal does not give"),
        ];
        let describe = |(names, reason): (Vec<&String>, &str)| {
            let names = Vec::from_iter(names.into_iter().map(String::as_str));
            (!names.is_empty())
                .then(|| format!("{}, {reason}", clip(&names.join(", "), MAX_LIST_BYTES)))
        };
        Ok(lists.into_iter().filter_map(describe).collect())
    }
}
