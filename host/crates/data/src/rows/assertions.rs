//! promptfoo's `__expected` column, whose cells name their own test, as in `icontains:eight`.

use super::Row;
use crate::ParseError;

/// The kinds of assertion that a scorer can stand for.
const SCORERS: [(&str, &str); 4] =
    [("equals", "exact"), ("contains", "contains"), ("icontains", "contains"), ("regex", "regex")];
/// How the names of the other kinds start.
const OTHER_KINDS: &str = "not- is- contains- icontains- starts-with similar levenshtein javascript fn eval \
    python file llm-rubric grade factuality model-graded rouge bleu cost latency webhook";

/// The kind of assertion and its value. A cell that names no kind is an `equals`.
fn split(target: &str) -> (&str, &str) {
    let (kind, value) = target.split_once(':').unwrap_or((target, ""));
    let is_kind = SCORERS.iter().any(|(known, _)| *known == kind && !value.is_empty())
        || (!kind.contains(' ')
            && (target.contains(':') || kind.contains('-'))
            && OTHER_KINDS.split(' ').any(|start| kind.starts_with(start)));
    if is_kind { (kind, value.trim()) } else { ("equals", target) }
}

/// Takes the kind off each target, and returns the scorer that they all need, unless that is equality.
pub fn strip_kinds(rows: &mut [Row]) -> Result<Option<&'static str>, ParseError> {
    let mut first = None;
    for row in rows {
        let (kind, value) = split(&row.target);
        let scorer = SCORERS.iter().find(|(known, _)| *known == kind).map(|(_, scorer)| *scorer);
        let fault = match scorer {
            None => format!(
                "no scorer makes the test `{kind:.40}`. Use equals, contains, icontains or regex"
            ),
            Some(scorer) if *first.get_or_insert(scorer) != scorer => {
                format!(
                    "this row's test is `{kind}`, unlike the first row's. Put each kind of test in a file of its own"
                )
            }
            Some(_) => {
                row.target = value.to_owned();
                continue;
            }
        };
        return Err(ParseError::at(row.line, fault));
    }
    Ok(first.filter(|scorer| *scorer != "exact"))
}
