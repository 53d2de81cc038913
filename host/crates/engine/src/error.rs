//! Why a stage ends early.

use rase_core::Resource;
use rase_model::ModelError;
use rase_record::{OpenError, WriteError};

/// An error that ends the run.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{0}. Free some space, or check its permissions")]
    Write(#[from] WriteError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(
        "the loop no longer does what line {line} of {file} records. Resume with the rase-host \
         that started the run, and with its sealed/ in place"
    )]
    Diverged { file: &'static str, line: u64 },
    /// Only other settings can help, so the run cannot be resumed.
    #[error("the baseline mostly gave no whole answer, so the search did not start: {0}")]
    Unanswered(String),
    /// The errors are in the journal, so the run cannot be resumed.
    #[error(
        "your code failed on all {trials} of the first trials, so the work stopped. Fix it, and \
         start again. The first error was:\n{first}"
    )]
    OwnCode { trials: usize, first: String },
    #[error("{0} cannot pay for the few calls that a forecast times. Raise it")]
    CannotForecast(Resource),
    #[error("task `{task}` {fault}. Tell its author, or leave it out with --task")]
    Task { task: String, fault: String },
}

/// An error that ends a stage. After a spent budget, the next stage still has its own share.
#[derive(Debug)]
pub(crate) enum StageError {
    Spent(Resource),
    Failed(RunError),
}

impl<E: Into<RunError>> From<E> for StageError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Separates a spent budget (the inner error), which the caller handles, from a failure (the outer
/// error), which it passes on.
pub(crate) fn split_budget_error<T>(
    result: Result<T, StageError>,
) -> Result<Result<T, Resource>, RunError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(StageError::Spent(resource)) => Ok(Err(resource)),
        Err(StageError::Failed(failure)) => Err(failure),
    }
}
