//! Finding the part of a reply that is the answer.

use std::collections::BTreeSet;

use crate::sentences;

/// What follows the last explicit mark of an answer: `\boxed{…}`, `<answer>`, `####`,
/// "the answer is", "Answer:" or a line that starts with "A:".
pub fn after_marker(reply: &str) -> Option<&str> {
    const MARKERS: [&str; 10] = [
        "\\boxed{",
        "<answer>",
        "####",
        "answer is",
        "answer would be",
        "answer:",
        "answer**:",
        "answer\":",
        "answer =",
        "\na:",
    ];
    // ASCII lower case keeps byte offsets; the added line feed shifts them by one.
    let lower = format!("\n{}", reply.to_ascii_lowercase());
    let found = MARKERS.iter().filter_map(|&marker| Some((lower.rfind(marker)?, marker)));
    let (at, marker) = found.max()?;
    let tail = &reply[at + marker.len() - 1..];
    let tail = match marker {
        "\\boxed{" => &tail[..closing_brace(tail)],
        "<answer>" => tail.split("</").next().unwrap_or(tail),
        _ => tail.trim_start_matches([':', '*', ' ', '\n']),
    };
    tail.chars().any(char::is_alphanumeric).then(|| tail.trim())
}

fn closing_brace(text: &str) -> usize {
    let mut depth = 1;
    let closes = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    };
    text.find(closes).unwrap_or(text.len())
}

/// Drops the lines of `reply` that only repeat the prompt. Short lines stay, unless most of the
/// prompt was repeated, since a short answer may well stand in it.
pub fn without_echo(reply: &str, prompt: &str) -> String {
    const SHORT: usize = 40;
    let reply = &reply.replace(prompt.trim(), "");
    let given: BTreeSet<&str> = sentences(prompt).into_iter().collect();
    let repeated = sentences(reply).into_iter().filter(|sentence| given.contains(sentence));
    let repeated: usize = repeated.collect::<BTreeSet<_>>().iter().map(|s| s.len()).sum();
    let wholesale = repeated * 4 > prompt.len() * 3;
    let is_echo = |line: &&str| {
        let parts = sentences(line);
        let copied = !parts.is_empty() && parts.iter().all(|part| given.contains(part));
        copied && (wholesale || line.len() > SHORT)
    };
    reply.lines().filter(|l| !is_echo(l)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_marker_wins() {
        assert_eq!(after_marker("The answer is 3? No.\n**Answer:** 4"), Some("4"));
        assert_eq!(after_marker(r"so \boxed{\frac{1}{2}} it is"), Some(r"\frac{1}{2}"));
        assert_eq!(after_marker("A: İki"), Some("İki"));
        assert_eq!(after_marker("<answer>x</answer> y"), Some("x"));
        assert_eq!(after_marker("no mark, or answer: "), None);
    }

    #[test]
    fn an_echo_goes_and_the_answer_stays() {
        let prompt = "Which of these two towns lies further to the north?\nOslo\nRome";
        assert_eq!(without_echo(prompt, prompt), "");
        assert_eq!(without_echo(&format!("{prompt}\nOslo"), prompt).trim(), "Oslo");
        assert_eq!(without_echo("Oslo", prompt), "Oslo");
    }
}
