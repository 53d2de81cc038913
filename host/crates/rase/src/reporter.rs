//! How a host tells its caller of progress.

use std::path::Path;

use rase_core::{Budget, Instance, ModelIdentity};
use rase_data::Rows;
use rase_engine::RowCounts;
use rase_record::Entry;
use rase_report::History;

use crate::spec::BackendName;

/// Receives a host's progress. Every method does nothing by default. The job waits for each call,
/// so a method should return quickly.
///
/// Text in the arguments may come from a model or from the user's files. Escape it before showing
/// it, as [`printable`](rase_core::text::printable) does for a terminal.
#[allow(unused_variables)]
pub trait Reporter: Send + Sync {
    /// A sentence for the user, such as one that announces a slow step.
    fn notice(&self, message: &str) {}

    /// `reason` completes a sentence, as in "as --backend asks".
    fn backend_chosen(&self, backend: BackendName, reason: &str) {}

    /// The model that judges the answers given to [`Host::score`](crate::Host::score).
    fn judge_chosen(&self, judge: &ModelIdentity) {}

    /// What the job will send to one server. `description` completes "It sends".
    fn data_sent(&self, description: &str) {}

    /// The user's rows were understood. `example` is never a sealed row.
    fn rows_read(&self, rows: &Rows, example: Option<&Instance>) {}

    /// A new run has its folder, and is about to make its first call.
    fn run_started(&self, history: &History, rows: Option<RowCounts>, folder: &Path) {}

    /// A stored run is about to continue under `budget`. `endpoint` has no credentials.
    fn run_resumed(
        &self,
        history: &History,
        budget: Budget,
        endpoint: Option<&str>,
        folder: &Path,
    ) {
    }

    /// An entry was added to the main journal. `history` includes it.
    fn entry_written(&self, entry: &Entry, history: &History) {}

    /// The run that started or resumed last has finished, failed or been cancelled.
    fn run_ended(&self) {}

    /// An experiment's cell is about to start or resume the run with this name.
    fn cell_run_began(&self, name: &str) {}

    /// That run reached its verdict.
    fn cell_run_finished(&self, history: &History, folder: &Path) {}

    /// A download or a conversion of a model began.
    fn transfer_began(&self, description: &str, total_bytes: u64) {}

    /// The transfer handled another `bytes`.
    fn transfer_advanced(&self, bytes: u64) {}

    fn transfer_ended(&self) {}
}

/// The reporter that ignores everything.
#[derive(Debug, Clone, Copy, Default)]
pub struct Silent;

impl Reporter for Silent {}
