//! Sentences and words.

const ABBREVIATIONS: [&str; 4] = ["e.g", "i.e", "max", "approx"];

/// Splits at line ends, and at `.`, `!`, `?` and `;` before white space.
pub fn sentences(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let before_space = characters.peek().is_none_or(|(_, next)| next.is_whitespace());
        let abbreviates = || {
            ABBREVIATIONS.iter().any(|short| {
                text.get(at.saturating_sub(short.len())..at)
                    .is_some_and(|word| word.eq_ignore_ascii_case(short))
            })
        };
        if character == '\n'
            || (before_space && !abbreviates() && matches!(character, '.' | '!' | '?' | ';'))
        {
            found.push(text[start..=at].trim());
            start = at + 1;
        }
    }
    found.push(text[start..].trim());
    found.retain(|sentence| sentence.chars().any(char::is_alphanumeric));
    found
}

/// Joins items as prose does: `a, b and c`.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => items.concat(),
    }
}

const NEGATIONS: &str =
    "not|no|never|neither|nor|cannot|without|avoid*|refrain*|rather than|instead of";

/// Lower-case words, with `n't` spelt `not`.
///
/// A *pattern* is alternatives parted by `|`. Each is a phrase, and a word that ends in `*`
/// matches whatever starts with it: `"remov*|turn* off"`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let text = text.to_lowercase().replace('’', "'").replace("n't", " not");
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(words.map(str::to_owned).collect())
    }

    pub fn slice(&self, range: std::ops::Range<usize>) -> Self {
        Self(self.0[range].to_vec())
    }

    /// The length of the first alternative of `pattern` that starts at word `at`.
    pub fn match_at(&self, at: usize, pattern: &str) -> Option<usize> {
        pattern.split('|').find_map(|phrase| self.phrase_at(at, phrase))
    }

    fn phrase_at(&self, at: usize, phrase: &str) -> Option<usize> {
        let mut length = 0;
        for wanted in phrase.split(' ') {
            let word = self.0.get(at + length)?;
            match wanted.strip_suffix('*') {
                Some(stem) if word.starts_with(stem) => length += 1,
                None if word == wanted => length += 1,
                _ => return None,
            }
        }
        Some(length)
    }

    /// Where `pattern` starts, in order.
    pub fn positions(&self, pattern: &str) -> Vec<usize> {
        let mut found = Vec::new();
        for phrase in pattern.split('|') {
            let initial = phrase.as_bytes().first();
            let starts = (0..self.0.len()).filter(|&at| self.0[at].as_bytes().first() == initial);
            found.extend(starts.filter(|&at| self.phrase_at(at, phrase).is_some()));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn has(&self, pattern: &str) -> bool {
        !self.positions(pattern).is_empty()
    }

    /// Whether `pattern` starts within the `reach` words before word `at`.
    pub fn preceded_by(&self, at: usize, reach: usize, pattern: &str) -> bool {
        (at.saturating_sub(reach)..at).any(|before| self.match_at(before, pattern).is_some())
    }

    pub fn is_negated(&self, at: usize, reach: usize) -> bool {
        self.preceded_by(at, reach, NEGATIONS)
    }

    /// Whether `pattern` occurs with no negation in the `reach` words before it.
    pub fn affirms(&self, pattern: &str, reach: usize) -> bool {
        self.positions(pattern).into_iter().any(|at| !self.is_negated(at, reach))
    }

    /// Whether `pattern` occurs with a negation in the `reach` words before it.
    pub fn denies(&self, pattern: &str, reach: usize) -> bool {
        self.positions(pattern).into_iter().any(|at| self.is_negated(at, reach))
    }

    /// The pattern that matches exactly these words.
    pub fn phrase(&self) -> String {
        self.0.join(" ")
    }
}

impl std::ops::Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_keep_decimals_and_addresses_whole() {
        let text = "It costs 2.50. Mail a.b@c.de!\n\n- done; over";
        assert_eq!(sentences(text), ["It costs 2.50.", "Mail a.b@c.de!", "- done;", "over"]);
    }

    #[test]
    fn patterns_match_stems_phrases_and_negations() {
        let words = Words::of("Don’t guess; it was turned OFF.");
        assert_eq!(words.positions("turn* off|guess"), [2, 5]);
        assert!(words.denies("guess", 2) && !words.affirms("guess", 2));
        assert!(!words.has("turn off"));
    }
}
