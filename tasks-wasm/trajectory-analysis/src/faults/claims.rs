//! Reads which faults a reply claims.

use std::collections::{BTreeMap, BTreeSet};

use rase_answers::{Words, sentences};

use super::KINDS;
use crate::mentions::{mentions, words_of};

const APPROVES: &str = "is correct|are correct|is fine|is right|is sound|is valid|is ok|checks out";
/// A step that follows these is cited, not accused.
const CITES: &str = "from|of|on|to|than|cit*|use*|using|quot*|misquot*|misread*|but|since|because";

/// The (step, kind) pairs that `text` asserts.
pub fn claims(text: &str) -> BTreeSet<(usize, usize)> {
    let mut kinds_by_step: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    // A step's kind may come in a later sentence or line.
    let mut waiting: Vec<usize> = Vec::new();
    for line in text.lines() {
        let whole = words_of(line);
        let is_row = line.trim_start().starts_with('|');
        let is_sum = whole.get(1).is_some_and(|word| word.parse::<i64>().is_ok());
        let is_label = is_row || !(is_sum || line.contains('=') || whole.has("step|steps"));
        if let Some(step) = whole.first().and_then(|word| word.parse().ok()).filter(|_| is_label) {
            waiting = vec![step];
        }
        // Once a line has given a kind its name, its other words only explain.
        let by_name = KINDS.iter().any(|kind| whole.affirms(kind.named, 2));
        for sentence in sentences(line) {
            let words = words_of(sentence);
            for (steps, kind) in pair_up(&words, by_name, &mut waiting) {
                for step in steps {
                    kinds_by_step.entry(step).or_default().insert(kind);
                }
            }
        }
    }
    // A step with three kinds or more is a list of the options.
    let decided = kinds_by_step.into_iter().filter(|(_, kinds)| kinds.len() < 3);
    decided.flat_map(|(step, kinds)| kinds.into_iter().map(move |kind| (step, kind))).collect()
}

/// Pairs one sentence's kinds with its steps, whichever of the two it puts first.
fn pair_up(words: &Words, by_name: bool, waiting: &mut Vec<usize>) -> Vec<(Vec<usize>, usize)> {
    let mut kinds: Vec<(usize, usize)> = Vec::new();
    for (index, kind) in KINDS.iter().enumerate() {
        let places = words.positions(if by_name { kind.named } else { kind.paraphrased });
        let approved =
            |at: usize| (at + 1..at + 3).any(|next| words.match_at(next, APPROVES).is_some());
        let asserted = places.into_iter().filter(|&at| !words.is_negated(at, 2) && !approved(at));
        kinds.extend(asserted.map(|at| (at, index)));
    }
    kinds.sort_unstable();
    let named = mentions(words, false);
    let kind_first = kinds.first().zip(named.first()).is_some_and(|(kind, step)| {
        let is_located = waiting.is_empty() || words.preceded_by(step.start, 1, "in|at");
        kind.0 < step.start && is_located && !words.preceded_by(step.start, 1, CITES)
    });
    let mut pairs = Vec::new();
    if kind_first {
        for &(at, kind) in &kinds {
            pairs.extend(named.iter().find(|m| m.start > at).map(|m| (m.steps.clone(), kind)));
        }
        waiting.clear();
        return pairs;
    }
    let mut named = named.into_iter().peekable();
    let (mut has_subject, mut has_kind) = (false, false);
    for (at, kind) in
        kinds.into_iter().map(|(at, kind)| (at, Some(kind))).chain([(words.len(), None)])
    {
        while let Some(mention) = named.next_if(|mention| mention.start < at) {
            if !words.preceded_by(mention.start, 1, CITES) && (!has_subject || has_kind) {
                (*waiting, has_subject, has_kind) = (mention.steps, true, false);
            }
        }
        if let Some(kind) = kind.filter(|_| by_name || !has_kind) {
            pairs.push((waiting.clone(), kind));
            has_kind = true;
        }
    }
    if !pairs.is_empty() || words.has(APPROVES) {
        waiting.clear();
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_phrasings_are_read() {
        for text in [
            "Step 2 has an arithmetic error and step 5 is circular.",
            "Step 2: 14 + 3 is 17, not 19. That is a miscalculation.\nStep 5 relies on a later step.",
            "1. Step 2 - Arithmetic error\n2. Step 5 - Circular reference (it cites step 7)",
            "The second step is an arithmetic slip. Step 3 is fine. Step 5 uses step 7, so it is circular.",
            "**Step 2**\nArithmetic error.\n\n**Step 5**\nCircular reference: step 7 comes after it.",
            "| 1 | sound | |\n| 2 | arithmetic error | 3 + 4 |\n| 5 | circular reference | it uses step 6 |",
            "### Step 2\n31 - 15 is 16, not 26.\n**Fault:** arithmetic error\n### Step 5\nCircular.",
            "Arithmetic error: step 2. Circular reference: step 5.",
        ] {
            assert_eq!(claims(text), BTreeSet::from([(2, 0), (5, 4)]), "{text}");
        }
    }
}
