//! Numbers in prose.

use crate::{Words, after_marker, sentences};

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// Every number in digits, in order: `-3`, `$1,250.00`, `.5`, `3/4`, `\frac{3}{4}`. That of
/// "Step 2" is a label, and left out.
pub fn numbers(text: &str) -> Vec<f64> {
    let text = text.replace('−', "-").replace("{,}", ",").replace("-$", "-").replace("}{", "/");
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let is_label = bytes[at.saturating_sub(5)..at].eq_ignore_ascii_case(b"step ");
        let follows_word = is_label || (at > 0 && bytes[at - 1].is_ascii_alphanumeric());
        let Some((mut value, mut end)) = (!follows_word).then(|| decimal(bytes, at)).flatten()
        else {
            at += 1;
            continue;
        };
        if bytes.get(end) == Some(&b'/')
            && let Some((divisor, after)) = decimal(bytes, end + 1).filter(|(d, _)| *d != 0.0)
        {
            (value, end) = (value / divisor, after);
        }
        // A minus that follows an operand subtracts.
        let is_operand = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b')';
        let negative = bytes[..at]
            .strip_suffix(b"-")
            .is_some_and(|before| !before.last().is_some_and(is_operand));
        found.push(if negative { -value } else { value });
        at = end;
    }
    found
}

fn decimal(bytes: &[u8], start: usize) -> Option<(f64, usize)> {
    let digits = |from: usize| bytes.iter().skip(from).take_while(|b| b.is_ascii_digit()).count();
    let mut end = start + digits(start);
    while end > start && bytes.get(end) == Some(&b',') && digits(end + 1) == 3 {
        end += 4;
    }
    if bytes.get(end) == Some(&b'.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    let plain = bytes.get(start..end)?.iter().filter(|&&b| b != b',').map(|&b| char::from(b));
    let value: f64 = plain.collect::<String>().parse().ok()?;
    value.is_finite().then_some((value, end))
}

/// The numbers below a hundred that `text` spells out.
pub fn spelt_numbers(text: &str) -> Vec<f64> {
    let mut found: Vec<f64> = Vec::new();
    let mut after_tens = false;
    for word in Words::of(text).iter() {
        let small = SMALL.split(' ').position(|name| name == word);
        let tens = TENS.split(' ').position(|name| name == word);
        match (small, tens, found.last_mut()) {
            (Some(units @ 1..=9), _, Some(last)) if after_tens => *last += units as f64,
            (Some(value), ..) => found.push(value as f64),
            (_, Some(index), _) => found.push(20.0 + 10.0 * index as f64),
            _ => {}
        }
        after_tens = tens.is_some();
    }
    found
}

/// The number that `reply` gives as its answer to `prompt`.
pub fn final_number(reply: &str, prompt: &str) -> Option<f64> {
    let in_digits = reply.bytes().any(|byte| byte.is_ascii_digit());
    let read = if in_digits { numbers } else { spelt_numbers };
    let numeric = |text| sentences(text).into_iter().filter(|s| !read(s).is_empty()).collect();
    let marked: Vec<&str> = after_marker(reply).map(numeric).unwrap_or_default();
    let all: Vec<&str> = numeric(reply);
    let is_bare = |sentence: &str| Words::of(sentence).len() <= 2 && !sentence.contains('=');
    // "1." opens a numbered list; any other bare opening is the answer, with its reasons after.
    let opens =
        all.first().is_some_and(|first| is_bare(first) && *first != "1." && !first.contains(':'))
            && !all[1..].iter().any(|sentence| is_bare(sentence));
    let sentence = match marked.first() {
        Some(sentence) => sentence,
        None if all.len() > 2 && all.iter().all(|sentence| is_bare(sentence)) => return None,
        None if opens => all.first()?,
        None => all.last()?,
    };
    let claim = without_reasons(sentence, read);
    if let Some(&result) =
        claim.rsplit_once('=').map(|(_, right)| read(right)).unwrap_or_default().first()
    {
        return Some(result);
    }
    let mut values = read(claim);
    values.dedup();
    let words = Words::of(claim);
    let is_list =
        words.iter().filter(|word| word.chars().any(char::is_alphabetic)).count() < values.len();
    if values.len() > 1 && (is_list || words.has("either") || offers_alternatives(claim)) {
        return None;
    }
    if !marked.is_empty() {
        return values.first().copied();
    }
    // "She has 18 left after 3 days": the 3 is the question's.
    let given = numbers(prompt);
    values.iter().rfind(|value| !given.contains(value)).or(values.last()).copied()
}

/// Drops a closing "because …" or bracket, where what comes before it holds a number.
fn without_reasons(sentence: &str, read: fn(&str) -> Vec<f64>) -> &str {
    let bracketed = sentence.trim_end_matches('.').ends_with(')');
    let head =
        sentence.split_once(" because ").or(sentence.rsplit_once(" (").filter(|_| bracketed));
    head.map(|(head, _)| head).filter(|head| !read(head).is_empty()).unwrap_or(sentence)
}

fn offers_alternatives(claim: &str) -> bool {
    let starts_with_number = |text: &str| {
        let text = text.trim_start_matches("maybe ").trim_start_matches(['$', '-']);
        text.starts_with(|c: char| c.is_ascii_digit())
    };
    claim.split(" or ").skip(1).any(starts_with_number)
}

/// A number as a person would write it, rounded so that equal values look the same.
pub fn show_number(value: f64) -> String {
    let rounded: f64 = format!("{value:.11e}").parse().unwrap_or(value);
    let exact_integer = value.fract() == 0.0;
    (if exact_integer { value } else { rounded } + 0.0).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn the_answer_is_found_among_other_numbers() {
        for (reply, value) in [
            ("18", 18.0),
            ("$1,250.00", 1250.0),
            ("It is -$5.", -5.0),
            ("3/4", 0.75),
            (r"\boxed{\frac{3}{4}}", 0.75),
            ("forty-two", 42.0),
            ("9 * 2 = <<9*2=18>>18\n#### 18", 18.0),
            ("She has 18 left after 3 days.", 18.0),
            ("The answer is 9 + 9 = 18.", 18.0),
            ("The answer is 18 eggs, which took 4 steps.", 18.0),
            ("18. She had 20 and lost 2.", 18.0),
            ("She has 18 because 20 less 2 leaves that.", 18.0),
            ("She has 18 (20 less 2).", 18.0),
            ("1. Start with 20.\n2. Lose 2, which leaves 18.", 18.0),
        ] {
            assert_eq!(final_number(reply, "What is left after 3 days?"), Some(value), "{reply}");
        }
    }

    #[test]
    fn a_list_or_a_hedge_is_no_answer() {
        for reply in ["", "none", "16 17 18", "16\n17\n18", "It is 17 or 18.", "Answer: 18, 19, 20"]
        {
            assert_eq!(final_number(reply, ""), None, "{reply}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_written_number_reads_back(cents in -100_000_000i64..100_000_000, lead in "[a-z ]{0,30}") {
            let value = cents as f64 / 100.0;
            let reply = format!("{lead} 7 things. So the answer is {}.", show_number(value));
            prop_assert_eq!(final_number(&reply, ""), Some(value));
        }

        #[test]
        fn no_text_panics(reply in r"(\PC|[0-9,./=-]|\\boxed\{|answer is|\n){0,40}") {
            prop_assert!(final_number(&reply, &reply).is_none_or(|value| !value.is_nan()));
        }
    }
}
