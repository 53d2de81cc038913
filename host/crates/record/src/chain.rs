//! The hash chain, and reading it.
//!
//! A line is `{"hash": H, "entry": E}`. `H` is the SHA-256 of the bytes of `E` as written, and `E`
//! holds the previous line's hash. So a chain can be checked without knowing its events.

use std::io::{BufRead, Read};

use rase_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{Event, FORMAT_VERSION};

/// The maximum length of a line. It is well above the largest reply and verdict together.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// An event, with its position in the chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// The index of the entry, counting from 0.
    pub seq: u64,
    /// The hash of the previous entry. It is all zeros in the first entry.
    pub prev: Digest,
    /// The run's working time so far in milliseconds, summed over all its resumptions.
    pub elapsed_ms: u64,
    pub event: Event,
    /// The hash of this entry. It is stored next to the entry, in its [`Line`].
    #[serde(skip)]
    pub hash: Digest,
}

/// One line of a journal.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Line")]
pub struct Line<E> {
    /// The SHA-256 hash of the bytes of `entry`, exactly as they appear in the line.
    pub hash: Digest,
    pub entry: E,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} {fault}")]
pub struct ChainError {
    pub line: u64,
    pub fault: String,
}

/// Yields a journal's entries and checks their chain. A last line that was cut off is left out.
pub struct Reader<R> {
    source: R,
    line: Vec<u8>,
    pub(crate) length: u64,
    pub(crate) head: Digest,
    /// The number of bytes read, up to the end of the last complete line.
    pub(crate) bytes: u64,
    is_torn: bool,
}

impl<R: BufRead> Reader<R> {
    pub fn new(source: R) -> Self {
        let head = Digest::default();
        Self { source, line: Vec::new(), length: 0, head, bytes: 0, is_torn: false }
    }

    /// Whether the reader reached the end of the file and found an incomplete last line.
    pub fn is_torn(&self) -> bool {
        self.is_torn
    }

    /// The bytes before the first bad line, if that line holds zeros and no flush came after it.
    pub(crate) fn unflushed_hole(mut self) -> Option<u64> {
        self.find(Result::is_err)?.err()?;
        let is_milestone = |line: Vec<u8>| {
            serde_json::from_slice::<Line<Entry>>(&line)
                .is_ok_and(|line| line.entry.event.is_milestone())
        };
        let is_hole = self.length > 0 && self.line.contains(&0);
        (is_hole && !self.source.split(b'\n').map_while(Result::ok).any(is_milestone))
            .then_some(self.bytes)
    }

    fn read(&mut self) -> Result<Option<Entry>, String> {
        self.line.clear();
        let read = (&mut self.source).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
        let bytes = read.map_err(|error| format!("cannot be read: {error}"))? as u64;
        if bytes == MAX_LINE_BYTES {
            return Err(format!("is over {} MiB long", MAX_LINE_BYTES >> 20));
        }
        if !self.line.ends_with(b"\n") {
            self.is_torn |= bytes > 0;
            return Ok(None);
        }
        let unreadable = |error| format!("is unreadable: {error}");
        let line: Line<&RawValue> = serde_json::from_slice(&self.line).map_err(unreadable)?;
        if Digest::of_bytes(line.entry.get()) != line.hash {
            return Err("does not match its hash".to_owned());
        }
        if self.length == 0 {
            check_format(line.entry)?;
        }
        let entry: Entry = serde_json::from_str(line.entry.get()).map_err(unreadable)?;
        if entry.prev != self.head || entry.seq != self.length {
            return Err("does not follow the one before".to_owned());
        }
        (self.length, self.head, self.bytes) = (self.length + 1, line.hash, self.bytes + bytes);
        Ok(Some(Entry { hash: line.hash, ..entry }))
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Entry, ChainError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|fault| ChainError { line: self.length + 1, fault }).transpose()
    }
}

fn check_format(first: &RawValue) -> Result<(), String> {
    let first: Value = serde_json::from_str(first.get()).unwrap_or_default();
    match first["event"]["setup"]["format_version"].as_u64() {
        Some(version) if version > FORMAT_VERSION.into() => {
            Err(format!("has format {version}, which only a newer rase-host reads"))
        }
        _ => Ok(()),
    }
}

pub fn read_journal(bytes: &[u8]) -> Result<Vec<Entry>, ChainError> {
    Reader::new(bytes).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{Chain, RunFolder};

    fn written(notes: &[String]) -> (Vec<Entry>, Vec<u8>) {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path(), "run", |_| Ok(())).unwrap();
        let mut journal = folder.journal(Chain::Main, |_| Ok(())).unwrap();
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
        fn any_changed_byte_is_caught(index in any::<prop::sample::Index>()) {
            let (_, mut bytes) = written(&["one".into(), "two".into()]);
            let index = index.index(bytes.len() - 1);
            bytes[index] ^= 1;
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
