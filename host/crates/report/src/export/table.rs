//! The result as CSV, in which no cell can run as a formula.

use rase_core::Trial;
use serde::Serialize;

use super::{Claim, Layout};
use crate::{History, Summary};

/// Tells a spreadsheet that the file is UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Default, Serialize)]
struct Line {
    kind: String,
    row: Option<usize>,
    label: Cell,
    text: Cell,
    target: Cell,
    baseline_answer: Cell,
    result_answer: Cell,
    baseline_score: Option<f64>,
    result_score: Option<f64>,
    instances: Option<usize>,
}

#[derive(Default, Serialize)]
struct Cell(String);

impl<T: AsRef<str>> From<T> for Cell {
    /// Prefixes an apostrophe to text that could run as a formula. A spreadsheet may trim the cell
    /// first, and may treat full-width signs as ASCII ones.
    fn from(text: T) -> Self {
        let text = text.as_ref();
        let is_blank = |c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}';
        let is_formula =
            text.trim_start_matches(is_blank).starts_with(|c| "=+-@＝＋－＠".contains(c))
                || text.starts_with(['\t', '\r', '\n']);
        Self(format!("{}{text}", if is_formula { "'" } else { "" }))
    }
}

/// The notice, the skill, its sealed scores, and the training rows that were reviewed.
pub fn csv(history: &History) -> String {
    let line =
        |kind: &str, text: &str| Line { kind: kind.into(), text: text.into(), ..Line::default() };
    let (skill, summary) = (history.best(), Summary::of(history).latest);
    let mut lines = vec![line("notice", &Claim::of(history, Layout::Table).notice())];
    lines.extend(history.setup.settings.fixed_system.iter().map(|text| line("system", text)));
    lines.push(line("skill", &skill.text));
    for example in &skill.examples {
        lines.push(Line { target: (&example.answer).into(), ..line("example", &example.prompt) });
    }
    for (kind, scores) in [("task", summary.sealed_by_task), ("label", summary.sealed_by_label)] {
        lines.extend(scores.into_iter().map(|(name, change)| Line {
            label: name.into(),
            baseline_score: change.baseline,
            result_score: change.r#final,
            instances: Some(change.n),
            ..line(kind, "")
        }));
    }
    for row in history.reviewed_rows(&history.phase) {
        let Trial { prompt, label, .. } = row.baseline;
        let expected = row.baseline.verdict().and_then(|verdict| verdict.expected.as_deref());
        lines.push(Line {
            row: Some(row.number),
            label: label.as_deref().unwrap_or_default().into(),
            target: expected.unwrap_or_default().into(),
            baseline_answer: (&row.baseline.answer).into(),
            result_answer: (&row.result.answer).into(),
            baseline_score: row.baseline.score(),
            result_score: row.result.score(),
            ..line(serde_json::json!(row.fate).as_str().unwrap_or_default(), prompt)
        });
    }
    // Quotes keep a cell whole in spreadsheets that also split cells at semicolons or tabs.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(Vec::from(BYTE_ORDER_MARK));
    lines.iter().try_for_each(|line| writer.serialize(line)).expect("lines are plain data");
    String::from_utf8_lossy(&writer.into_inner().expect("memory takes every write")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_spreadsheet_would_run_is_marked_as_text() {
        for text in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " \t=cmd|x", "\r\n=1", "\t1", "＝1"] {
            assert_eq!(Cell::from(text).0, format!("'{text}"));
        }
        assert_eq!(Cell::from("1+1=2").0, "1+1=2");
    }
}
