//! Appending to a chain.

use std::{
    fs::File,
    io::{self, BufRead, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rase_core::Digest;

use crate::{Entry, Event, Line, Reader};

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl WriteError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self { path: path.to_owned(), cause }
    }
}

pub struct Journal {
    /// The file and its path, or `None` if events are discarded.
    file: Option<(File, PathBuf)>,
    opened: Instant,
    elapsed_before: Duration,
    length: u64,
    head: Digest,
    bytes: u64,
    is_torn: bool,
}

impl Journal {
    /// Makes a journal that writes nothing, for simulations.
    pub fn discarding() -> Self {
        Self {
            file: None,
            opened: Instant::now(),
            elapsed_before: Duration::ZERO,
            length: 0,
            head: Digest::default(),
            bytes: 0,
            is_torn: false,
        }
    }

    /// Continues the chain from where `read` ended. The first append removes any incomplete last
    /// line.
    pub(crate) fn after(
        read: &Reader<impl BufRead>,
        elapsed_ms: u64,
        file: File,
        path: PathBuf,
    ) -> Self {
        Self {
            file: Some((file, path)),
            opened: Instant::now(),
            elapsed_before: Duration::from_millis(elapsed_ms),
            length: read.length,
            head: read.head,
            bytes: read.bytes,
            is_torn: read.is_torn(),
        }
    }

    /// Appends an event. The line reaches the operating system before this returns, so a killed
    /// process loses no events.
    pub fn append(&mut self, event: Event) -> Result<Entry, WriteError> {
        self.append_at(self.elapsed().as_millis() as u64, event)
    }

    /// Appends an event with a given time, so that a copy of a journal keeps the original's times.
    pub fn append_at(&mut self, elapsed_ms: u64, event: Event) -> Result<Entry, WriteError> {
        let hash = Digest::default();
        let mut entry = Entry { seq: self.length, prev: self.head, elapsed_ms, event, hash };
        if let Some((file, path)) = &mut self.file {
            if self.is_torn {
                file.set_len(self.bytes).map_err(WriteError::at(path))?;
                self.is_torn = false;
            }
            let raw = serde_json::value::to_raw_value(&entry).expect("events are plain data");
            entry.hash = Digest::of_bytes(raw.get());
            let line = Line { hash: entry.hash, entry: &raw };
            let mut line = serde_json::to_vec(&line).expect("so are lines");
            line.push(b'\n');
            // A full disk may accept part of a line. Remove it, so that no later line follows it.
            let roll_back = |_: &io::Error| drop(file.set_len(self.bytes));
            (&*file).write_all(&line).inspect_err(roll_back).map_err(WriteError::at(path))?;
            self.bytes += line.len() as u64;
        }
        (self.length, self.head) = (self.length + 1, entry.hash);
        Ok(entry)
    }

    /// Waits until everything that was appended is on the disk.
    pub fn sync(&self) -> Result<(), WriteError> {
        let Some((file, path)) = &self.file else { return Ok(()) };
        file.sync_data().map_err(WriteError::at(path))
    }

    /// The run's working time. It stands still between a stop and a resumption.
    pub fn elapsed(&self) -> Duration {
        self.elapsed_before + self.opened.elapsed()
    }

    pub fn follow_clock_of(&mut self, other: &Self) {
        (self.opened, self.elapsed_before) = (other.opened, other.elapsed_before);
    }
}
