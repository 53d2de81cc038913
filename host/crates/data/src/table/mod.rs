//! A file of rows, in any of its formats, as named columns of text.

mod delimited;
mod grid;
pub(super) mod json;
mod parquet;
mod workbook;

use std::{borrow::Cow, path::Path};

use encoding_rs::{UTF_8, WINDOWS_1252};
use rase_core::text::{clip, loose_name, one_line};
use serde_json::Value;

use super::{ParseError, encoding_named, text};
use crate::{error::Result, row_options::RowOptions};

pub const LIMIT_MIB: usize = 256;
const MAX_ROW_LEN: usize = 1 << 20;
pub const MAX_ROWS: usize = 1_000_000;
const MAX_COLUMNS: usize = 1024;
const MAX_CELLS: usize = 20_000_000;

/// Tests whether a row's cells are the names of the wanted columns.
pub type HeaderTest<'r> = &'r dyn Fn(&[String]) -> bool;

#[derive(Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub header_line: usize,
    pub records: Vec<Record>,
    /// Words that describe the file's format, such as `CSV` and `semicolons`.
    pub format: Vec<String>,
    /// Notes for the user on what was skipped or guessed.
    pub notes: Vec<String>,
    /// Each record with its values' own types, if the format has types and an application needs them.
    pub saved: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub line: usize,
    /// The row's cells, without trailing empty ones.
    pub cells: Vec<String>,
}

/// A column or, as in `meta.topic`, a member of the JSON in one.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub name: String,
    pub index: usize,
    pointer: String,
}

impl Column {
    /// A stand-in for an optional column that the file lacks. All its cells are empty.
    pub fn absent() -> Self {
        Self { name: String::new(), index: usize::MAX, pointer: String::new() }
    }

    pub fn of<'r>(&self, record: &'r Record) -> Cow<'r, str> {
        let cell = record.cells.get(self.index).map_or("", String::as_str);
        if self.pointer.is_empty() {
            return cell.into();
        }
        let mut value: Value = serde_json::from_str(cell).unwrap_or_default();
        json::cell(value.pointer_mut(&self.pointer).map(Value::take).unwrap_or_default()).into()
    }
}

impl Table {
    pub fn read(
        path: &Path,
        flags: &RowOptions,
        flag: &str,
        is_header: HeaderTest,
    ) -> Result<Self> {
        let bytes = text::read_unpacked(path, LIMIT_MIB, flag)?;
        let name = path.to_string_lossy().to_lowercase();
        let table = Self::parse(&bytes, name.trim_end_matches(".gz"), flags, is_header);
        match table.map_err(|parse_error| parse_error.in_file(path))? {
            table if table.records.is_empty() => {
                Err(ParseError::whole(format!("has no rows. Check {flag}")).in_file(path))
            }
            table => Ok(table),
        }
    }

    fn parse(
        bytes: &[u8],
        name: &str,
        flags: &RowOptions,
        is_header: HeaderTest,
    ) -> Result<Self, ParseError> {
        let unsupported = |kind| {
            Err(ParseError::whole(format!("is {kind}. Save it as CSV, JSON Lines or .xlsx")))
        };
        match bytes {
            [b'P', b'K', 3, 4, ..] => return workbook::read(bytes, flags, is_header),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => return unsupported("an old or encrypted workbook"),
            [b'P', b'A', b'R', b'1', ..] => return parquet::read(bytes, flags),
            _ if name.ends_with(".yaml") || name.ends_with(".yml") => {
                return unsupported("YAML, which is not read");
            }
            _ => {}
        }
        let named = flags.encoding.as_deref().and_then(|label| encoding_named(label).ok());
        let (text, encoding) = text::decode(bytes, named, ", or name its --encoding")?;
        let is_delimited =
            flags.delimiter.is_some() || name.ends_with(".csv") || name.ends_with(".tsv");
        let start = text.trim_start();
        let is_json = start.starts_with("{\"")
            || (start.starts_with(['{', '[']) && !is_delimited)
            || [".json", ".jsonl", ".ndjson"].iter().any(|end| name.ends_with(end));
        let mut table = match is_json {
            true => json::read(&text, flags, is_header)?,
            false => delimited::read(&text, flags, is_header)?,
        };
        table.format.extend((encoding != UTF_8).then(|| encoding.name().to_owned()));
        if encoding == WINDOWS_1252 && named.is_none() {
            table
                .notes
                .push("It is not UTF-8. If its letters show wrongly, name its --encoding.".into());
        }
        Ok(table)
    }

    /// The record at `index` as a JSON object.
    pub fn saved_row(&self, index: usize) -> Value {
        self.saved.get(index).cloned().unwrap_or_else(|| {
            let cell = |at| self.column_at(at).of(&self.records[index]).trim().to_owned();
            self.columns.iter().enumerate().map(|(at, name)| (name.clone(), cell(at))).collect()
        })
    }

    pub fn is(&self, format: &str) -> bool {
        self.format.iter().any(|part| part == format)
    }

    /// Whether the file has no header, so that its columns are named by their numbers.
    pub fn is_numbered(&self) -> bool {
        (1..).zip(&self.columns).all(|(number, name): (usize, _)| *name == number.to_string())
    }

    pub fn is_empty(&self, column: &Column) -> bool {
        self.records.iter().all(|record| column.of(record).trim().is_empty())
    }

    pub fn are_equal(&self, one: &Column, other: &Column) -> bool {
        self.records.iter().all(|record| one.of(record).trim() == other.of(record).trim())
    }

    /// Finds a column by name, ignoring case and spacing. If several match, the exact name decides.
    pub fn column(&self, name: &str) -> Result<Option<Column>, ParseError> {
        let indices = |is_named: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.columns.len()).filter(|&at| is_named(&self.columns[at])).collect()
        };
        let mut found =
            indices(&|column| !column.is_empty() && loose_name(column) == loose_name(name));
        if found.len() > 1 && indices(&|column| column == name).len() == 1 {
            found = indices(&|column| column == name);
        }
        match (found.as_slice(), name.split_once('.')) {
            (&[index], _) => Ok(Some(self.column_at(index))),
            ([], Some((head, members))) => {
                let pointer = format!("/{}", members.replace('.', "/"));
                let within = |whole| Column { name: name.to_owned(), pointer, ..whole };
                Ok(self.column(head)?.map(within))
            }
            ([], None) => Ok(None),
            _ => Err(ParseError::at(
                self.header_line,
                format!("two columns are named `{name}`. Rename one"),
            )),
        }
    }

    pub fn column_at(&self, index: usize) -> Column {
        Column { name: self.columns[index].clone(), index, pointer: String::new() }
    }

    /// The first column names, formatted for an error message.
    pub fn listing(&self) -> String {
        let names = self.columns.iter().filter(|name| !name.is_empty()).take(20);
        format!("[{}]", Vec::from_iter(names.map(|name| clip(&one_line(name), 40))).join(", "))
    }
}

/// Collects a file's records, and fails as soon as they exceed a limit.
#[derive(Default)]
struct RecordCollector {
    records: Vec<Record>,
    cells: usize,
    saved: Vec<Value>,
}

impl RecordCollector {
    /// Like [`Self::push`], and keeps the row as it was `saved` beside its record.
    fn push_saved(
        &mut self,
        line: usize,
        cells: Vec<String>,
        saved: Option<Value>,
    ) -> Result<(), ParseError> {
        self.push(line, cells)?;
        self.saved.extend(saved);
        self.saved.truncate(self.records.len());
        Ok(())
    }

    /// Adds a record, unless the row is empty.
    fn push(&mut self, line: usize, mut cells: Vec<String>) -> Result<(), ParseError> {
        while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
        check_size(line, cells.iter().map(String::len).sum(), cells.len())?;
        self.cells += cells.len();
        if self.records.len() > MAX_ROWS || self.cells > MAX_CELLS {
            return Err(too_many_rows());
        }
        cells.shrink_to_fit();
        self.records.extend((!cells.is_empty()).then_some(Record { line, cells }));
        Ok(())
    }
}

fn check_size(line: usize, bytes: usize, columns: usize) -> Result<(), ParseError> {
    let limit = match () {
        () if bytes > MAX_ROW_LEN => format!("be {} MiB", MAX_ROW_LEN >> 20),
        () if columns > MAX_COLUMNS => format!("have {MAX_COLUMNS} columns"),
        () => return Ok(()),
    };
    Err(ParseError::at(line, format!("a row may {limit} at most. Shorten or remove it")))
}

fn too_many_rows() -> ParseError {
    ParseError::whole(format!("has over {MAX_ROWS} rows or {MAX_CELLS} cells. Give a sample of it"))
}
