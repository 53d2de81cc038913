//! Where a text names steps: "step 3", "steps 2, 4 and 6 to 8", "the third step", "#3".

use rase_answers::Words;

const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh \
    twelfth thirteenth fourteenth";
const CARDINALS: &str =
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen";
const LONGEST_RANGE: usize = 50;

/// A list of steps, and the words that it spans.
pub struct Mention {
    pub start: usize,
    pub end: usize,
    pub steps: Vec<usize>,
}

/// Spells out the shorthand that [`Words`] would lose.
pub fn words_of(text: &str) -> Words {
    let characters: Vec<char> = text.to_lowercase().chars().collect();
    let mut spelt = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |before| characters[before]);
        let digit_follows = characters.get(at + 1).is_some_and(char::is_ascii_digit);
        match character {
            '-' | '–' if digit_follows && before.is_ascii_digit() => spelt += " to ",
            '#' | 's' if digit_follows && !before.is_alphanumeric() => spelt += " step ",
            'p' if digit_follows => spelt += "p ",
            // Keeps "Step 2: 14 + 3" from reading as steps 2, 14 and 3.
            ':' | '(' | '=' | '+' | '*' | '-' if before.is_ascii_digit() => spelt += " is ",
            _ => spelt.push(character),
        }
    }
    Words::of(&spelt)
}

fn named(names: &str, word: &str) -> Option<usize> {
    names.split(' ').position(|name| name == word).map(|index| index + 1)
}

fn cardinal(word: &str) -> Option<usize> {
    word.parse().ok().or_else(|| named(CARDINALS, word))
}

fn ordinal(word: &str) -> Option<usize> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix));
    digits.and_then(|digits| digits.parse().ok()).or_else(|| named(ORDINALS, word))
}

/// The list of numbers that starts at word `start`.
fn list(words: &Words, start: usize, read: fn(&str) -> Option<usize>) -> Option<Mention> {
    let mut mention = Mention { start, end: start + 1, steps: vec![read(words.get(start)?)?] };
    let mut is_range = false;
    for (at, word) in words.iter().enumerate().skip(start + 1) {
        match (read(word), word.as_str()) {
            // "It cites step 8, and step 8 is wrong."
            (Some(number), _) if mention.steps.last() == Some(&number) => break,
            (Some(number), _) => {
                let last = mention.steps[mention.steps.len() - 1];
                let is_range =
                    std::mem::take(&mut is_range) && number.abs_diff(last) < LONGEST_RANGE;
                mention
                    .steps
                    .extend(if is_range { last.saturating_add(1) } else { number }..=number);
                mention.end = at + 1;
            }
            (None, "to" | "through") => is_range = true,
            (None, "and" | "or" | "step" | "steps" | "the") => {}
            _ => break,
        }
    }
    Some(mention)
}

/// With `bare`, digits count as steps without the word.
pub fn mentions(words: &Words, bare: bool) -> Vec<Mention> {
    let is_step = |at: usize| words.match_at(at, "step|steps").is_some();
    let mut found = Vec::new();
    let mut at = 0;
    while at < words.len() {
        let after_word = is_step(at).then(|| list(words, at + 1, cardinal)).flatten();
        let before_word = || list(words, at, ordinal).filter(|mention| is_step(mention.end));
        let alone = || list(words, at, |word| word.parse().ok()).filter(|_| bare);
        let mention = after_word.or_else(before_word).or_else(alone);
        let next = mention.as_ref().map_or(at + 1, |mention| mention.end);
        found.extend(mention.map(|mention| Mention { start: at, ..mention }));
        at = next;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_ranges_and_shorthand_are_read() {
        for (text, steps) in [
            ("Steps 2, 4 and 6-8", vec![2, 4, 6, 7, 8]),
            ("the third and 5th steps", vec![3, 5]),
            ("#3, S4, step5 and step six", vec![3, 4, 5, 6]),
            ("Step 2: 14 + 3 = 18", vec![2]),
            ("step 18446744073709551615 to 18446744073709551615", vec![usize::MAX]),
        ] {
            let found = mentions(&words_of(text), false);
            assert_eq!(
                found.into_iter().flat_map(|m| m.steps).collect::<Vec<_>>(),
                steps,
                "{text}"
            );
        }
    }
}
