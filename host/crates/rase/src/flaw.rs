//! What verifying a run can find wrong with it.

use std::fmt;

use rase_record::{Chain, ChainError};
use serde::Serialize;

/// The first record of a run that fails a check.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Flaw {
    /// The file's name within the run's folder.
    pub file: String,
    pub line: Option<u64>,
    /// It completes a sentence that begins with the file.
    pub fault: String,
}

impl Flaw {
    pub(crate) fn at(chain: Chain, line: u64, fault: impl Into<String>) -> Self {
        Self { file: chain.file().to_owned(), line: Some(line), fault: fault.into() }
    }

    pub(crate) fn of(file: &str, fault: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, fault: fault.into() }
    }

    pub(crate) fn in_chain(chain: Chain) -> impl Fn(ChainError) -> Self {
        move |error| Self::at(chain, error.line, error.fault)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line},")).unwrap_or_default();
        write!(f, "{}{line} {}", self.file, self.fault)
    }
}
