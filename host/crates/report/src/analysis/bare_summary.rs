//! A `summary.json` with no journal beside it, as the Python RASE-Bench writes one.

use rase_core::stats::{Outcome, SealedResult};
use serde::Deserialize;

use super::{Analysis, Point};

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with the keys of a summary")]
pub struct BareSummary {
    model_name: String,
    /// The count is a float, because Python may write a whole number with a decimal point.
    total_tokens: f64,
    duration_seconds: f64,
    /// This field and the items of the lists are `None` where Python wrote a NaN.
    #[serde(deserialize_with = "Option::deserialize")]
    improvement_over_baseline: Option<f64>,
    generation_scores: Vec<Option<f64>>,
    #[serde(default)]
    generation_success_rates: Vec<Option<f64>>,
    /// This field and the following ones are present in a summary that `rase-host` wrote, and that
    /// was copied without its journal.
    #[serde(default)]
    simulated: bool,
    outcome: Option<Outcome>,
    sealed: Option<SealedResult>,
    transfer: Option<SealedResult>,
}

impl BareSummary {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(&with_nulls(text))
    }
}

/// Replaces `NaN` and `Infinity` with `null`. Python's `json` writes them, but they are not JSON.
fn with_nulls(text: &str) -> String {
    let (mut json, mut rest) = (String::with_capacity(text.len()), text);
    let (mut is_quoted, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
        if !is_quoted && let Some(after) = words.find_map(|word| rest.strip_prefix(word)) {
            json.push_str("null");
            rest = after;
            continue;
        }
        is_quoted ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        json.push(next);
        rest = &rest[next.len_utf8()..];
    }
    json
}

impl From<BareSummary> for Analysis {
    fn from(summary: BareSummary) -> Self {
        let scores = &summary.generation_scores;
        let point = |(index, &score): (usize, &Option<f64>)| Point {
            generation: index as u32,
            score: score.map(Into::into),
            success_rate: summary.generation_success_rates.get(index).copied().flatten(),
            gain: scores[..index]
                .iter()
                .rev()
                .find_map(|before| *before)
                .and_then(|before| Some((score? - before).into())),
            ..Point::default()
        };
        let notice = match summary.sealed {
            Some(_) => "There is no journal, so this summary cannot be verified.",
            None => {
                "These scores are on training instances. With no final test, they prove no gain."
            }
        };
        Self {
            simulated: summary.simulated,
            finished: true,
            outcome: summary.outcome,
            total_tokens: summary.total_tokens as u64,
            duration_seconds: summary.duration_seconds,
            sealed: summary.sealed,
            transfer: summary.transfer,
            training_gain: summary.improvement_over_baseline,
            seconds_per_generation: (!scores.is_empty())
                .then(|| summary.duration_seconds / scores.len() as f64),
            generations: scores.iter().enumerate().map(point).collect(),
            notices: vec![notice.to_owned()],
            model_name: summary.model_name,
            ..Self::default()
        }
        .with_rates()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bare_words_become_null() {
        let parts = ["NaN", "-Infinity", "\"", "\\", "é"];
        for pick in 0..parts.len().pow(4) {
            let part = |index: u32| parts[pick / parts.len().pow(index) % parts.len()];
            let quoted = serde_json::to_string(&String::from_iter((0..4).map(part))).unwrap();
            assert_eq!(
                with_nulls(&format!("[NaN,{quoted}, -Infinity, Infinity]")),
                format!("[null,{quoted}, null, null]")
            );
        }
    }
}
