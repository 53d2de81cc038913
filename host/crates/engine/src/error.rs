//! Why a stage ends early.

use rase_model::{ModelError, Resource};
use rase_record::WriteError;

/// Ends the run.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{0}. Free some space, or choose another --log-dir")]
    Write(#[from] WriteError),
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
