//! Failures, by the exit status that they get.

use std::{fmt::Display, path::PathBuf, process::ExitCode};

use rase_engine::Failure;
use rase_model::ModelError;
use rase_record::{Chain, OpenError};

use crate::{display, experiment};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage or bad input. The message names the cause and the remedy.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Failed(String),
    /// A failure that the command's own output has shown.
    #[error("failed")]
    Reported,
    #[error("interrupted")]
    Interrupted,
    /// What stopped a run that has a folder.
    #[error("{0}")]
    Resumable(Box<Error>, PathBuf),
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub fn report(&self) -> ExitCode {
        if !matches!(self, Self::Reported) {
            display::status(format!("error: {self}"));
        }
        if let Self::Resumable(_, folder) = self {
            let folder = display::quoted(folder);
            display::status(format!("No work is lost. To go on: rase-host resume {folder}"));
        }
        ExitCode::from(self.status())
    }

    /// Without the folder of the run that it stopped.
    pub fn cause(self) -> Self {
        if let Self::Resumable(cause, _) = self { *cause } else { self }
    }

    fn status(&self) -> u8 {
        match self {
            Self::Failed(_) | Self::Reported => 1,
            Self::Input(_) => 2,
            Self::Interrupted => 130,
            Self::Resumable(cause, _) => cause.status(),
        }
    }
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Write(error) => Failure::Write(error).into(),
            OpenError::Unreadable { mut path, .. }
                if path.ends_with(Chain::Main.file())
                    && path.parent().is_some_and(experiment::is_folder) =>
            {
                path.set_file_name(experiment::RUNS);
                let runs = path.display();
                Self::input(format!("this is an experiment, not a run. Give a folder from {runs}"))
            }
            error => Self::input(error),
        }
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Setup(message) => Self::Input(message),
            error => Self::failed(error),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Model(error) => error.into(),
            failure => Self::failed(failure),
        }
    }
}
