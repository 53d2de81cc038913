//! Reads JSON Lines, a JSON array, or an object that holds an array. A row is an object or an array.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fmt,
};

use rase_core::text::loose_name;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, SeqAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

use super::{HeaderTest, MAX_ROWS, RecordCollector, Table, check_size, grid, too_many_rows};
use crate::{ParseError, RowOptions, line_after};

const SHAPE: &str = r#"Each row is an object, such as {"input": "2 + 2?", "target": "4"}"#;
/// The maximum nesting depth that serde_json accepts.
const DEEPEST: usize = 127;

pub fn read(text: &str, flags: &RowOptions, is_header: HeaderTest) -> Result<Table, ParseError> {
    let (text, key) = (&*without_nan(text), flags.sheet.as_deref());
    let rows = rows(text, key, SHAPE)?;
    if !rows.first().is_some_and(|first| first.get().starts_with('[')) {
        return read_objects(text, rows, flags);
    }
    let mut collector = RecordCollector::default();
    each_row(text, rows, "Each row is an array, as the first is", |line, items: Vec<Value>| {
        collector.push(line, items.into_iter().map(cell).collect())
    })?;
    let has_header =
        !flags.no_header && collector.records.first().is_some_and(|first| is_header(&first.cells));
    Ok(Table {
        format: vec!["JSON".into()],
        ..grid::table(collector.records, !has_header, is_header)
    })
}

/// Python writes `NaN` and `Infinity` for numbers that JSON lacks. They are read as `null`.
fn without_nan(text: &str) -> Cow<'_, str> {
    const WORDS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];
    if !WORDS.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let (mut plain, mut copied, mut in_string, mut is_escaped) = (String::new(), 0, false, false);
    for (at, character) in text.char_indices() {
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        if let Some(word) =
            WORDS.iter().find(|word| !in_string && at >= copied && text[at..].starts_with(**word))
        {
            plain.extend([&text[copied..at], "null"]);
            copied = at + word.len();
        }
    }
    (plain + &text[copied..]).into()
}

fn read_objects(text: &str, rows: Vec<&RawValue>, flags: &RowOptions) -> Result<Table, ParseError> {
    let (mut collector, mut table) = (RecordCollector::default(), Table::default());
    let (mut by_exact_name, mut by_loose_name): (HashMap<String, usize>, HashMap<String, usize>) =
        Default::default();
    each_row(text, rows, SHAPE, |line, object: Map<String, Value>| {
        let (mut cells, saved) = (Vec::new(), flags.application.map(|_| object.clone().into()));
        for (name, value) in object {
            let index = *by_exact_name.entry(name).or_insert_with_key(|name| {
                // `Answer` and `answer` name the same column, unless a row has both.
                let known = by_loose_name.get(&loose_name(name)).copied();
                known.filter(|&at| cells.get(at).is_none_or(String::is_empty)).unwrap_or_else(
                    || {
                        by_loose_name.insert(loose_name(name), table.columns.len());
                        table.columns.push(name.trim().to_owned());
                        table.columns.len() - 1
                    },
                )
            });
            check_size(line, 0, table.columns.len())?;
            cells.resize(cells.len().max(index + 1), String::new());
            cells[index] = cell(value);
        }
        collector.push_saved(line, cells, saved)
    })?;
    let header_line = collector.records.first().map_or(1, |record| record.line);
    let RecordCollector { records, saved, .. } = collector;
    Ok(Table { records, saved, header_line, format: vec!["JSON".into()], ..table })
}

pub fn cell(value: Value) -> String {
    match value {
        Value::String(text) if text.contains('\r') => text.replace("\r\n", "\n"),
        Value::String(text) => text,
        Value::Null => String::new(),
        value => value.to_string(),
    }
}

/// Calls `take` with each row and its line number. `shape` describes a valid row in error messages.
pub fn each_object(
    text: &str,
    key: Option<&str>,
    shape: &str,
    take: impl FnMut(usize, Map<String, Value>) -> Result<(), ParseError>,
) -> Result<(), ParseError> {
    each_row(text, rows(text, key, shape)?, shape, take)
}

fn each_row<T: DeserializeOwned>(
    text: &str,
    rows: Vec<&RawValue>,
    shape: &str,
    mut take: impl FnMut(usize, T) -> Result<(), ParseError>,
) -> Result<(), ParseError> {
    let (mut line, mut counted) = (1, 0);
    for row in rows {
        let start = row.get().as_ptr().addr() - text.as_ptr().addr();
        (line, counted) = (line + line_after(&text[counted..start]) - 1, start);
        check_size(line, row.get().len(), 0)?;
        let object = serde_json::from_str(row.get()).map_err(|error| {
            ParseError::at(line, match error.to_string() {
                said if said.starts_with("recursion") => {
                    format!("a row may be nested {DEEPEST} levels deep at most. Flatten or remove it")
                }
                said if said.contains("expected a map") => format!("this is not a JSON object. {shape}"),
                said => format!("this row cannot be read ({said}). {shape}"),
            })
        })?;
        take(line, object)?;
    }
    Ok(())
}

fn rows<'t>(
    text: &'t str,
    key: Option<&str>,
    shape: &str,
) -> Result<Vec<&'t RawValue>, ParseError> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut values, mut end) = (Vec::new(), 0);
    while let Some(value) = stream.next().filter(|_| values.len() <= MAX_ROWS) {
        values.push(value.map_err(|error| {
            // The parser notices an unclosed line only on the next one, so report where the value
            // began.
            let start = line_after(&text[..text.len() - text[end..].trim_start().len()]);
            let is_lines = text.lines().nth(start).is_some_and(|next| next.starts_with("{\""));
            let line = if is_lines || !values.is_empty() { start } else { error.line() };
            let message = error.to_string();
            let cause = message.split(" at line").next().unwrap_or_default();
            ParseError::at(line, format!("this is not JSON ({cause}). {shape}"))
        })?);
        end = stream.byte_offset();
    }
    let array = match values.as_slice() {
        [only] if only.get().starts_with('[') => Some(*only),
        [only] => array_within(only, key)?,
        _ => None,
    };
    let rows = match array {
        Some(array) => serde_json::from_str::<Items>(array.get()).map_err(|_| too_many_rows())?.0,
        None => values,
    };
    if rows.len() > MAX_ROWS { Err(too_many_rows()) } else { Ok(rows) }
}

/// Finds the array of rows within an object. Returns `None` if the object is itself the only row.
fn array_within<'t>(
    object: &'t RawValue,
    key: Option<&str>,
) -> Result<Option<&'t RawValue>, ParseError> {
    let mut arrays: BTreeMap<String, &RawValue> =
        serde_json::from_str(object.get()).unwrap_or_default();
    let is_data_frame = ["columns", "data"].iter().all(|key| arrays.contains_key(*key))
        || arrays.len() > 1
            && arrays.values().all(|column| {
                column.get().trim_start_matches(['{', ' ', '\n']).starts_with("\"0\"")
            });
    if is_data_frame {
        return Err(ParseError::whole(
            "is a table by columns. From pandas, save it with orient=\"records\", or as CSV",
        ));
    }
    let chat =
        arrays.get("messages").and_then(|turns| serde_json::from_str::<Value>(turns.get()).ok());
    if key.is_none() && chat.is_some_and(|turns| turns[0]["role"].is_string()) {
        return Ok(None);
    }
    let lists = |value: &RawValue, open: char| {
        value.get().strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(open))
    };
    let takes_arrays = key.is_some() || !arrays.values().any(|value| lists(value, '{'));
    arrays.retain(|_, value| lists(value, '{') || (takes_arrays && lists(value, '[')));
    let names = Vec::from_iter(arrays.keys().take(20).map(String::as_str)).join(", ");
    arrays.retain(|name, _| key.is_none_or(|key| loose_name(key) == loose_name(name)));
    match (arrays.len(), key) {
        (1, _) | (0, None) => Ok(arrays.into_values().next()),
        _ => Err(ParseError::whole(format!("has rows under [{names}]. Choose one with --sheet"))),
    }
}

/// An array's items. Parsing stops as soon as there are more than `MAX_ROWS`.
struct Items<'t>(Vec<&'t RawValue>);

impl<'t> Deserialize<'t> for Items<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'t> Visitor<'t> for Items<'t> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'t>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()?.filter(|_| self.0.len() <= MAX_ROWS) {
            self.0.push(item);
        }
        Ok(self)
    }
}
