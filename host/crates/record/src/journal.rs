//! The hash chain.
//!
//! A line is `{"hash": H, "entry": E}`. `H` is the SHA-256 of the bytes of `E` as written, and `E`
//! holds the previous line's hash. So a chain can be checked without knowing its events.

use std::{io::Write, path::PathBuf, time::Instant};

use rase_core::Digest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Event, WriteError};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    /// All zeros in the first entry.
    pub prev: Digest,
    pub elapsed_ms: u64,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    hash: Digest,
    #[serde(borrow)]
    entry: &'a RawValue,
}

pub struct Journal {
    file: cap_std::fs::File,
    path: PathBuf,
    started: Instant,
    length: u64,
    head: Digest,
}

impl Journal {
    pub(crate) fn new(file: cap_std::fs::File, path: PathBuf, started: Instant) -> Self {
        Self { file, path, started, length: 0, head: Digest::default() }
    }

    /// The line reaches the system before this returns, so a killed process loses none.
    pub fn append(&mut self, event: Event) -> Result<Entry, WriteError> {
        let elapsed_ms = self.started.elapsed().as_millis() as u64;
        let entry = Entry { seq: self.length, prev: self.head, elapsed_ms, event };
        let raw = serde_json::value::to_raw_value(&entry).expect("events are plain data");
        let hash = Digest::of_bytes(raw.get());
        let mut line = serde_json::to_vec(&Line { hash, entry: &raw }).expect("so are lines");
        line.push(b'\n');
        self.file.write_all(&line).map_err(WriteError::at(&self.path))?;
        (self.length, self.head) = (self.length + 1, hash);
        Ok(entry)
    }

    /// Waits until the disk has it all.
    pub fn sync(&self) -> Result<(), WriteError> {
        self.file.sync_data().map_err(WriteError::at(&self.path))
    }

    pub fn head(&self) -> Digest {
        self.head
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the journal {fault}")]
pub struct ChainError {
    pub line: usize,
    pub fault: String,
}

/// Checks the chain and returns its entries. A last line that was cut off is left out.
pub fn read_journal(bytes: &[u8]) -> Result<Vec<Entry>, ChainError> {
    let mut entries = Vec::new();
    let mut head = Digest::default();
    for text in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        let failed = |fault: String| ChainError { line: entries.len() + 1, fault };
        let unreadable = |error| failed(format!("is unreadable: {error}"));
        let line: Line = serde_json::from_slice(text).map_err(unreadable)?;
        if Digest::of_bytes(line.entry.get()) != line.hash {
            return Err(failed("does not match its hash".to_owned()));
        }
        let entry: Entry = serde_json::from_str(line.entry.get()).map_err(unreadable)?;
        if entry.prev != head || entry.seq != entries.len() as u64 {
            return Err(failed("does not follow the one before".to_owned()));
        }
        head = line.hash;
        entries.push(entry);
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::RunFolder;

    fn written(notes: &[String]) -> (Vec<Entry>, Vec<u8>) {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path()).unwrap();
        let mut journal = folder.journal().unwrap();
        let append = |note: &String| journal.append(Event::Noted { note: note.clone() }).unwrap();
        let entries = notes.iter().map(append).collect();
        (entries, std::fs::read(folder.path().join("journal.jsonl")).unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_journal_cut_anywhere_reads_as_its_whole_lines(
            notes in prop::collection::vec(any::<String>(), 1..5),
            cut in any::<prop::sample::Index>(),
        ) {
            let (entries, bytes) = written(&notes);
            prop_assert_eq!(&read_journal(&bytes).unwrap(), &entries);
            let kept = &bytes[..cut.index(bytes.len())];
            let lines = kept.iter().filter(|&&byte| byte == b'\n').count();
            prop_assert_eq!(read_journal(kept).unwrap(), &entries[..lines]);
        }

        #[test]
        fn any_changed_byte_is_caught(place in any::<prop::sample::Index>()) {
            let (_, mut bytes) = written(&["one".into(), "two".into()]);
            let place = place.index(bytes.len() - 1);
            bytes[place] ^= 1;
            prop_assert!(read_journal(&bytes).is_err());
        }
    }

    #[test]
    fn a_removed_line_is_caught() {
        let (_, bytes) = written(&["one".into(), "two".into(), "three".into()]);
        let lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
        assert_eq!(read_journal(&[lines[0], lines[2]].concat()).unwrap_err().line, 2);
    }
}
