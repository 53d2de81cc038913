//! Reads one cell of a row.

use crate::table::{Column, Record};

/// The values that a spreadsheet writes for a formula that failed.
const FORMULA_ERRORS: [&str; 6] = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!"];

/// A cell's text, without the spaces and invisible characters around it, or the `="007"` wrapper
/// that makes Excel keep it as text. A formula error gives an empty string.
pub fn cell(column: &Column, record: &Record) -> String {
    let text = column.of(record);
    let text = text.trim_matches(|c: char| {
        c.is_whitespace() || "\u{200b}\u{200e}\u{200f}\u{feff}".contains(c)
    });
    if FORMULA_ERRORS.contains(&text) {
        return String::new();
    }
    let kept = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    kept.filter(|inner| !inner.contains('"')).unwrap_or(text).to_owned()
}
