//! Infers from the targets which scorer suits them, and whether they are labels.

use std::collections::HashMap;

use rase_core::text::one_line;
use serde_json::Value;

use super::{
    Part, Row, RowsSummary,
    layout::Layout,
    numbers::{is_code, is_number},
};

const NEARLY_ALL: f64 = 0.8;
const MAX_LABELS: usize = 200;
/// A rarer label might fall wholly in the sealed split, and listing it would then leak sealed text.
const MIN_ROWS_FOR_A_LABEL: usize = 3;
const MAX_LABEL_LEN: usize = 80;
/// An answer seldom matches a target exactly if the target has more words than this.
const MAX_SHORT_TARGET_WORDS: usize = 5;

/// Returns the scorer that suits the targets, and the reason. A few odd targets among numbers or
/// letters are probably mistakes, so they do not change the choice, and the scorer reports them.
pub fn likely_scorer(layout: &Layout, parts: &[Part]) -> (&'static str, &'static str) {
    let rows = || parts.iter().flat_map(|part| &part.rows);
    let share = |test: fn(&Row) -> bool| {
        rows().filter(|row| test(row)).count() as f64 / rows().count() as f64
    };
    let are_labels = || classes(&parts[0].rows).is_some();
    let is_json = |row: &Row| {
        row.target.starts_with(['{', '[']) && serde_json::from_str::<Value>(&row.target).is_ok()
    };
    if layout.has_tests {
        return ("python-tests", "the rows have tests");
    }
    if layout.options.is_some() || share(is_letter) >= NEARLY_ALL {
        return ("choice", "the targets are their rows' options");
    }
    let numbers = share(|row| is_number(&row.target));
    if numbers == 1.0
        || (numbers >= NEARLY_ALL && !are_labels() && !rows().any(|row| is_code(&row.target)))
    {
        ("number", "the targets are numbers")
    } else if layout.lists_alternatives() {
        ("f1", "each row lists its accepted answers")
    } else if share(is_json) >= NEARLY_ALL {
        ("json", "the targets are JSON")
    } else if share(|row| row.target.split_whitespace().count() > MAX_SHORT_TARGET_WORDS) > 0.5
        && !are_labels()
    {
        ("f1", "most targets are long")
    } else {
        ("exact", "the targets are short texts")
    }
}

fn is_letter(Row { input, target, .. }: &Row) -> bool {
    let letter = target.trim_matches(['(', ')', '.']);
    let is_offered = |mark| input.contains(&format!("{}{mark} ", letter.to_uppercase()));
    letter.len() == 1
        && letter.starts_with(char::is_alphabetic)
        && (target.starts_with('(') || ").:".chars().any(is_offered))
}

fn class(target: &str) -> String {
    one_line(target).to_lowercase()
}

/// The number of rows with each target, if the targets are a small set of repeated values.
fn classes(rows: &[Row]) -> Option<HashMap<String, usize>> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for row in rows {
        *counts.entry(class(&row.target)).or_default() += 1;
        if counts.len() > MAX_LABELS.min(rows.len() / 2)
            || !(1..=MAX_LABEL_LEN).contains(&row.target.len())
        {
            return None;
        }
    }
    Some(counts)
}

/// Labels the rows by their targets, unless a column has labelled them. Returns the distinct
/// targets, one per line, if they are labels.
pub fn label(parts: &mut [Part], is_labelled: bool, summary: &mut RowsSummary) -> Option<String> {
    let targets = classes(&parts[0].rows);
    if !is_labelled && targets.is_some() {
        parts
            .iter_mut()
            .flat_map(|part| &mut part.rows)
            .for_each(|row| row.label = Some(class(&row.target)));
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    for label in parts[0].rows.iter().filter_map(|row| row.label.clone()) {
        *counts.entry(label).or_default() += 1;
    }
    counts.retain(|_, count| *count >= MIN_ROWS_FOR_A_LABEL);
    for row in parts.iter_mut().flat_map(|part| &mut part.rows) {
        row.label.take_if(|label| !counts.contains_key(label));
    }
    summary.labels = counts.into_iter().collect();
    summary.labels.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));

    // Each label takes the spelling that sorts first, so the order of the rows does not matter.
    let mut spellings: HashMap<String, &str> = HashMap::new();
    for row in targets.iter().flat_map(|_| &parts[0].rows) {
        let known = spellings.entry(class(&row.target)).or_insert(&row.target);
        *known = (*known).min(&row.target);
    }
    let targets = targets?;
    spellings.retain(|class, _| targets[class] >= MIN_ROWS_FOR_A_LABEL);
    let mut all: Vec<String> = spellings.into_values().map(one_line).collect();
    all.sort();
    Some(all.join("\n"))
}
