//! A sample of each artifact's episodes, for the report to show turn by turn.

use std::collections::{BTreeMap, HashMap};

use rase_core::{Digest, Trial, episode};

/// For each artifact, its latest trial by task and by whether it succeeded.
#[derive(Debug, Clone, Default)]
pub(crate) struct Episodes(HashMap<Digest, BTreeMap<(String, bool), Trial>>);

impl Episodes {
    pub fn add(&mut self, trial: &Trial) {
        if trial.verdict().is_some() && episode::is_transcript(&trial.answer) {
            let key = (trial.task.clone(), trial.succeeded());
            self.0.entry(trial.artifact).or_default().insert(key, trial.clone());
        }
    }

    pub fn of(&self, artifact: Digest) -> impl Iterator<Item = &Trial> {
        self.0.get(&artifact).into_iter().flat_map(BTreeMap::values)
    }
}
