//! Finds a column by a flag, or by its usual names.

use rase_core::text::loose_name;

use crate::{
    ParseError,
    table::{Column, Table},
};

/// Column names in tiers, most preferred first. The first tier with a match decides. If two columns
/// match it, the user must choose.
pub type NameTiers = &'static [&'static [&'static str]];

pub const INPUT_NAMES: NameTiers = &[
    &["input", "inputs", "question", "prompt", "problem", "query", "instruction"],
    &["text", "message", "sentence", "review", "content", "body", "description", "q"],
    &["ticket"],
];
pub const TARGET_NAMES: NameTiers = &[
    &["target", "targets"],
    &[
        "answer",
        "answers",
        "answerkey",
        "answer_key",
        "correct_answer",
        "expected",
        "expected_answer",
        "expected_output",
        "ground_truth",
        "gold",
        "ideal",
    ],
    &["final_answer", "best_answer"],
    &["label", "output", "solution", "response", "completion", "reference"],
    &["category", "class", "intent", "sentiment", "a"],
    &["labels", "tags", "categories", "intents"],
];
pub const TEST_NAMES: NameTiers = &[&["test", "tests", "test_list"]];
/// The tiers of `TARGET_NAMES` that mean nothing else.
const SURE_TARGET_TIERS: usize = 3;

fn is_among(name: &str, tiers: NameTiers) -> bool {
    tiers.iter().any(|names| names.contains(&loose_name(name).as_str()))
}

pub fn is_input_name(name: &str) -> bool {
    is_among(name, INPUT_NAMES)
}

pub fn is_target_name(name: &str) -> bool {
    is_among(name, TARGET_NAMES)
}

pub fn is_sure_target_name(name: &str) -> bool {
    is_among(name, &TARGET_NAMES[..SURE_TARGET_TIERS]) || is_among(name, TEST_NAMES)
}

pub struct ColumnFinder<'t> {
    pub table: &'t Table,
}

impl ColumnFinder<'_> {
    pub fn parse_error(&self, message: String) -> ParseError {
        ParseError::at(self.table.header_line, message)
    }

    pub fn named(&self, name: &str, remedy: &str) -> Result<Column, ParseError> {
        let listing = self.table.listing();
        let absent =
            || self.parse_error(format!("no column is named `{name}`, among {listing}. {remedy}"));
        self.table.column(name)?.ok_or_else(absent)
    }

    pub fn optional(
        &self,
        name: &Option<String>,
        flag: &str,
    ) -> Result<Option<Column>, ParseError> {
        name.as_ref().map(|name| self.named(name, &format!("Check {flag}"))).transpose()
    }

    pub fn by_default_name(
        &self,
        tiers: NameTiers,
        taken: &[usize],
        remedy: &str,
    ) -> Result<Option<Column>, ParseError> {
        for names in tiers {
            let mut found: Vec<Column> = Vec::new();
            for name in *names {
                found.extend(
                    self.table.column(name)?.filter(|column| !taken.contains(&column.index)),
                );
            }
            found.retain(|column| !self.table.is_empty(column));
            found.dedup_by(|later, first| self.table.are_equal(later, first));
            if let [one, other, ..] = found.as_slice() {
                let (one, other) = (&one.name, &other.name);
                return Err(
                    self.parse_error(format!("either `{one}` or `{other}` may be meant. {remedy}"))
                );
            }
            if !found.is_empty() {
                return Ok(found.pop());
            }
        }
        // An empty column is chosen last, so that the error names it.
        let mut all = tiers.concat().into_iter().filter_map(|name| self.table.column(name).ok()?);
        Ok(all.find(|column| !taken.contains(&column.index)))
    }

    /// The one column that is neither taken nor an id or row number, if there is exactly one.
    pub fn only_remaining(&self, taken: &[usize]) -> Option<Column> {
        <[Column; 1]>::try_from(self.remaining(taken)).ok().map(|[column]| column)
    }

    /// The columns that are neither taken nor ids or row numbers.
    pub fn remaining(&self, taken: &[usize]) -> Vec<Column> {
        let is_id = |name: &str| {
            let name = loose_name(name);
            ["", "id", "index", "no", "#", "unnamed:_0"].contains(&&*name) || name.ends_with("_id")
        };
        let columns = &self.table.columns;
        let left = (0..columns.len()).filter(|at| !taken.contains(at) && !is_id(&columns[*at]));
        left.map(|at| self.table.column_at(at)).collect()
    }

    pub fn no_column_error(&self, part: &str, flag: &str) -> ParseError {
        let other_remedy = match self.table.columns.first().map(String::as_str) {
            Some("1") => "",
            _ if self.table.is("JSON") || self.table.is("Parquet") => {
                ". A dotted name such as messages.0.content reaches within one"
            }
            _ => ", or add --no-header if this line is a row",
        };
        let listing = self.table.listing();
        self.parse_error(format!("no column has a usual name for the {part}. Choose one of {listing} with {flag}{other_remedy}"))
    }
}
