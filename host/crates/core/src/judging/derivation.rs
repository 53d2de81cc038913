//! Figures and dates that follow from the sources in one step.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{
    FlagKind,
    mentions::{Mention, pattern},
    number_words::with_digits,
    sentence::Sentence,
};

/// With more figures than this in a sentence, some pair of them would give almost any number.
const MAX_OPERANDS: usize = 4;
/// A result may be rounded by at most this share of itself.
const MAX_ROUNDING: f64 = 0.05;
const MINUTES_PER_UNIT: [(&str, f64); 7] = [
    ("second", 1.0 / 60.0),
    ("minute", 1.0),
    ("hour", 60.0),
    ("day", 1440.0),
    ("week", 10_080.0),
    // At 29 days, both 4 weeks and 30 days round to a month.
    ("month", 41_760.0),
    ("year", 525_600.0),
];
const ORDINALS: [&str; 4] = ["first", "second", "third", "fourth"];

static DURATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(?<count>\d+(?:\.\d+)?|an?)\+?[ -](?<unit>second|minute|hour|day|week|month|year)s?\b",
    )
});
static ODDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?<part>\d+) (?:in|out of) (?:every )?(?<whole>\d+)\b"));

#[derive(Debug, Clone, Copy, PartialEq)]
struct Figure {
    value: f64,
    is_percent: bool,
}

impl Figure {
    fn of(mention: &Mention) -> Option<Self> {
        let value = mention.meaning.trim_end_matches('%').parse().ok()?;
        let is_percent = mention.meaning.ends_with('%');
        (mention.flag.kind == FlagKind::Figure).then_some(Self { value, is_percent })
    }

    /// Whether `exact` rounds to this figure, at its last significant digit.
    fn rounds(self, exact: f64) -> bool {
        let digits = self.value.to_string();
        let place = match digits.split_once('.') {
            Some((_, decimals)) => -(decimals.len() as i32),
            None => (digits.len() - digits.trim_end_matches('0').len()) as i32,
        };
        // A percentage such as 90% may end in a zero by chance.
        let unit = 10_f64.powi(if self.is_percent { place.min(0) } else { place });
        (exact - self.value).abs() <= (unit / 2.0).min(MAX_ROUNDING * self.value)
    }

    /// Whether one operation on `a` and `b` gives this figure.
    fn follows_from(self, a: Self, b: Self) -> bool {
        let (x, y) = (a.value, b.value);
        let results = match (self.is_percent, a.is_percent, b.is_percent) {
            (true, true, true) => vec![x + y, x - y, 100.0 * (x - y).abs() / x],
            (true, false, false) => vec![100.0 * x / y, 100.0 * (x - y).abs() / x],
            (false, true, true) => vec![x - y, x / y],
            (false, false, false) => vec![x + y, x - y, x * y, x / y],
            (false, true, false) => vec![x / 100.0 * y],
            (false, false, true) | (true, ..) => Vec::new(),
        };
        results.into_iter().any(|exact| self.rounds(exact))
    }
}

/// Each duration in `text`, as its count and its length in minutes.
fn durations(text: &str) -> Vec<(f64, f64)> {
    let text = with_digits(text);
    let read = DURATION.captures_iter(&text).filter_map(|found| {
        let count = found["count"].parse().unwrap_or(1.0);
        let unit = found["unit"].to_lowercase();
        let (_, minutes) = MINUTES_PER_UNIT.iter().find(|(name, _)| *name == unit)?;
        Some((count, count * minutes))
    });
    read.collect()
}

fn minute_of_day(mention: &Mention) -> Option<f64> {
    let (hour, minute) = mention.meaning.split_once(':')?;
    Some(60.0 * hour.parse::<f64>().ok()? + minute.parse::<f64>().ok()?)
}

/// What the sources give to work with.
pub(super) struct Derivations<'s> {
    sources: &'s [Sentence<'s>],
    figures: Vec<Figure>,
    /// The lengths of the durations, in minutes.
    durations: Vec<f64>,
}

impl<'s> Derivations<'s> {
    pub fn new(sources: &'s [Sentence<'s>]) -> Self {
        let figures = sources.iter().flat_map(|one| &one.mentions).filter_map(Figure::of).collect();
        let durations = sources.iter().flat_map(|one| durations(one.text));
        Self { sources, figures, durations: durations.map(|(_, minutes)| minutes).collect() }
    }

    /// Whether `mention`, which stands in `sentence`, follows from the sources.
    pub fn give(&self, mention: &Mention, sentence: &Sentence) -> bool {
        match Figure::of(mention) {
            Some(figure) => {
                self.is_worked_out(figure, sentence)
                    || self.is_converted(figure, sentence)
                    || self.is_in_odds(figure, sentence)
            }
            None => self.is_quarter(&mention.meaning) || self.is_end_time(mention),
        }
    }

    /// The operands are known, and stand together in a sentence of a source or beside the result.
    fn is_worked_out(&self, figure: Figure, sentence: &Sentence) -> bool {
        let is_rest = |known: &Figure| known.is_percent && known.value + figure.value == 100.0;
        let gives_it = |sentence: &Sentence| {
            let mut operands = Vec::from_iter(sentence.mentions.iter().filter_map(Figure::of));
            operands.dedup();
            if operands.len() > MAX_OPERANDS {
                return false;
            }
            operands.retain(|operand| self.figures.contains(operand));
            let mut pairs = operands.iter().flat_map(|&a| operands.iter().map(move |&b| (a, b)));
            pairs.any(|(a, b)| a != b && figure.follows_from(a, b))
        };
        (figure.is_percent && self.figures.iter().any(is_rest))
            || self.sources.iter().chain([sentence]).any(gives_it)
    }

    fn is_converted(&self, figure: Figure, sentence: &Sentence) -> bool {
        let is_known = |minutes: f64| {
            self.durations.iter().any(|known| (minutes - known).abs() <= MAX_ROUNDING * known)
        };
        let mut stated = durations(sentence.text).into_iter();
        !figure.is_percent
            && stated.any(|(count, length)| count == figure.value && is_known(length))
    }

    /// Whether the figure is part of a known percentage in another form, such as "1 in 9".
    fn is_in_odds(&self, figure: Figure, sentence: &Sentence) -> bool {
        ODDS.captures_iter(&with_digits(sentence.text)).any(|found| {
            let [part, whole] = ["part", "whole"].map(|name| found[name].parse().unwrap_or(0.0));
            let is_known = |known: &Figure| known.is_percent && known.rounds(100.0 * part / whole);
            [part, whole].contains(&figure.value) && self.figures.iter().any(is_known)
        })
    }

    /// Whether a source names the quarter in words.
    fn is_quarter(&self, meaning: &str) -> bool {
        let named = (1..).zip(ORDINALS).find(|(number, _)| meaning == format!("Q{number}"));
        named.is_some_and(|(_, ordinal)| {
            let mut texts = self.sources.iter().map(|one| one.text.to_lowercase());
            texts.any(|text| text.contains("quarter") && text.contains(ordinal))
        })
    }

    /// Whether the time is a known one plus a duration from the same sentence.
    fn is_end_time(&self, mention: &Mention) -> bool {
        let Some(end) = minute_of_day(mention) else { return false };
        self.sources.iter().any(|source| {
            let mut starts = source.mentions.iter().filter_map(minute_of_day);
            starts.any(|start| durations(source.text).iter().any(|(_, long)| start + long == end))
        })
    }
}
