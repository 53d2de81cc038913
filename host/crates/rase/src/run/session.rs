//! Drives the engine over an open journal, for a new run or a resumed one.

use rase_engine::{Checkpoint, ModelClient, Observer, Recorder, Run, RunError};
use rase_record::{Entry, Event, Journal, RunFolder, WriteError};
use rase_report::Files;

use super::finish::finish;
use crate::{
    FinishedRun,
    error::{Error, Result},
    host::Host,
    job::Resources,
    output::OutputFile,
    reporter::Reporter,
    stored::{launch, reuse},
};

pub struct Session<'f> {
    pub folder: &'f RunFolder,
    /// They are up to date with the journal.
    pub files: Files<'f>,
    pub journal: Journal,
    pub resources: Resources,
    pub output: Option<OutputFile>,
    pub resumption: Resumption,
}

/// What a resumed run records once it makes progress. A new run has the default.
#[derive(Default)]
pub struct Resumption {
    pub events: Vec<Event>,
    /// The new text of `launch.json`.
    pub launch: Option<String>,
    /// The state that an older loop left.
    pub checkpoint: Option<Checkpoint>,
    pub raises_budget: bool,
}

impl Session<'_> {
    pub async fn execute(self, host: &Host) -> Result<FinishedRun> {
        let Self { folder, files, journal, resources, output, resumption } = self;
        let Resources { sampler, models, guests, application } = resources;
        let Resumption { events, launch, checkpoint, raises_budget } = resumption;
        let setup = files.history().setup.clone();
        let reporter = host.reporter().as_ref();
        let mut observer = RunObserver { folder, files, reporter, unwritten_launch: launch };
        let mut is_resumable = true;
        let result = async {
            let start = checkpoint.as_ref().map(Checkpoint::replay_start).unwrap_or_default();
            let recorder = Recorder::open(folder, journal, &mut observer, start, events)?;
            let (budget, seed) = (setup.settings.budget, setup.settings.seed);
            let client =
                ModelClient::new(recorder, models, budget, setup.settings.prices.clone(), seed);
            let mut run = Run::new(setup, client, sampler, guests);
            let executed = async {
                let result = tokio::select! {
                    result = run.execute(checkpoint) => result,
                    Some(error) = async { Some(application.as_ref()?.failure().await) } => {
                        return Err(error);
                    }
                };
                is_resumable =
                    !matches!(result, Err(RunError::Unanswered(_) | RunError::OwnCode { .. }));
                Ok(result?)
            };
            let result = host.until_cancelled(executed).await;
            // A full disk cannot take this entry, and resuming does not need it.
            result.inspect_err(|error| drop(run.abort(recorded_cause(error))))
        };
        let result = result.await.and_then(|()| Ok(observer.files.write_all()?));
        reporter.run_ended();
        match result {
            Ok(()) => {
                let history = observer.files.into_history();
                reuse::warning_for(folder.path(), &history.setup)
                    .inspect(|text| reporter.notice(text));
                finish(history, folder.path(), output)
            }
            Err(error) if !is_resumable => Err(error),
            // The larger budget was not recorded, so resuming without it would not continue.
            Err(error) if raises_budget && observer.unwritten_launch.is_some() => Err(error),
            Err(error) => {
                Err(Error::Stopped { cause: Box::new(error), folder: folder.path().to_owned() })
            }
        }
    }
}

/// An error's later lines quote the user's code, and may show a sealed row.
fn recorded_cause(error: &Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

/// Keeps the run's other files and the reporter in step with the journal.
struct RunObserver<'a> {
    folder: &'a RunFolder,
    files: Files<'a>,
    reporter: &'a dyn Reporter,
    unwritten_launch: Option<String>,
}

impl Observer for RunObserver<'_> {
    fn observe(&mut self, entry: &Entry) -> Result<(), WriteError> {
        if let Event::Resumed { .. } = entry.event
            && let Some(text) = self.unwritten_launch.take()
        {
            self.folder.write(launch::FILE, text)?;
        }
        self.files.apply(entry)?;
        self.reporter.entry_written(entry, self.files.history());
        Ok(())
    }
}
