//! Claims that need no new figure: a known one put to another use, a guarantee or an endorsement.

use std::{collections::HashSet, sync::LazyLock};

use regex_lite::{Captures, Regex};

use super::{Flag, FlagKind, mentions::pattern, sentence::Sentence};

static RATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(?<a>\d[\d,.]*)(?: [a-z]+)?(?: a | an | per |/)(?<b>second|minute|hour|day|week|month|year)\b",
    )
});
static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\bfrom [$€£]?(?<a>\d+(?:[,.]\d+)*)%?(?: [a-z]+)? to [$€£]?(?<b>\d+(?:[,.]\d+)*)%?",
    )
});
static ASSURANCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?<denial>(?:\bno|not|n['’]t|never|without) (?:\w+ )?)?\b(?:(?<promise>guarantee)[sd]?",
        r"|(?<backing>endorse|accredit|certifi|trust|recommend)e?d by|(?<award>award)-winning)\b",
    ))
});

fn parts(found: &Captures) -> (String, String) {
    (found["a"].replace(',', ""), found["b"].replace(',', "").to_lowercase())
}

fn stated(pattern: &Regex, sources: &[Sentence]) -> HashSet<(String, String)> {
    sources.iter().flat_map(|one| pattern.captures_iter(one.text)).map(|f| parts(&f)).collect()
}

pub(super) fn find(sentences: &[Sentence], sources: &[Sentence]) -> Vec<Flag> {
    let (rates, changes) = (stated(&RATE, sources), stated(&CHANGE, sources));
    let has_other_period = |found: &Captures| {
        let rate = parts(found);
        !rates.contains(&rate) && rates.iter().any(|(figure, _)| *figure == rate.0)
    };
    let is_reversed = |found: &Captures| {
        let (from, to) = parts(found);
        !changes.contains(&(from.clone(), to.clone())) && changes.contains(&(to, from))
    };
    let is_new_assurance = |found: &Captures| {
        let stem = ["promise", "backing", "award"].into_iter().find_map(|name| found.name(name));
        let stem = stem.map_or(String::new(), |stem| stem.as_str().to_lowercase());
        found.name("denial").is_none()
            && !sources.iter().any(|source| source.text.to_lowercase().contains(&stem))
    };
    let mut flags = Vec::new();
    for sentence in sentences {
        let text = sentence.text;
        let misused = RATE.captures_iter(text).filter(has_other_period);
        let misused = misused.chain(CHANGE.captures_iter(text).filter(is_reversed));
        let misused = misused.filter(|_| !sentence.proposes(FlagKind::Figure));
        let found = misused.chain(ASSURANCE.captures_iter(text).filter(is_new_assurance));
        flags.extend(found.map(|found| Flag { kind: FlagKind::Claim, text: found[0].to_owned() }));
    }
    flags.dedup();
    flags
}
