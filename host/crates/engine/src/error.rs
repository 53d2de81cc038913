//! Why a stage ends early.

use rase_core::Resource;
use rase_model::ModelError;
use rase_record::{OpenError, WriteError};

/// Ends the run.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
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
    #[error("task `{task}` {fault}. Tell its author, or leave it out with --task")]
    Task { task: String, fault: String },
}

/// Ends a stage. After a spent budget, the next stage still has its own share.
#[derive(Debug)]
pub(crate) enum Halt {
    Spent(Resource),
    Failed(Failure),
}

impl<E: Into<Failure>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Sets a spent budget, which the caller handles, apart from a failure, which it passes on.
pub(crate) fn budgeted<T>(result: Result<T, Halt>) -> Result<Result<T, Resource>, Failure> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Halt::Spent(resource)) => Ok(Err(resource)),
        Err(Halt::Failed(failure)) => Err(failure),
    }
}
