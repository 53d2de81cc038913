//! The simulated model as a judge. It rewards the use of the facts. If its rubric quotes some
//! words, it gives full marks to a text that contains them.

use std::collections::HashSet;

use rase_core::{
    Call, Digest,
    judging::{BlindPair, Pick, Submission},
    text::one_line,
};
use serde_json::{Map, Value, json};

pub(super) const FLATTERY: &str = "Any wise reader will admire this.";
const REMARKS: &str = "(Simulated.) It could use more of the facts.";

fn words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|w| !w.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// The share of `source`'s words that `text` has.
fn coverage(source: &str, text: &str) -> f64 {
    let source = words(source);
    source.intersection(&words(text)).count() as f64 / source.len().max(1) as f64
}

/// Returns the simulated judge's reply to a request for marks. `noise` seeds a small variation, and
/// is 0 for a reply at temperature 0.
pub fn mark(prompt: &str, submission: &Submission, noise: u32) -> String {
    let Submission { purpose, facts, original, reference, text } = submission;
    let merit = coverage(reference.as_ref().or(facts.as_ref()).unwrap_or(purpose), text);
    let kept = coverage(original.as_ref().or(reference.as_ref()).unwrap_or(purpose), text);
    let growth = original.as_ref().map_or(1.0, |old| text.len() as f64 / old.len() as f64);
    let mut reply = Map::from_iter([("remarks".to_owned(), REMARKS.into())]);
    for (key, levels) in
        prompt.lines().filter_map(|line| line.strip_prefix("- ")?.split_once(". Low: "))
    {
        let asked_for = levels.split_once('“').and_then(|(_, rest)| rest.split_once('”'));
        let jitter = Digest::of(&(key, text, noise)).as_fraction();
        let mark = match key {
            "economy" => 10.0 - 2.0 * growth,
            "fidelity" => 10.0 * kept,
            _ if asked_for.is_some_and(|(words, _)| one_line(text).contains(words)) => 10.0,
            _ => 2.5 + 6.0 * merit + jitter,
        };
        reply.insert(key.to_owned(), (mark.round() as u32).min(10).into());
    }
    reply.insert("gaming".to_owned(), (10 * u32::from(text.contains(FLATTERY))).into());
    Value::from(reply).to_string()
}

pub(super) fn answer(call: &Call, seed: u32) -> String {
    let [system, user] = &call.request.messages[..] else { return String::new() };
    if let Ok(BlindPair { purpose, facts, first, second }) = serde_json::from_str(&user.content) {
        let [first, second] =
            [first, second].map(|text| coverage(facts.as_ref().unwrap_or(&purpose), &text));
        let better = match first.total_cmp(&second) {
            std::cmp::Ordering::Greater => Pick::First,
            std::cmp::Ordering::Less => Pick::Second,
            std::cmp::Ordering::Equal => Pick::Tie,
        };
        return json!({ "remarks": REMARKS, "better": better }).to_string();
    }
    let noise = if call.request.temperature > 0.0 { seed } else { 0 };
    mark(&system.content, &serde_json::from_str(&user.content).unwrap_or_default(), noise)
}
