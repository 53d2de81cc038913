//! Refuses a guess of the columns that an unused column puts in doubt.

use std::collections::HashMap;

use rase_core::text::{clip, loose_name, one_line};

use super::cell::cell;
use crate::{
    ParseError,
    table::{Column, Table},
};

/// A column with one of these words in its name may be the target.
const TARGET_WORDS: [&str; 6] = ["answer", "answers", "expected", "gold", "target", "truth"];
/// These words mark a column as a model's output, or as a fact about the target.
const OTHER_WORDS: &str =
    "model predicted prediction generated wrong incorrect type id start index count length url";
/// A column with one of these names is part of the input.
const CONTEXT_NAMES: &str = "context passage paragraph article story document premise hypothesis sentence2 \
    question2 text2 table schema stem";
/// A column is part of the input if it tells apart this share of the rows, which otherwise clash.
const MIN_CLASHING_SHARE: f64 = 0.1;
const MIN_MEAN_WORDS: usize = 3;

fn shown(column: &Column, table: &Table) -> String {
    let first =
        table.records.iter().map(|record| cell(column, record)).find(|text| !text.is_empty());
    format!("`{}` (\"{}\")", column.name, clip(&one_line(&first.unwrap_or_default()), 40))
}

/// The `target` was found by a name that is often used for something else.
pub fn check_target(table: &Table, target: &Column, unused: &[Column]) -> Result<(), ParseError> {
    let is_rival = |column: &&Column| {
        let name = loose_name(&column.name);
        let has = |is_word: &dyn Fn(&str) -> bool| name.split('_').any(is_word);
        has(&|word| TARGET_WORDS.contains(&word))
            && !has(&|word| OTHER_WORDS.split(' ').any(|other| other == word))
            && !table.are_equal(column, target)
    };
    let Some(rival) = unused.iter().find(is_rival) else { return Ok(()) };
    Err(ParseError::at(
        table.header_line,
        format!(
            "the target may be {} or {}. Name it with --target-field",
            shown(target, table),
            shown(rival, table)
        ),
    ))
}

/// The `inputs` were found by their names, and are shown with the `options`.
pub fn check_input(
    table: &Table,
    inputs: &[&Column],
    options: &[&Column],
    target: &Column,
    unused: &[Column],
) -> Result<(), ParseError> {
    let is_missing = |column: &&Column| {
        CONTEXT_NAMES.split(' ').any(|name| name == loose_name(&column.name))
            || settles_clashes(table, column, &[inputs, options].concat(), target)
    };
    let (Some(missing), Some(last)) = (unused.iter().find(is_missing), inputs.last()) else {
        return Ok(());
    };
    let braced = |columns: &[&Column]| {
        Vec::from_iter(columns.iter().map(|column| format!("{{{}}}", column.name))).join(r"\n\n")
    };
    let mut all = [inputs, &[missing]].concat();
    all.sort_by_key(|column| column.index);
    let alone = match inputs {
        [only] => format!("--input-field \"{}\"", only.name),
        _ => format!("--prompt \"{}\"", braced(inputs)),
    };
    Err(ParseError::at(
        table.header_line,
        format!(
            "the input may need {} beside {}. Show it with --prompt \"{}\", or leave it out with {alone}",
            shown(missing, table),
            shown(last, table),
            braced(&all)
        ),
    ))
}

/// Whether many rows have an earlier row's input and another target, and differ in this column's prose.
fn settles_clashes(table: &Table, column: &Column, inputs: &[&Column], target: &Column) -> bool {
    const MAX_ROWS: usize = 2000;
    let records = &table.records[..table.records.len().min(MAX_ROWS)];
    let words: usize =
        records.iter().map(|record| column.of(record).split_whitespace().count()).sum();
    let mut first_with_input = HashMap::new();
    let clashes = records.iter().filter(|&record| {
        let input = Vec::from_iter(inputs.iter().map(|input| input.of(record)));
        let first = *first_with_input.entry(input).or_insert(record);
        target.of(first) != target.of(record) && column.of(first) != column.of(record)
    });
    words >= MIN_MEAN_WORDS * records.len()
        && clashes.count() as f64 >= MIN_CLASHING_SHARE * records.len() as f64
}
