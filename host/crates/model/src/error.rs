//! Why a model gave no reply.

use std::time::Duration;

use rase_core::ModelRole;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ModelError {
    /// The user's settings cannot work. The message says how to fix them.
    #[error("{0}")]
    Setup(String),
    /// A temporary failure, so a retry may work.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    /// The server asks for fewer requests. It is retried for longer, since a limit often lasts a minute.
    #[error("{message}")]
    RateLimited { message: String, retry_after: Option<Duration> },
    /// The server answered with success, and its reply says that it failed. A retry may work.
    #[error("{0}")]
    Aborted(String),
    /// The server found the request bad, in words that are not known.
    #[error("{0}")]
    Rejected(String),
    /// Either the server failed or the request was bad: Ollama returns 500 for both. It is retried
    /// only a few times.
    #[error("{0}")]
    Doubtful(String),
    #[error("{0}")]
    Fatal(String),
}

impl ModelError {
    /// Makes the remedy name the flags of `role`.
    pub fn for_role(self, role: ModelRole) -> Self {
        match self {
            Self::Setup(message) => Self::Setup(role.with_own_flags(&message)),
            Self::Fatal(message) => Self::Fatal(role.with_own_flags(&message)),
            error => error,
        }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::Transient { message: message.into(), retry_after: None }
    }
}
