//! Why a component could not be loaded, built or transferred.

use std::fmt::Display;

use rase_data::InputError;
use rase_policy::Refusal;
use rase_record::WriteError;

pub(crate) type Result<T, E = PluginError> = std::result::Result<T, E>;

/// Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum PluginError {
    /// A file or a setting cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A tool, a registry or the disk failed.
    #[error("{0}")]
    Failed(String),
}

impl From<WriteError> for PluginError {
    fn from(error: WriteError) -> Self {
        Self::failed(error)
    }
}

impl PluginError {
    pub(crate) fn input(message: impl Display) -> Self {
        Self::Input(InputError::new(message))
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }
}
