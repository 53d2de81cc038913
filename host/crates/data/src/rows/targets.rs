//! Infers from the targets which scorer suits them, and whether they are labels.

use std::collections::{HashMap, HashSet};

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

/// The lists in columns of these names hold the answers that are accepted, or else a row's labels.
const ANSWER_LISTS: [&str; 4] = ["answer", "ideal", "final_answer", "correct_answer"];
const LABEL_LISTS: [&str; 7] =
    ["label", "labels", "tags", "category", "categories", "intent", "intents"];
const LATEX: [&str; 16] = [
    r"\frac", r"\dfrac", r"\tfrac", r"\sqrt", r"\pi", r"\text{", r"\infty", r"\left", r"\begin{",
    r"\pm", r"\%", r"\$", r"\!", r"^\circ", "^{", r"\binom",
];
const MAX_FORMULA_WORDS: usize = 12;
/// The targets are mathematics if some are LaTeX, and this share are that or numbers.
const MATHEMATICAL_SHARE: f64 = 0.6;

/// Returns the scorer that suits the targets, and the reason. A few odd targets among numbers or
/// letters are probably mistakes, so they do not change the choice, and the scorer reports them.
pub fn likely_scorer(layout: &Layout, parts: &[Part]) -> (&'static str, &'static str) {
    let rows = Vec::from_iter(parts.iter().flat_map(|part| &part.rows));
    if layout.has_tests {
        return ("python-tests", "the rows have tests");
    }
    if rows.iter().any(|row| row.has_tools()) {
        return ("tool-call", "the rows have tools");
    }
    if layout.options.is_some() || share(&rows, |row| is_letter(row)) >= NEARLY_ALL {
        return ("choice", "the targets are their rows' options");
    }
    let (name, are_labels) = (layout.target_name(), classes(&parts[0].rows).is_some());
    let targets = Vec::from_iter(rows.iter().map(|row| row.target.as_str()));
    let lists = lists_in(&targets);
    if let Some(found) = of_mathematics(&targets, are_labels).filter(|_| lists.is_none()) {
        found
    } else if ["answers", "answers.text"].contains(&name.as_str()) {
        ("f1", "each row lists its accepted answers")
    } else if let Some(lists) = lists {
        of_lists(&lists, &name)
    } else if share(&targets, |target| is_json(target)) >= NEARLY_ALL {
        ("json", "the targets are JSON")
    } else if share(&targets, |target| word_count(target) > MAX_SHORT_TARGET_WORDS) > 0.5
        && !are_labels
    {
        ("f1", "most targets are long")
    } else {
        ("exact", "the targets are short texts")
    }
}

fn share<T>(items: &[T], test: impl Fn(&T) -> bool) -> f64 {
    items.iter().filter(|item| test(item)).count() as f64 / items.len() as f64
}

fn word_count(text: &str) -> usize {
    text.split_whitespace().count()
}

fn is_json(target: &str) -> bool {
    target.starts_with(['{', '[']) && serde_json::from_str::<Value>(target).is_ok()
}

fn is_latex(target: &str) -> bool {
    let is_formula =
        word_count(target) <= MAX_FORMULA_WORDS && LATEX.iter().any(|sign| target.contains(sign));
    (is_formula || target.contains(r"\boxed")) && !is_json(target)
}

fn of_mathematics(targets: &[&str], are_labels: bool) -> Option<(&'static str, &'static str)> {
    let (numbers, latex) =
        (share(targets, |one| is_number(one)), share(targets, |one| is_latex(one)));
    let has_codes = targets.iter().any(|target| is_code(target));
    if numbers < 1.0 && latex > 0.0 && numbers + latex >= MATHEMATICAL_SHARE {
        return Some(("math", "the targets hold LaTeX"));
    }
    (numbers == 1.0 || (numbers >= NEARLY_ALL && !are_labels && !has_codes))
        .then_some(("number", "the targets are numbers"))
}

/// The targets, if nearly all are lists of texts.
fn lists_in(targets: &[&str]) -> Option<Vec<Vec<String>>> {
    let listed = targets.iter().filter(|target| target.starts_with('['));
    let lists = Vec::from_iter(listed.filter_map(|target| serde_json::from_str(target).ok()));
    (lists.len() as f64 >= NEARLY_ALL * targets.len() as f64).then_some(lists)
}

/// A list can mean three things, so each reason names the flags for the other two.
fn of_lists(lists: &[Vec<String>], column: &str) -> (&'static str, &'static str) {
    let items = Vec::from_iter(lists.iter().flatten().map(String::as_str));
    let are_repeated = HashSet::<&&str>::from_iter(&items).len()
        <= MAX_LABELS.min(items.len() / MIN_ROWS_FOR_A_LABEL);
    if ANSWER_LISTS.contains(&column) && !(are_repeated && items.len() > lists.len()) {
        let (scorer, _) = of_mathematics(&items, false).unwrap_or(("exact", ""));
        (
            scorer,
            "any answer in a row's list is taken as right. `--scorer set` asks for all of them, and `json` for their order too",
        )
    } else if LABEL_LISTS.contains(&column) || ANSWER_LISTS.contains(&column) {
        (
            "set",
            "a row's list is taken as labels in any order. `--scorer exact` accepts any one, and `json` keeps their order",
        )
    } else {
        (
            "json",
            "a row's list is taken as one answer, in its order. `--scorer set` frees the order, and `exact` accepts any one item",
        )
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
