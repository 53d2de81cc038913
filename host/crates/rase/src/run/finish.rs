//! Turns a run that has its verdict into the result for the caller.

use std::{fmt::Display, path::Path};

use rase_record::StopReason;
use rase_report::History;

use crate::{
    FinishedRun,
    error::{Error, Result},
    output::OutputFile,
};

/// Also writes an improved document to `output`, if there is one.
pub fn finish(history: History, folder: &Path, output: Option<OutputFile>) -> Result<FinishedRun> {
    let run = FinishedRun { folder: folder.to_owned(), history, output: None };
    if run.history.phase.stop_reason == Some(StopReason::Broken) {
        let message = match run.history.programs {
            Some(_) => {
                "nothing was evolved, as the initial program has no value. Fix what the evaluator reports"
            }
            None => {
                "nothing was revised, as the original could not be judged. `rase-host replay --full` \
             shows the judge's replies. Name an abler one with --judge-model"
            }
        };
        return Err(incomplete(run, message));
    }
    let Some(output) = output else { return Ok(run) };
    match output.write(&run.history) {
        Ok(()) => Ok(FinishedRun { output: Some(output.path), ..run }),
        Err(error) => Err(incomplete(run, error)),
    }
}

fn incomplete(run: FinishedRun, message: impl Display) -> Error {
    Error::Incomplete { message: message.to_string(), run: Box::new(run) }
}
