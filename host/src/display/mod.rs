//! All that the terminal sees. Every line passes through here, so none can carry a control code.

#[cfg(feature = "embedded")]
mod bytes;
mod narration;
mod plan;
mod progress;
mod verdict;

use std::{
    fmt::Display,
    io::{self, Write},
};

#[cfg(feature = "embedded")]
pub use bytes::ByteProgress;
pub use plan::plan;
pub use progress::Progress;
use rase_core::text::printable;
pub use verdict::verdict;

use crate::error::{Error, Result};

/// A line on standard error. A run outlives the terminal that watched it.
pub fn status(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

pub fn field(name: &str, value: impl Display) {
    status(labelled(name, value));
}

pub fn result(text: &str) -> Result<()> {
    print(&printable(text))
}

pub fn json(value: &serde_json::Value) -> Result<()> {
    print(&format!("{value:#}"))
}

fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

fn labelled(name: &str, value: impl Display) -> String {
    format!("{:10}{value}", format!("{name}:"))
}

/// To about the precision that an estimate has.
fn rough_time(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..90 => format!("{} s", seconds.max(1)),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

fn score(value: Option<f64>) -> String {
    value.map_or("none".to_owned(), |value| format!("{value:.2}"))
}

fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
