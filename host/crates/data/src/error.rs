//! Why a file could not be used.

use std::{fmt::Display, io, path::Path};

pub type Result<T, E = InputError> = std::result::Result<T, E>;

/// A file that cannot be used. The message names the file, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

impl InputError {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// `flag` names the setting that the user should check.
    pub fn unreadable(path: &Path, error: &io::Error, flag: &str) -> Self {
        Self(format!("cannot read {}: {error}. Check {flag}", path.display()))
    }
}

/// What is wrong with a file, and how to fix it.
#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub(crate) line: Option<usize>,
    message: String,
}

impl ParseError {
    pub fn at(line: usize, message: impl Display) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    /// An error about the whole file. The message follows the file's name, as in "is empty".
    pub fn whole(message: impl Display) -> Self {
        Self { line: None, message: message.to_string() }
    }

    pub fn in_file(self, path: &Path) -> InputError {
        let (name, message) = (path.display(), self.message);
        InputError(match self.line {
            Some(line) => format!("{name}, line {line}: {message}"),
            None => format!("{name} {message}"),
        })
    }
}

/// The line number, counted from 1, of the position just after the text `before`.
pub fn line_after(before: impl AsRef<[u8]>) -> usize {
    1 + before.as_ref().iter().filter(|&&byte| byte == b'\n').count()
}
