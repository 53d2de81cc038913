//! What changed between two texts.

use std::collections::HashMap;

use serde::Serialize;
use similar::{Change, ChangeTag, DiffTag, DiffableStr, TextDiff};

/// The cost of a diff is quadratic in its pieces. Above these limits, passages are compared by line
/// instead of by word, and texts as a whole instead of by line.
const MAX_WORDS_AND_SPACES: usize = 4_000;
const MAX_LINES: usize = 5_000;
/// The minimum similarity, from 0 to 1, at which a word-by-word diff is readable.
const MIN_SIMILARITY: f32 = 0.7;
/// The unchanged text that is kept on each side of a change.
const CONTEXT_BYTES: usize = 100;

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Piece {
    /// The HTML element that shows the piece.
    tag: &'static str,
    text: String,
}

/// Finds the changed lines first, so that only those are compared word by word.
pub(super) fn between(old: &str, new: &str, is_code: bool) -> Vec<Piece> {
    let [old, new] = [old, new].map(|text| format!("{}\n", text.trim_end()));
    if [&old, &new].iter().any(|text| text.lines().count() > MAX_LINES) {
        return vec![Piece { tag: "del", text: old }, Piece { tag: "ins", text: new }];
    }
    let lines = TextDiff::from_lines(&old, &new);
    let mut pieces = Vec::new();
    for passage in lines.ops() {
        let (kind, before, after) = passage.as_tag_tuple();
        let before = lines.old_slices()[before].concat();
        let after = lines.new_slices()[after].concat();
        let by_words = (kind == DiffTag::Replace && !is_code && may_be_similar(&before, &after))
            .then(|| TextDiff::from_words(&before, &after))
            .filter(|words| words.ratio() >= MIN_SIMILARITY);
        match by_words {
            Some(words) => append(&mut pieces, words.iter_all_changes()),
            None => append(&mut pieces, lines.iter_changes(passage)),
        }
    }
    pieces
}

/// Cuts long unchanged or removed passages down to their ends, so that what was added is in view.
pub(super) fn abridged(pieces: &[Piece]) -> Vec<Piece> {
    let abridge = |(place, Piece { tag, text }): (usize, &Piece)| {
        let is_long = *tag != "ins" && pieces.len() > 1 && text.len() > 3 * CONTEXT_BYTES;
        if !is_long {
            return Piece { tag, text: text.clone() };
        }
        let head = &text[..text.floor_char_boundary(CONTEXT_BYTES)];
        let tail = &text[text.ceil_char_boundary(text.len() - CONTEXT_BYTES)..];
        let head = if place == 0 && *tag == "span" { "" } else { head };
        let tail = if place + 1 == pieces.len() { "" } else { tail };
        Piece { tag, text: format!("{head} […] {tail}") }
    };
    pieces.iter().enumerate().map(abridge).collect()
}

/// Whether the texts are similar if word order is ignored, which is much faster than a diff.
fn may_be_similar(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(str::tokenize_words);
    if old.len().max(new.len()) > MAX_WORDS_AND_SPACES {
        return false;
    }
    let mut counts: HashMap<&str, [usize; 2]> = HashMap::new();
    for (side, words) in [&old, &new].into_iter().enumerate() {
        words.iter().for_each(|word| counts.entry(word).or_default()[side] += 1);
    }
    let shared: usize = counts.into_values().map(|[old, new]| old.min(new)).sum();
    (2 * shared) as f32 / (old.len() + new.len()) as f32 >= MIN_SIMILARITY
}

fn append<'t>(pieces: &mut Vec<Piece>, changes: impl Iterator<Item = Change<&'t str>>) {
    for change in changes {
        let tag = match change.tag() {
            ChangeTag::Equal => "span",
            ChangeTag::Delete => "del",
            ChangeTag::Insert => "ins",
        };
        match pieces.last_mut().filter(|last| last.tag == tag) {
            Some(last) => last.text += change.value(),
            None => pieces.push(Piece { tag, text: change.value().to_owned() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn marked(old: &str, new: &str, is_code: bool) -> String {
        between(old, new, is_code)
            .iter()
            .map(|piece| format!("<{}>{}", piece.tag, piece.text))
            .collect()
    }

    #[test]
    fn a_small_change_of_prose_is_shown_by_words_and_any_other_by_lines() {
        assert_eq!(marked("a b c d", "a b x d", false), "<span>a b <del>c<ins>x<span> d\n");
        assert_eq!(marked("a b c d", "a b x d", true), "<del>a b c d\n<ins>a b x d\n");
        assert_eq!(marked("a b c d", "w x y z", false), "<del>a b c d\n<ins>w x y z\n");
    }

    #[test]
    fn each_changed_passage_is_judged_by_itself() {
        assert_eq!(
            marked("a b c d\n\ne f g h", "a b x d\n\nw x y z", false),
            "<span>a b <del>c<ins>x<span> d\n\n<del>e f g h\n<ins>w x y z\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn the_pieces_spell_both_texts(old in "[aé \n]{0,40}", new in "[aé \n]{0,40}", is_code: bool) {
            let pieces = between(&old, &new, is_code);
            for (text, excluded_tag) in [(old, "ins"), (new, "del")] {
                let kept = pieces.iter().filter(|piece| piece.tag != excluded_tag);
                let spelt = String::from_iter(kept.map(|piece| piece.text.as_str()));
                prop_assert_eq!(spelt, format!("{}\n", text.trim_end()));
            }
        }
    }
}
