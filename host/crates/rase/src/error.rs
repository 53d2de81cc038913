//! Why a job did not finish.

use std::{fmt::Display, path::PathBuf};

use rase_data::InputError;
use rase_engine::RunError;
use rase_model::ModelError;
use rase_plugins::PluginError;
use rase_policy::Refusal;
use rase_record::{OpenError, WriteError};

use crate::{FinishedRun, Flaw};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a file cannot be used.
    #[error("{0}")]
    Input(String),
    /// The policy forbids the job.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A model could not be reached, or kept failing.
    #[error(transparent)]
    Model(ModelError),
    /// Something else failed, such as the disk or a tool.
    #[error("{0}")]
    Failed(String),
    /// The host's cancellation token was cancelled.
    #[error("interrupted")]
    Cancelled,
    /// A run stopped part-way. [`Host::resume`](crate::Host::resume) continues it from `folder`.
    #[error("{cause}")]
    Stopped { cause: Box<Error>, folder: PathBuf },
    /// A run reached its end, but could not do all that was asked of it.
    #[error("{message}")]
    Incomplete { message: String, run: Box<FinishedRun> },
    /// A stored run did not pass [`Host::verify`](crate::Host::verify).
    #[error("{0}. The run was altered or damaged")]
    Flawed(Flaw),
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// The error that stopped a run, or else this error.
    pub fn cause(&self) -> &Self {
        if let Self::Stopped { cause, .. } = self { cause } else { self }
    }

    /// Whether the job's settings or files must change before it can succeed.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.cause(), Self::Input(_) | Self::Refused(_))
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(self.cause(), Self::Cancelled)
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::input(error)
    }
}

impl From<PluginError> for Error {
    fn from(error: PluginError) -> Self {
        match error {
            PluginError::Input(error) => error.into(),
            PluginError::Refused(refusal) => refusal.into(),
            PluginError::Failed(message) => Self::Failed(message),
        }
    }
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Write(error) => error.into(),
            error => Self::input(error),
        }
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        RunError::Write(error).into()
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Setup(message) => Self::Input(message),
            error => Self::Model(error),
        }
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Model(error) => error.into(),
            RunError::Unanswered(_) | RunError::OwnCode { .. } | RunError::CannotForecast(_) => {
                Self::input(error)
            }
            error => Self::failed(error),
        }
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        Self::Flawed(flaw)
    }
}
