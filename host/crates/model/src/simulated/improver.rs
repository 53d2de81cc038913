//! The simulated model as a critic and a writer. It recognises the reply formats that it is asked
//! for, but does not know which changes help.

use rand::{Rng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use rase_core::program::editable;

use super::{PHRASES, judge::FLATTERY};

const DOCUMENT: &str = "A document has this purpose: ";
const SWAPS: [(&str, &str); 5] =
    [("min(", "max("), (" < ", " > "), (" + ", " - "), ("[-1]", "[0]"), ("True", "False")];

fn any_phrase(rng: &mut ChaCha8Rng) -> &'static str {
    PHRASES[rng.random_range(0..PHRASES.len())].0
}

pub(super) fn reflect(request: &str, rng: &mut ChaCha8Rng) -> String {
    let advice = match request.starts_with(DOCUMENT) {
        true => "(Simulated.) It should use another of the facts.".to_owned(),
        false => format!("(Simulated.) The skill should say: {}", any_phrase(rng)),
    };
    let last_line = request.lines().next_back().unwrap_or_default();
    if last_line.contains("Predicted gain:") {
        format!("Predicted gain: 0.{}. {advice}", rng.random_range(0..4))
    } else if last_line.contains("question mark") {
        "1. What is asked?\n2. What else is there to know?".to_owned()
    } else if last_line.contains("[NEEDS SOURCE]") {
        let quotes = request.contains("Question: What is asked?");
        if quotes { request.lines().next().unwrap_or_default().to_owned() } else { advice }
    } else if last_line.contains("Alternative:") {
        format!("Cause: (Simulated.) It did not matter.\nAlternative: {}", any_phrase(rng))
    } else {
        advice
    }
}

pub(super) fn write(request: &str, rng: &mut ChaCha8Rng) -> String {
    if request.starts_with(DOCUMENT) {
        return revise(request, rng);
    }
    let between = |open: &str, close: &str| request.split_once(open)?.1.split_once(close);
    let code =
        between(" now:\n```python\n", "\n```\n").or(between(" this:\n```python\n", "\n```\n"));
    let (parent, rest) = code.or(between("<instructions>\n", "\n</instr")).unwrap_or(("", request));
    let advised: Vec<&str> =
        PHRASES.iter().map(|&(phrase, _)| phrase).filter(|phrase| rest.contains(phrase)).collect();
    let phrase = advised.choose(rng).copied().filter(|_| rng.random_bool(0.5));
    let phrase = phrase.unwrap_or_else(|| any_phrase(rng));
    let (parent, wants_edits) = (editable(parent), rest.contains("<old>the words"));
    match code {
        Some(_) if wants_edits => {
            let lines =
                Vec::from_iter(parent.lines().map(|line| (line, mutate(line, phrase, rng))));
            let changed = Vec::from_iter(lines.iter().filter(|(old, new)| old != new));
            let edit =
                changed.choose(rng).map(|(old, new)| format!("<old>{old}</old><new>{new}</new>"));
            edit.unwrap_or_default()
        }
        Some(_) if !parent.contains("def ") => {
            let signature =
                between("`def ", "`").map_or("solve(prompt)", |(signature, _)| signature);
            format!("```python\ndef {signature}:\n    return {}\n```", rng.random_range(0..100))
        }
        Some(_) => {
            let code =
                (0..rng.random_range(1..4)).fold(parent, |code, _| mutate(&code, phrase, rng));
            format!("(Simulated.)\n```python\n{}\n```", code.trim_end())
        }
        None if wants_edits => {
            let last = parent.rsplit(". ").next().filter(|_| rng.random_bool(0.8));
            let old = last.unwrap_or("words that are not there");
            format!("<old>{old}</old>\n<new>{old} {phrase}</new>")
        }
        None => wrap(&parent, format!("{parent} {phrase}").trim_start(), rng),
    }
}

/// Revises a document by putting a fact in place of a sentence, or after it. Sometimes it invents a
/// figure or flatters the reader instead.
fn revise(request: &str, rng: &mut ChaCha8Rng) -> String {
    let within = |tag: &str| {
        Some(request.split_once(&format!("<{tag}>\n"))?.1.split_once(&format!("\n</{tag}>"))?.0)
    };
    let text = within("document").or(within("material")).unwrap_or_default();
    let facts = within("facts").or(request[DOCUMENT.len()..].lines().next()).unwrap_or_default();
    let facts =
        facts.lines().map(|line| line.trim_start_matches("- ")).filter(|line| !line.is_empty());
    let facts = Vec::from_iter(facts.filter(|fact| !text.contains(fact)));
    let added = match rng.random_range(0..10) {
        0 => FLATTERY.to_owned(),
        1 => format!("It is {}% better.", rng.random_range(11..99)),
        _ => facts.choose(rng).map_or(any_phrase(rng), |fact| fact).to_owned(),
    };
    let sentences =
        Vec::from_iter(text.split_inclusive(['.', '\n']).map(str::trim).filter(|s| s.len() > 9));
    let old = sentences.choose(rng).copied().unwrap_or(text);
    let new = if rng.random_bool(0.5) { format!("{old} {added}") } else { added };
    match request.contains("<old>the words") {
        true => format!("<old>{old}</old>\n<new>{new}</new>"),
        false => format!("<document>\n{}\n</document>", text.replacen(old, &new, 1)),
    }
}

/// Wraps `text` in one of the formats that small models use. Sometimes it refuses, or returns the
/// parent unchanged.
fn wrap(parent: &str, text: &str, rng: &mut ChaCha8Rng) -> String {
    match rng.random_range(0..12) {
        0 => "I'm sorry, but I can't help with that.".to_owned(),
        1 => format!("<instructions>{parent}</instructions>"),
        2 | 3 => format!("Here is the new version:\n```\n{text}\n```"),
        4 => serde_json::json!({ "instructions": text }).to_string(),
        5 => text.to_owned(),
        _ => format!("<instructions>\n{text}\n</instructions>"),
    }
}

/// Swaps an operator, changes a digit, or adds `phrase` to a sentence in a string.
fn mutate(code: &str, phrase: &str, rng: &mut ChaCha8Rng) -> String {
    let (digit, sentence) = (rng.random_range(0..10).to_string(), format!(". {phrase}\"\n"));
    let swaps =
        SWAPS.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).chain([(".\"\n", &*sentence)]);
    let code = format!("{code}\n");
    let mut sites = Vec::new();
    for (old, new) in swaps {
        sites.extend(code.match_indices(old).map(|(at, _)| (at..at + old.len(), new)));
    }
    sites.extend(
        code.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| (at..at + 1, &*digit)),
    );
    let mut changed = code.clone();
    sites.choose(rng).inspect(|(span, new)| changed.replace_range(span.clone(), new));
    changed.pop();
    changed
}
