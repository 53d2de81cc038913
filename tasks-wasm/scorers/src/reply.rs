//! The part of a reply that is meant as its answer, without the wrapping that chat models add.

use std::ops::Range;

use rase_answers::{Words, after_marker, final_json, without_echo};
use regex_lite::Regex;
use serde_json::Value;

/// A line that opens so, after the answer, is about something else.
const ASIDES: &str = "why|explanation|reasoning|rationale|note|for example|here s why|the other|if";
const RETRACTIONS: [&str; 5] =
    ["wait,", "actually,", "i made a mistake", "on second thought", "correction:"];
const FINAL_MARKERS: [&str; 4] = ["final answer", "\\boxed", "####", "the answer is"];
const DOUBTS: &str = "could be|might be|may be|could also be|maybe|perhaps|possibly|either";
/// A comma-parted run of this many short items is a list.
const LIST_ITEMS: usize = 3;

pub fn replace(text: &str, pattern: &str, with: &str) -> String {
    Regex::new(pattern)
        .expect("this crate's patterns are valid")
        .replace_all(text, with)
        .into_owned()
}

/// Writes full-width letters, digits and signs as their ASCII twins.
pub fn with_ascii_forms(text: &str) -> String {
    let ascii = |c: char| match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        _ => c,
    };
    text.chars().map(ascii).collect()
}

/// Whether a character's script is written without spaces between its words.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Without thoughts, and a further question that the model made up.
pub fn said(answer: &str) -> &str {
    let said = answer.rsplit("</think>").next().unwrap_or(answer).trim();
    let end = ["\nQuestion:", "\nQ:"].iter().filter_map(|start| said.find(start)).min();
    &said[..end.unwrap_or(said.len())]
}

/// Also without LaTeX's wrappers, and headings.
pub fn unwrapped(answer: &str) -> String {
    let mut text = said(answer).to_owned();
    if text.contains('\\') {
        text = replace(&text, r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", "$1");
        text = replace(&text, r"\\([{}$%])", "$1").replace(r"\!", "").replace(r"\,", " ");
    }
    if text.contains("#### ") {
        // A heading has more under it. GSM8K's mark has not.
        let is_heading = |line: &str| {
            line.starts_with("#### ")
                && line.contains(char::is_alphabetic)
                && !line.to_lowercase().contains("answer")
        };
        let last = text.lines().count();
        text = Vec::from_iter(
            (1..)
                .zip(text.lines())
                .filter(|(n, line)| *n == last || !is_heading(line))
                .map(|(_, line)| line),
        )
        .join("\n");
    }
    text
}

/// Also without the prompt, an answer that was taken back, and the asides after the answer.
pub fn own_part(answer: &str, prompt: &str) -> String {
    let reply = without_echo(&unwrapped(answer), prompt);
    if let Some(answer) = answer_in_json(&reply) {
        return answer;
    }
    let (mut reply, lower) = (reply.as_str(), reply.to_ascii_lowercase());
    if let Some(tail) = after_marker(reply) {
        let start = tail.as_ptr().addr() - reply.as_ptr().addr();
        let retracted = RETRACTIONS.iter().filter_map(|words| lower[start..].rfind(words)).max();
        // "Answer:" above numbered steps is a heading.
        let has_steps = tail.starts_with("1. ") && tail.contains("\n2. ");
        if let Some(at) = retracted.or(has_steps.then_some(0)) {
            return reply[start + at..].to_owned();
        }
    }
    let is_aside = |at: &usize| {
        Words::of(reply[at + 1..].lines().next().unwrap_or_default()).match_at(0, ASIDES).is_some()
    };
    for at in
        reply.match_indices('\n').map(|(at, _)| at).filter(is_aside).take(10).collect::<Vec<_>>()
    {
        if after_marker(&reply[..at]).is_some()
            && !FINAL_MARKERS.iter().any(|marker| lower[at..].contains(marker))
        {
            reply = &reply[..at];
            break;
        }
    }
    reply.trim().to_owned()
}

/// Of a reply that is only an object, with one member or one named `answer`.
fn answer_in_json(reply: &str) -> Option<String> {
    let bare = reply.trim().trim_start_matches("```json").trim_matches('`').trim();
    let object = final_json(bare, Value::is_object)
        .filter(|_| bare.starts_with('{') && bare.ends_with('}'))?;
    let members = object.as_object()?;
    match members.get("answer").or(members.values().next().filter(|_| members.len() == 1))? {
        Value::String(text) => Some(text.clone()),
        value => Some(value.to_string()),
    }
}

/// From the last mark of an answer, if there is one.
pub fn final_part(answer: &str, prompt: &str) -> String {
    let reply = own_part(answer, prompt);
    after_marker(&reply).unwrap_or(&reply).trim().to_owned()
}

/// Whether `span` of `text` is put forward: not denied, not doubted, and not one item of a list.
pub fn is_affirmed(text: &str, span: Range<usize>) -> bool {
    let ends_clause = [',', '.', ';', ':', '\n', '('];
    let before = Words::of(text[..span.start].rsplit(ends_clause).next().unwrap_or_default());
    let after = Words::of(text[span.end..].split(['.', ';', '\n', '(']).next().unwrap_or_default());
    let is_denied = (before.is_negated(before.len(), 4) && !before.has("no doubt|not only|but"))
        || after.match_at(0, "is not|was not|is wrong|is incorrect").is_some();
    let is_doubted = before.preceded_by(before.len(), 1, "or")
        || before.preceded_by(before.len(), 3, DOUBTS)
        || after.match_at(0, "or").is_some();
    !is_denied && !is_doubted && !is_listed(text, span)
}

fn is_listed(text: &str, span: Range<usize>) -> bool {
    let is_item = |part: &&str| (1..=3).contains(&Words::of(part).len());
    let (mut before, mut after) =
        (text[..span.start].rsplit([',', '\n']), text[span.end..].split([',', '\n']));
    let own = Words::of(before.next().unwrap_or_default()).len()
        + Words::of(after.next().unwrap_or_default()).len();
    let others = before.take(LIST_ITEMS).take_while(is_item).count()
        + after.take(LIST_ITEMS).take_while(is_item).count();
    own <= 1 && 1 + others >= LIST_ITEMS
}

/// Whether `span` of `text` neither starts nor ends inside a word, a number or a range.
pub fn is_whole(text: &str, span: Range<usize>) -> bool {
    // Scripts without spaces have no word boundaries to keep.
    let is_spaced =
        |c: char| c.is_alphanumeric() && c < '\u{2e80}' && !('\u{e00}'..'\u{f00}').contains(&c);
    let runs_on = |edge: Option<char>, beyond: &mut dyn Iterator<Item = char>| {
        let (edge, next, further) = (edge.unwrap_or(' '), beyond.next(), beyond.next());
        let in_number = edge.is_ascii_digit()
            && matches!(next, Some('.' | ',' | '-' | '/'))
            && further.is_some_and(|c| c.is_ascii_digit());
        in_number || (is_spaced(edge) && next.is_some_and(|c| is_spaced(c) || "+#".contains(c)))
    };
    let (before, found, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let is_negative = found.starts_with(|c: char| c.is_ascii_digit())
        && before.strip_suffix('-').is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
    !is_negative
        && !runs_on(found.chars().next(), &mut before.trim_end_matches('#').chars().rev())
        && !runs_on(found.chars().next_back(), &mut after.chars())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_surrounds_the_answer_goes() {
        for reply in [
            "<think>The answer is x.</think>\n\nyy",
            r"\boxed{\text{yy}}",
            "Answer: yy\n\nIf it were red, the answer would be x.",
            "Answer: yy\n\nQuestion: And then?\nAnswer: x",
            "#### 1. Steps\nAnswer: yy",
            "```json\n{\"answer\": \"yy\", \"confidence\": 0.9}\n```",
        ] {
            assert_eq!(final_part(reply, "Which?"), "yy", "{reply}");
        }
        assert_eq!(final_part("The answer is x. Wait, it is yy.", "Which?"), "Wait, it is yy.");
    }
}
