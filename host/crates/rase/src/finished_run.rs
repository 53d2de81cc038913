//! The result of a run.

use std::{fmt, path::PathBuf};

use rase_core::{Artifact, stats::Outcome};
use rase_report::{History, Summary};

/// A run that has reached its verdict.
#[non_exhaustive]
pub struct FinishedRun {
    pub folder: PathBuf,
    /// Everything that the run's journal says.
    pub history: History,
    /// Where an improved document was written, besides the run's folder.
    pub output: Option<PathBuf>,
}

impl FinishedRun {
    pub fn outcome(&self) -> Option<Outcome> {
        self.history.phase.outcome
    }

    /// The artifact that the search ended with. The outcome says whether it beat the baseline.
    pub fn best(&self) -> &Artifact {
        self.history.best()
    }

    /// The contents of the run's `summary.json`.
    pub fn summary(&self) -> Summary {
        Summary::of(&self.history)
    }
}

impl fmt::Debug for FinishedRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FinishedRun")
            .field("folder", &self.folder)
            .field("outcome", &self.outcome())
            .finish_non_exhaustive()
    }
}
