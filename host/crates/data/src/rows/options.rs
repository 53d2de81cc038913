//! Multiple-choice rows whose options are in separate columns from the question.

use rase_core::text::one_line;
use serde_json::Value;

use super::cell::cell;
use crate::{
    ParseError,
    row_options::RowOptions,
    table::{Column, Record, Table, json},
};

const LETTERS: std::ops::RangeInclusive<char> = 'A'..='Z';

pub struct Options {
    /// Either one column that holds a list, or one column for each option.
    columns: Vec<Column>,
    /// The number of the first option, where targets are numbers.
    first: Option<usize>,
}

impl Options {
    /// Finds the option columns. With `--prompt`, or a scorer other than `choice`, it returns
    /// `None`, because the user places those columns.
    pub fn find(
        table: &Table,
        target: &Column,
        flags: &RowOptions,
    ) -> Result<Option<Self>, ParseError> {
        if flags.prompt.is_some()
            || flags.scorer.as_deref().is_some_and(|scorer| scorer != "choice")
        {
            return Ok(None);
        }
        let listed = [table.column("choices")?, table.column("options")?].into_iter().flatten();
        let mut columns = Vec::from_iter(listed.filter(|column| !table.is_empty(column)).take(1));
        columns.extend(
            Self::numbered(table, target).filter(|_| !flags.is_literal).into_iter().flatten(),
        );
        let letters = LETTERS.map(String::from).collect::<Vec<_>>();
        let numbers = (1..=letters.len()).map(|number| number.to_string()).collect::<Vec<_>>();
        for (prefix, marks) in [
            ("", &letters),
            ("option_", &letters),
            ("choice_", &letters),
            ("option_", &numbers),
            ("option", &numbers),
            ("choice_", &numbers),
        ] {
            let marked =
                marks.iter().map_while(|mark| table.column(&format!("{prefix}{mark}")).ok()?);
            let marked: Vec<Column> = marked.collect();
            if columns.is_empty() && marked.len() > 1 {
                columns = marked;
            }
        }
        if columns.is_empty() || columns.contains(target) {
            return Ok(None);
        }
        let mut options = Self { columns, first: flags.first_option.map(usize::from) };
        if options.first.is_none() {
            options.first = options.numbering(table, target)?;
        }
        Ok(Some(options))
    }

    /// In a file with no header, the columns between the first and a last one of their letters.
    pub fn numbered(table: &Table, target: &Column) -> Option<Vec<Column>> {
        let count = table.columns.len().checked_sub(2).filter(|count| *count >= 2)?;
        let is_letter =
            |record| LETTERS.take(count).any(|letter| cell(target, record) == letter.to_string());
        let fits =
            table.is_numbered() && target.index == count + 1 && table.records.iter().all(is_letter);
        fits.then(|| (1..=count).map(|at| table.column_at(at)).collect())
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Detects whether targets count options from 0 or 1. Returns `None` for letters or texts.
    fn numbering(&self, table: &Table, target: &Column) -> Result<Option<usize>, ParseError> {
        let rows = table.records.iter().map(|record| (cell(target, record), self.of(record)));
        let rows: Vec<(String, Vec<String>)> =
            rows.filter(|(target, _)| !target.is_empty()).collect();
        let numbers =
            rows.iter().map(|(target, options)| Some((target.parse().ok()?, options.len())));
        let numbers: Option<Vec<(usize, usize)>> = numbers.collect();
        let Some(numbers) =
            numbers.filter(|_| rows.iter().any(|(target, all)| !all.contains(target)))
        else {
            return Ok(None);
        };
        match [numbers.iter().any(|(n, _)| *n == 0), numbers.iter().any(|(n, count)| n == count)] {
            [true, false] => Ok(Some(0)),
            [false, true] => Ok(Some(1)),
            _ => Err(ParseError::at(
                table.records[0].line,
                "the targets may count the options from 0 or from 1. Say which with --first-option",
            )),
        }
    }

    fn of(&self, record: &Record) -> Vec<String> {
        let mut options: Vec<String> =
            self.columns.iter().map(|column| cell(column, record)).collect();
        if let [list] = options.as_slice() {
            options = parse_list(list);
        }
        while options.pop_if(|option| option.is_empty()).is_some() {}
        options.iter().map(|option| one_line(option)).collect()
    }

    /// Returns the option lines to add to the input, and the target, converted to a letter if it
    /// was an option's number or text.
    pub fn present(
        &self,
        record: &Record,
        target: &str,
        input: &str,
    ) -> Result<(String, String), ParseError> {
        let options = self.of(record);
        if !(2..=LETTERS.count()).contains(&options.len()) {
            let fault = format!(
                "`{}` holds no list of 2 to 26 options. Write a JSON list or part them with |, or \
                 place them yourself with --prompt",
                self.columns[0].name
            );
            return Err(ParseError::at(record.line, fault));
        }
        let index = match self.first {
            Some(first) => {
                target.parse::<usize>().ok().and_then(|number| number.checked_sub(first))
            }
            None if target.len() == 1 && target.starts_with(char::is_alphabetic) => None,
            None => options.iter().position(|option| option == target),
        };
        // ARC gives each row its own option labels, which in a few rows are numbers.
        let parsed: Value = serde_json::from_str(&self.columns[0].of(record)).unwrap_or_default();
        let label = |at: usize| parsed["label"].get(at).unwrap_or(&parsed[at]["label"]);
        let index = (0..options.len()).find(|&at| label(at) == target).or(index);
        let letter = index.and_then(|index| LETTERS.clone().nth(index));
        let lines = LETTERS
            .zip(&options)
            .map(|(letter, option)| format!("\n({letter}) {}", strip_letter(option, letter)));
        let is_shown = options
            .iter()
            .all(|option| input.lines().skip(1).any(|line| line.ends_with(option.as_str())));
        let list = if is_shown { String::new() } else { lines.collect() };
        Ok((list, letter.map_or_else(|| target.to_owned(), |letter| format!("({letter})"))))
    }
}

/// Parses a list of options: a JSON, Python or NumPy list, ARC's `{"text": [...]}` or `[{"text": ...}]`, an object keyed
/// by letter, or texts separated by line breaks or bars.
fn parse_list(text: &str) -> Vec<String> {
    let parsed = serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&text.replace("' '", "', '").replace('\'', "\"")));
    let items = match parsed
        .map(|mut value: Value| value.get_mut("text").map(Value::take).unwrap_or(value))
    {
        Ok(Value::Array(items)) => items,
        Ok(Value::Object(members)) => members.into_iter().map(|(_, value)| value).collect(),
        _ => return text.split(['\n', '|']).map(|option| option.trim().to_owned()).collect(),
    };
    items
        .into_iter()
        .map(|mut item| json::cell(item.get_mut("text").map(Value::take).unwrap_or(item)))
        .collect()
}

fn strip_letter(option: &str, letter: char) -> &str {
    let rest = option.trim_start_matches('(').strip_prefix(letter);
    rest.and_then(|rest| rest.strip_prefix([')', '.', ':'])).map_or(option, str::trim_start)
}
