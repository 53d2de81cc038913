//! Turns nested JSON into the plain columns that it stands for.

use rase_core::text::loose_name;
use serde_json::{Map, Value, json};

use super::columns::{is_input_name, is_target_name};
use crate::{
    ParseError,
    table::{LIMIT_MIB, MAX_ROWS, Record, Table, json::cell},
};

/// Rows may lie in lists within lists, to this depth.
const MAX_DEPTH: usize = 3;

/// Applies each rule that fits the table's first row, and notes what it did.
pub fn flatten(table: &mut Table) -> Result<(), ParseError> {
    for _ in 0..MAX_DEPTH {
        let has = |is_named: fn(&str) -> bool| table.columns.iter().any(|name| is_named(name));
        let is_whole = has(is_input_name) && has(is_target_name);
        match find(table, |_, value| !is_whole && holds_rows(value)) {
            Some(at) => spread(table, at)?,
            None => break,
        }
    }
    if let Some(at) = find(table, |name, value| is_input_name(name) && value.get("stem").is_some())
    {
        lift_members(table, at);
    }
    if let Some(at) =
        find(table, |name, value| is_target_name(name) && value[0]["text"].is_string())
    {
        let texts = |answers: Value| {
            Vec::from_iter(items(answers).into_iter().map(|mut one| one["text"].take()))
        };
        derive(table, at, None, |answers| {
            Some(texts(answers)).filter(|all| !all.is_empty()).into()
        });
    }
    if let Some(at) =
        find(table, |name, value| loose_name(name) == "target_scores" && value.is_object())
    {
        read_scored_options(table, at);
    }
    Ok(())
}

pub(super) fn parsed(record: &Record, at: usize) -> Value {
    let text = record.cells.get(at).filter(|text| text.starts_with(['[', '{']));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// The first column whose name and first value pass `test`.
pub(super) fn find(table: &Table, test: impl Fn(&str, &Value) -> bool) -> Option<usize> {
    let first = table.records.first()?;
    (0..table.columns.len()).find(|&at| test(&table.columns[at], &parsed(first, at)))
}

fn items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { Vec::new() }
}

fn members(value: Value) -> Map<String, Value> {
    if let Value::Object(members) = value { members } else { Map::new() }
}

/// The index of the column with this name, which is added if there is none.
pub(super) fn column_index(columns: &mut Vec<String>, name: &str) -> usize {
    columns.iter().position(|known| loose_name(known) == loose_name(name)).unwrap_or_else(|| {
        columns.push(name.to_owned());
        columns.len() - 1
    })
}

pub(super) fn set(record: &mut Record, at: usize, value: Value) {
    record.cells.resize(record.cells.len().max(at + 1), String::new());
    record.cells[at] = cell(value);
}

/// Fills the column `name`, or else the `source` itself, from the source's value in each row.
pub(super) fn derive(
    table: &mut Table,
    source: usize,
    name: Option<&str>,
    value: impl Fn(Value) -> Value,
) {
    let at = name.map_or(source, |name| column_index(&mut table.columns, name));
    for record in &mut table.records {
        let given = parsed(record, source);
        if !given.is_null() {
            set(record, at, value(given));
        }
    }
}

/// Whether a list's items have an input and a target, themselves or in lists of their own.
fn holds_rows(list: &Value) -> bool {
    list[0].as_object().is_some_and(|item| {
        let has = |is_named: fn(&str) -> bool| item.keys().any(|name| is_named(name));
        (has(is_input_name) && has(is_target_name)) || item.values().any(holds_rows)
    })
}

/// Makes a row of each item in a column's lists. It keeps the other cells of the row that held it.
fn spread(table: &mut Table, at: usize) -> Result<(), ParseError> {
    let name = std::mem::take(&mut table.columns[at]);
    let (mut records, mut bytes) = (Vec::new(), 0);
    for mut outer in std::mem::take(&mut table.records) {
        let list = items(parsed(&outer, at));
        set(&mut outer, at, Value::Null);
        for item in list {
            let mut record = outer.clone();
            for (name, value) in members(item) {
                set(&mut record, column_index(&mut table.columns, &name), value);
            }
            bytes +=
                record.cells.iter().map(|text| text.len() + size_of::<String>()).sum::<usize>();
            records.push(record);
            if bytes > LIMIT_MIB << 20 || records.len() > MAX_ROWS {
                return Err(ParseError::whole(format!(
                    "comes to over {MAX_ROWS} rows or {LIMIT_MIB} MiB with a row for each of its `{name}`. Give a sample of it"
                )));
            }
        }
    }
    table.records = records;
    table.saved.clear();
    table.notes.push(format!("Each item of `{name}` is read as a row."));
    Ok(())
}

/// Puts a question's `stem` in its place, and makes columns of its other members.
fn lift_members(table: &mut Table, at: usize) {
    for record in &mut table.records {
        for (name, value) in members(parsed(record, at)) {
            let place = if name == "stem" { at } else { column_index(&mut table.columns, &name) };
            set(record, place, value);
        }
    }
}

/// Reads a map from options to scores. The target is the best option, unless several tie.
fn read_scored_options(table: &mut Table, at: usize) {
    derive(table, at, Some("choices"), |scores| json!(Vec::from_iter(members(scores).keys())));
    derive(table, at, Some("target"), |scores| {
        let scores =
            Vec::from_iter(members(scores).values().map(|score| score.as_f64().unwrap_or(0.0)));
        let best = scores.iter().copied().fold(f64::MIN, f64::max);
        let winners = Vec::from_iter(('A'..='Z').zip(scores).filter(|(_, score)| *score == best));
        <[_; 1]>::try_from(winners).ok().map(|[(letter, _)]| format!("({letter})")).into()
    });
    table.columns[at].clear();
    table.notes.push(
        "The keys of `target_scores` are the options, and the best one is the target.".to_owned(),
    );
}
