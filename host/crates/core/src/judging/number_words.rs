//! Reads figures that are written in English words.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::{Flag, FlagKind, mentions::Mention};
use crate::text::one_line;

const SMALL_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty \
    seventy eighty ninety";
const SCALES: [(&str, f64); 4] =
    [("hundred", 1e2), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9)];
/// Prose counts its own parts with words up to this, as in "two reasons".
const MAX_EVERYDAY_COUNT: f64 = 10.0;

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let (small, scale) = (SMALL_WORDS.replace(' ', "|"), SCALES.map(|(word, _)| word).join("|"));
    let words = format!(r"(?:{small}|a (?:{scale}))\b(?:[ -](?:{small}|{scale})\b)*");
    let rest = format!(r"(?: and (?:{small})\b(?:-(?:{small})\b)?)?");
    let whole = format!(r"(?:{words} (?:{scale})\b{rest}|a (?:{scale})\b{rest}|{words})");
    Regex::new(&format!(r"(?i)\b(?<words>{whole})(?<percent> per ?cent\b)?"))
        .expect("it is a pattern")
});

fn small_value(word: &str) -> Option<usize> {
    let index = SMALL_WORDS.split(' ').position(|known| known.eq_ignore_ascii_case(word))?;
    Some(if index > 20 { 10 * (index - 18) } else { index })
}

fn value_of(words: &str) -> f64 {
    let (mut total, mut group) = (0.0, 0.0_f64);
    for word in words.split([' ', '-']) {
        match SCALES.iter().find(|(scale, _)| scale.eq_ignore_ascii_case(word)) {
            Some(&("hundred", scale)) => group = group.max(1.0) * scale,
            Some(&(_, scale)) => (total, group) = (total + group.max(1.0) * scale, 0.0),
            None => group += small_value(word).unwrap_or(0) as f64,
        }
    }
    total + group
}

/// The figures in words, such as "two hundred" or "ninety percent". Everyday counts are included
/// only if `with_counts` is set.
pub(super) fn figures(text: &str, with_counts: bool) -> Vec<Mention> {
    let mention = |found: Captures| {
        let (value, is_percent) = (value_of(&found["words"]), found.name("percent").is_some());
        (with_counts || is_percent || value > MAX_EVERYDAY_COUNT).then(|| Mention {
            flag: Flag { kind: FlagKind::Figure, text: one_line(&found[0]) },
            meaning: format!("{value}{}", if is_percent { "%" } else { "" }),
            implies: Vec::new(),
        })
    };
    PHRASE.captures_iter(text).filter_map(mention).collect()
}

/// Replaces number words with digits, so that "forty percent" in a source supports "40%" in a text.
pub(super) fn with_digits(text: &str) -> String {
    let value = |word: &str| small_value(word.trim_matches(|c: char| !c.is_alphabetic()));
    let spelt = |word: &str| {
        let sum = word.split('-').map_while(value).reduce(|tens, ones| tens + ones);
        sum.map_or(word.to_owned(), |sum| sum.to_string())
    };
    let line = |line: &str| Vec::from_iter(line.split(' ').map(spelt)).join(" ") + "\n";
    text.lines().map(line).collect()
}

#[test]
fn number_words_are_read_by_value() {
    let read = |text| Vec::from_iter(figures(text, false).into_iter().map(|one| one.meaning));
    assert_eq!(read("Two hundred and five of them, or ninety-one per cent."), ["205", "91%"]);
    assert_eq!(read("A thousand, or three million four hundred thousand."), ["1000", "3400000"]);
    assert_eq!(read("Between twenty and thirty, for sixteen days."), ["20", "30", "16"]);
    assert_eq!(read("Someone has two reasons, and often $1.2 million."), [""; 0]);
}
