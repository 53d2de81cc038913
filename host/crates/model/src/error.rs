//! Why a model gave no reply.

use std::time::Duration;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ModelError {
    /// The user's settings cannot work. The message holds the remedy.
    #[error("{0}")]
    Setup(String),
    /// Asking again may work.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    /// The server failed, or it means that the request was bad: Ollama says 500 to both.
    #[error("{0}")]
    Doubtful(String),
    #[error("{0}")]
    Fatal(String),
}

impl ModelError {
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::Transient { message: message.into(), retry_after: None }
    }
}
