//! What is left of a text without the parts in which near-copies differ: case, punctuation, a
//! `RE:`, a greeting and a signature.

const SUBJECT_MARKS: [&str; 6] = ["re", "fw", "fwd", "aw", "wg", "subject"];
const GREETINGS: [&str; 8] =
    ["hi", "hello", "hey", "dear", "greetings", "good morning", "good afternoon", "good evening"];
/// A clause that is one of these ends the message, and a name may follow it.
const CLOSINGS: [&str; 7] =
    ["best", "all the best", "yours", "yours truly", "respectfully", "thx", "br"];
/// So does a clause that starts with one of these.
const CLOSING_STARTS: [&str; 13] = [
    "thanks",
    "thank you",
    "many thanks",
    "regards",
    "best regards",
    "kind regards",
    "warm regards",
    "best wishes",
    "cheers",
    "sincerely",
    "yours sincerely",
    "sent from",
    "get outlook",
];
const MAX_GREETING_WORDS: usize = 4;
const MAX_SIGNATURE_WORDS: usize = 16;
const MAX_NAME_WORDS: usize = 3;

/// The text's words in lower case, with one space between each two.
pub fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ").to_lowercase()
}

/// The [`words`] of the message itself. A text that is only a greeting or a signature keeps them all.
pub fn gist(text: &str) -> String {
    let clauses = without_name(text.trim()).split(['\n', ',', '.', ':', ';', '!', '?', '—']);
    let mut clauses = Vec::from_iter(clauses.map(words).filter(|clause| !clause.is_empty()));
    let is_opening = |clause: &&String| {
        let is_greeting = GREETINGS.iter().any(|greeting| after(clause, greeting).is_some());
        SUBJECT_MARKS.contains(&clause.as_str())
            || (is_greeting && count(clause) <= MAX_GREETING_WORDS)
    };
    let openings = clauses.iter().take_while(is_opening).count();
    clauses.drain(..openings);
    let mut tail_words = 0;
    let tail = (1..clauses.len()).rev().take_while(|&place| {
        tail_words += count(&clauses[place]);
        tail_words <= MAX_SIGNATURE_WORDS
    });
    let signature = tail.filter(|&place| is_closing(&clauses[place])).last();
    clauses.truncate(signature.unwrap_or(clauses.len()));

    // A greeting or thanks may also come with no punctuation.
    let joined = clauses.join(" ");
    let rest = GREETINGS.iter().find_map(|greeting| after(&joined, greeting)).unwrap_or(&joined);
    let rest =
        [" thanks", " thank you"].iter().find_map(|end| rest.strip_suffix(end)).unwrap_or(rest);
    if rest.is_empty() { words(text) } else { rest.to_owned() }
}

fn count(clause: &str) -> usize {
    clause.split(' ').count()
}

/// What follows the whole words `start` at the start of `clause`.
fn after<'c>(clause: &'c str, start: &str) -> Option<&'c str> {
    let rest = clause.strip_prefix(start)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') }
}

fn is_closing(clause: &str) -> bool {
    CLOSINGS.contains(&clause) || CLOSING_STARTS.iter().any(|start| after(clause, start).is_some())
}

/// Drops an email's signature block, or a name after a dash that follows a whole sentence.
fn without_name(text: &str) -> &str {
    if let Some((message, _)) = ["\n-- \n", "\n--\n"].iter().find_map(|mark| text.split_once(mark))
    {
        return message;
    }
    let Some((message, name)) = text.rsplit_once(['-', '–', '—', '~']) else { return text };
    let message = message.trim_end_matches([' ', '-']);
    let is_name =
        |word: &str| word.starts_with(char::is_uppercase) && !word.contains(char::is_numeric);
    let is_signed = message.ends_with(['.', '!', '?', '\n'])
        && name.split_whitespace().all(is_name)
        && name.split_whitespace().count() <= MAX_NAME_WORDS;
    if is_signed { message } else { text }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn what_surrounds_a_message_is_dropped() {
        for text in [
            "Where is my parcel?!",
            "RE: Fwd: where is my parcel",
            "Hi team,\n\nWhere is my parcel?\n\nKind regards,\nAna Silva\nAcme Ltd.",
            "hello where is my parcel thanks",
            "Good morning. Where is my parcel? Thanks in advance!",
            "Where is my parcel? - Ana S.",
            "Where is my parcel?\n-- \nAna, +1 555 0100",
            "Where is my parcel\n\nSent from my phone",
        ] {
            assert_eq!(gist(text), "where is my parcel", "{text}");
        }
    }

    #[test]
    fn what_matters_stays() {
        for text in [
            "Hello!",
            "Thanks, that helped.",
            "History of Peru",
            "Book Oslo - New York",
            "Compare them. Best price wins.",
            "包裹在哪里？",
        ] {
            assert_eq!(gist(text), words(text));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_a_text_with_no_words_has_no_gist(text in "(hi|thanks|re|é|A|[ ,.:\n—-]){0,12}") {
            prop_assert_eq!(gist(&text).is_empty(), words(&text).is_empty());
        }
    }
}
