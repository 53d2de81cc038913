//! Finds the header in a grid of cells, below any title rows.

use std::collections::HashMap;

use rase_core::text::{counted, loose_name};

use super::{HeaderTest, Record, Table};

/// The number of leading rows that are searched for the header and used to find the table's width.
pub const OPENING_ROWS: usize = 50;

pub fn recognised_header(records: &[Record], is_header: HeaderTest) -> Option<usize> {
    records.iter().take(OPENING_ROWS).position(|record| is_header(&record.cells))
}

/// The most common width of the opening rows, ignoring one-cell rows, and how many rows have it.
pub fn most_common_width(records: &[Record]) -> (usize, usize) {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    for record in records.iter().take(OPENING_ROWS).filter(|record| record.cells.len() > 1) {
        *counts.entry(record.cells.len()).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or((1, 0))
}

/// Builds a table from `records`. With `no_header`, the columns are named by number, from 1.
pub fn table(mut records: Vec<Record>, no_header: bool, is_header: HeaderTest) -> Table {
    let Some(first) = records.first() else { return Table::default() };
    if no_header {
        let width = records.iter().map(|record| record.cells.len()).max().unwrap_or(0);
        let columns = (1..=width).map(|number| number.to_string()).collect();
        return Table { columns, header_line: first.line, records, ..Table::default() };
    }
    let (width, _) = most_common_width(&records);
    let widest = || records.iter().position(|record| record.cells.len() >= width);
    let titles = recognised_header(&records, is_header).or_else(widest).unwrap_or(0);
    let header = records.drain(..=titles).next_back().expect("the header is among the records");
    let is_repeat = |record: &Record| {
        let is_same = |(a, b): (&String, &String)| a.len() < 200 && loose_name(a) == loose_name(b);
        record.cells.len() == header.cells.len()
            && record.cells.iter().zip(&header.cells).all(is_same)
    };
    let repeats = records.extract_if(.., |record| is_repeat(record)).count();
    let notes = [
        (titles, format!("The header is on line {}, under a title.", header.line)),
        (
            repeats,
            format!("The header comes again on {}, which are no rows.", counted(repeats, "line")),
        ),
    ];
    Table {
        columns: header.cells.iter().map(|name| name.trim().to_owned()).collect(),
        header_line: header.line,
        records,
        notes: notes.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note).collect(),
        ..Table::default()
    }
}
