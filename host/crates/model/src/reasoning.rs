//! Separates a reply's reasoning from its answer.

use rase_core::{Finish, Reply};

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];

/// A reply as a backend received it.
pub struct Received<'a> {
    pub content: &'a str,
    /// The reasoning that the server returned in a separate field.
    pub reasoning: &'a str,
    pub finish: Finish,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
}

impl From<Received<'_>> for Reply {
    fn from(received: Received<'_>) -> Self {
        let (inline, text) = split(received.content);
        Self {
            text: trimmed(text).to_owned(),
            reasoning: format!("{}\n{}", received.reasoning, inline).trim().to_owned(),
            finish: received.finish,
            prompt_tokens: received.prompt_tokens,
            reply_tokens: received.reply_tokens,
        }
    }
}

/// Trims white space, but keeps the indentation of the first line, since code depends on it.
fn trimmed(text: &str) -> &str {
    let padding = &text[..text.len() - text.trim_start().len()];
    let line = &text[padding.rfind('\n').map_or(0, |at| at + 1)..];
    if line.starts_with("  ") || line.starts_with('\t') { line.trim_end() } else { line.trim() }
}

/// Splits `content` into the reasoning, which comes first, and the answer. Some chat templates
/// write the opening tag themselves, and a truncated reply lacks the closing one. A pair of tags
/// later in the text is part of the answer.
fn split(content: &str) -> (&str, &str) {
    for (open, close) in TAGS {
        if let Some(rest) = content.trim_start().strip_prefix(open) {
            return rest.split_once(close).unwrap_or((rest, ""));
        }
        if let Some(parts) = content.split_once(close).filter(|(head, _)| !head.contains(open)) {
            return parts;
        }
    }
    ("", content)
}

#[cfg(test)]
mod tests {
    use super::{split, trimmed};

    #[test]
    fn padding_goes_and_indentation_stays() {
        assert_eq!(trimmed("\n Oslo \n"), "Oslo");
        assert_eq!(trimmed("\n\n    return 1\n"), "    return 1");
    }

    #[test]
    fn reasoning_is_found_in_each_form_that_servers_send() {
        assert_eq!(split("\n<think>7?</think>8"), ("7?", "8"));
        assert_eq!(split("7?</think>8"), ("7?", "8"));
        assert_eq!(split("<think>Let me see, the task is"), ("Let me see, the task is", ""));
        assert_eq!(split("<thinking>7?</thinking>8"), ("7?", "8"));
    }

    #[test]
    fn an_answer_that_speaks_of_the_tags_is_left_whole() {
        let answer = "Reason inside <think> and </think>, then answer.";
        assert_eq!(split(answer), ("", answer));
    }
}
