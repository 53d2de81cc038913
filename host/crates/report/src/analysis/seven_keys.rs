//! A `summary.json` with no journal beside it, as the Python RASE-Bench writes one.

use rase_core::stats::{Outcome, SealedResult};
use serde::Deserialize;

use super::{Analysis, Point};

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with the keys of a summary")]
pub struct SevenKeys {
    model_name: String,
    /// Python may write a whole number with a point.
    total_tokens: f64,
    duration_seconds: f64,
    /// `None`, here and in the lists, where Python had a NaN.
    #[serde(deserialize_with = "Option::deserialize")]
    improvement_over_baseline: Option<f64>,
    generation_scores: Vec<Option<f64>>,
    #[serde(default)]
    generation_success_rates: Vec<Option<f64>>,
    /// One of ours that was copied alone has these too.
    #[serde(default)]
    simulated: bool,
    outcome: Option<Outcome>,
    sealed: Option<SealedResult>,
    transfer: Option<SealedResult>,
}

impl SevenKeys {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(&with_nulls(text))
    }
}

/// Python's `json` writes `NaN` and `Infinity`, which JSON does not have.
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

impl From<SevenKeys> for Analysis {
    fn from(summary: SevenKeys) -> Self {
        let scores = &summary.generation_scores;
        let point = |(place, &score): (usize, &Option<f64>)| Point {
            generation: place as u32,
            score: score.map(Into::into),
            success_rate: summary.generation_success_rates.get(place).copied().flatten(),
            gain: scores[..place]
                .iter()
                .rev()
                .find_map(|before| *before)
                .and_then(|before| Some((score? - before).into())),
            ..Point::default()
        };
        let notice = match summary.sealed {
            Some(_) => "There is no journal, so this summary cannot be verified.",
            None => {
                "These scores are on training instances. With no sealed test, they prove no gain."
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
            let part = |place: u32| parts[pick / parts.len().pow(place) % parts.len()];
            let quoted = serde_json::to_string(&String::from_iter((0..4).map(part))).unwrap();
            assert_eq!(
                with_nulls(&format!("[NaN,{quoted}, -Infinity, Infinity]")),
                format!("[null,{quoted}, null, null]")
            );
        }
    }
}
