//! `rase-host run`.

use rase_engine::{Desk, Failure, Observer, Run};
use rase_model::ModelError;
use rase_record::{Entry, Event, RunFolder, WriteError};
use rase_report::{History, Summary, write_files};
use serde_json::json;

use super::{
    interruption,
    prepare::{Prepared, prepare},
};
use crate::{
    cli::RunFlags,
    display::{self, Progress},
    error::{Error, Result},
};

pub async fn run(flags: &RunFlags) -> Result<()> {
    let mut interruption = std::pin::pin!(interruption()?);
    let Prepared { setup, dealer, models } = tokio::select! {
        prepared = prepare(flags) => prepared?,
        () = &mut interruption => return Err(Error::Interrupted),
    };
    let folder = RunFolder::create(&flags.log_dir).map_err(Failure::from)?;
    display::plan(&setup, dealer.row_counts(), folder.path());
    let history = History::new(setup.clone());
    let mut watcher =
        Watcher { folder: &folder, progress: Progress::new(&setup), history, written: 0 };

    let desk = Desk::open(&folder, models, &setup.settings, &mut watcher).map_err(Failure::from)?;
    let mut run = Run::new(setup, desk, dealer);
    let ended = tokio::select! {
        ended = run.execute() => ended.map_err(|failure| match failure {
            Failure::Model(error @ ModelError::Setup(_)) => Error::from(error),
            failure => Error::from(failure),
        }),
        () = &mut interruption => Err(Error::Interrupted),
    };
    if let Err(error) = ended {
        if run.abort(error.to_string()).is_ok() {
            display::status(format!("The work so far is in {}", folder.path().display()));
        }
        return Err(error);
    }
    drop(run);
    if flags.json {
        let mut summary = json!(Summary::of(&watcher.history));
        summary["run_folder"] = folder.path().to_string_lossy().into();
        return display::json(&summary);
    }
    display::result(&display::verdict(&watcher.history, folder.path()))
}

/// Keeps the terminal and the derived files in step with the journal.
struct Watcher<'f> {
    folder: &'f RunFolder,
    history: History,
    progress: Progress,
    /// The latest generation that has a file. A later event may still add to it.
    written: u32,
}

impl Observer for Watcher<'_> {
    fn observe(&mut self, entry: Entry) -> Result<(), WriteError> {
        self.history.apply(&entry);
        self.progress.show(&entry, &self.history);
        if let Event::GenerationEnded { .. } | Event::Finished { .. } | Event::Aborted { .. } =
            entry.event
        {
            write_files(&self.history, self.folder, self.written)?;
            self.written = self.history.generations.last().map_or(0, |last| last.number);
        }
        Ok(())
    }
}
