//! A table to clean, and the comparison of a program's result with the clean one.

use std::collections::BTreeMap;

use rase_sdk::{
    Level, Source,
    exec::{Value, json},
};
use serde::{Deserialize, Serialize};

use super::columns::KINDS;

const NOTES: [&str; 5] = ["call back ", "Re-order", "see FILE", " sent twice", "On hold"];

pub type Row = BTreeMap<String, String>;

/// A column that needs cleaning.
#[derive(Clone, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// An index into [`KINDS`].
    pub kind: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub entered: Vec<Row>,
    pub clean: Vec<Row>,
}

impl Table {
    /// At level hard, a table that is not the sample also has a missing value and a repeated row.
    pub fn draw(source: &mut Source, columns: &[Column], is_sample: bool) -> Self {
        let (mut entered, mut clean) = (Vec::new(), Vec::new());
        let is_untidy = source.level == Level::Hard && !is_sample;
        for number in 1..=if is_sample { 2 } else { 6 } {
            let kept = [("id", number.to_string()), ("note", source.pick(&NOTES).to_owned())];
            let mut rows =
                [(); 2].map(|()| Row::from(kept.clone().map(|(k, v)| (k.to_owned(), v))));
            for (place, Column { name, kind }) in columns.iter().enumerate() {
                let (before, after) = match is_untidy && place == 0 && number == 3 {
                    true => ("n/a".to_owned(), String::new()),
                    false => (KINDS[*kind].draw)(source),
                };
                rows[0].insert(name.clone(), before);
                rows[1].insert(name.clone(), after);
            }
            let [before, after] = rows;
            entered.extend(vec![before; if is_untidy && number == 4 { 2 } else { 1 }]);
            clean.push(after);
        }
        Self { entered, clean }
    }

    /// The entered rows as plain data.
    pub fn argument(&self) -> Value {
        self.entered.iter().map(|row| json!({ "dict": Vec::from_iter(row) })).collect()
    }

    /// The first clean row for which `result` has another value in `column`, or has no row.
    pub fn first_difference(&self, result: &[Row], column: &str) -> Option<&Row> {
        let counterpart = |row: &Row| result.iter().find(|own| own.get("id") == row.get("id"));
        self.clean
            .iter()
            .find(|row| counterpart(row).and_then(|own| own.get(column)) != row.get(column))
    }
}

/// Reads a list of dicts from plain data. A whole number counts as its digits.
pub fn rows_of(value: &Value) -> Option<Vec<Row>> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |row: &Value| {
        Some(row["dict"].as_array()?.iter().map(|pair| (text(&pair[0]), text(&pair[1]))).collect())
    };
    value.as_array()?.iter().map(row).collect()
}
