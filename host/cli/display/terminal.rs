//! Shows a host's progress on standard error.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use rase::{
    Reporter, RowCounts,
    core::{Budget, Instance, ModelIdentity, text::labelled},
    data::Rows,
    record::Entry,
    report::{History, OPINION},
    spec::BackendName,
};

use super::{
    RunResult, data,
    events::{self, Event, Kind},
    field, plan,
    progress::RunProgress,
    status,
    transfer::TransferProgress,
};

#[derive(Default)]
pub struct Terminal {
    run: Mutex<Option<RunProgress>>,
    transfer: Mutex<Option<TransferProgress>>,
}

impl Reporter for Terminal {
    fn notice(&self, message: &str) {
        super::message(Kind::Notice, message);
    }

    fn backend_chosen(&self, backend: BackendName, reason: &str) {
        field("Backend", format!("{backend}, {reason}"));
    }

    fn judge_chosen(&self, judge: &ModelIdentity) {
        field("Judge", format!("{judge}. {OPINION}"));
    }

    fn data_sent(&self, description: &str) {
        field("Sends", description);
    }

    fn rows_read(&self, rows: &Rows, example: Option<&Instance>) {
        data::data(rows, example);
    }

    fn run_started(&self, history: &History, rows: Option<RowCounts>, folder: &Path) {
        plan::plan(&history.setup, rows);
        field("Folder", folder.display());
        events::emit(&Event::Started { folder: &folder.to_string_lossy() });
        *lock(&self.run) = Some(RunProgress::new(history, history.budget));
    }

    fn run_resumed(
        &self,
        history: &History,
        budget: Budget,
        endpoint: Option<&str>,
        folder: &Path,
    ) {
        plan::resumption(history, endpoint, folder);
        events::emit(&Event::Started { folder: &folder.to_string_lossy() });
        *lock(&self.run) = Some(RunProgress::new(history, budget));
    }

    fn entry_written(&self, entry: &Entry, history: &History) {
        if let Some(progress) = lock(&self.run).as_mut() {
            progress.show(entry, history);
        }
    }

    fn run_ended(&self) {
        *lock(&self.run) = None;
    }

    fn cell_run_began(&self, name: &str) {
        status(format!("\n{}", labelled("Run", name)));
    }

    fn cell_run_finished(&self, history: &History, folder: &Path) {
        // The cell's result is in its journal, so a log that cannot be written does not stop it.
        let _ = super::result(&RunResult::of(history, folder, None).text);
    }

    fn transfer_began(&self, description: &str, total_bytes: u64) {
        *lock(&self.transfer) = Some(TransferProgress::begin(description, total_bytes));
    }

    fn transfer_advanced(&self, bytes: u64) {
        if let Some(progress) = lock(&self.transfer).as_ref() {
            progress.advance(bytes);
        }
    }

    fn transfer_ended(&self) {
        *lock(&self.transfer) = None;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
