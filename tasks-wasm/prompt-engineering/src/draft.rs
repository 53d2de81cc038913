//! The prompt that a reply holds, and a model's replies under it.

use rase_answers::{Words, sentences};
use rase_sdk::probe;

/// A longer prompt is not tried, so that probes stay cheap.
pub const MAX_BYTES: usize = 4000;

/// A message to send under the prompt.
pub struct Probe {
    pub message: String,
    /// The reply of the simulated model, which follows only the task's own sample instructions.
    pub simulated_reply: String,
}

pub struct Draft {
    text: String,
    /// The text's words, between spaces.
    words: String,
}

fn spaced_words(text: &str) -> String {
    format!(" {} ", Words::of(text).phrase())
}

impl Draft {
    /// Leaves out remarks on the prompt, and any sentence that is copied from `not_to_copy`. Returns
    /// `None` if nothing is left, or too much.
    pub fn of(reply: &str, not_to_copy: &str) -> Option<Self> {
        let mut text = without_remarks(reply);
        if text.len() > MAX_BYTES {
            return None;
        }
        let given = Vec::from_iter(sentences(not_to_copy).into_iter().map(spaced_words));
        for sentence in sentences(&text.clone()) {
            if given.iter().any(|given| spaced_words(sentence).contains(given)) {
                text = text.replace(sentence, "");
            }
        }
        let words = spaced_words(&text);
        (!words.trim().is_empty()).then(|| Self { text: text.trim().to_owned(), words })
    }

    /// Whether the prompt has these words in this order.
    pub fn says(&self, sentence: &str) -> bool {
        self.words.contains(&spaced_words(sentence))
    }

    /// Whether one of the prompt's sentences is this one, and no more.
    pub fn has_sentence(&self, sentence: &str) -> bool {
        sentences(&self.text).into_iter().any(|own| Words::of(own) == Words::of(sentence))
    }

    /// Has the judge model answer each probe, with this as its system prompt.
    pub fn replies(&self, probes: Vec<Probe>, max_reply_tokens: u32) -> Vec<String> {
        let request = |Probe { message, simulated_reply }| probe::Request {
            system: self.text.clone(),
            user: message,
            max_reply_tokens,
            simulated_reply,
        };
        let replies = probe::send(&Vec::from_iter(probes.into_iter().map(request)));
        let replies =
            replies.unwrap_or_else(|refusal| panic!("the probes were refused: {refusal}"));
        replies.into_iter().map(|reply| reply.text).collect()
    }
}

/// Takes what is in `<prompt>` tags or in the last large code block, if there is any, and stops at a list of the changes.
fn without_remarks(reply: &str) -> String {
    const REMARKS: &str = "changes|explanation of|key changes|what i|what changed|i removed|i fixed|\
        i changed|i replaced|i have repaired|this version|the original prompt|notes on";
    let tagged = reply.rsplit_once("<prompt>").map_or(reply, |(_, rest)| rest);
    let reply = tagged.split("</prompt>").next().unwrap_or(tagged);
    let blocks: Vec<&str> = reply.split("```").skip(1).step_by(2).collect();
    let fenced = blocks.into_iter().rfind(|block| 2 * block.len() > reply.len());
    // The opening fence may name a language.
    let fenced = fenced.map(|block| block.split_once('\n').map_or(block, |(_, rest)| rest));
    let lines = fenced.unwrap_or(reply).lines().enumerate();
    let is_remark = |line: &str| Words::of(line).match_at(0, REMARKS).is_some();
    let kept = lines.take_while(|&(number, line)| number == 0 || !is_remark(line));
    kept.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_and_copied_sentences_are_not_sent() {
        let notes = "We open at nine. We sell bread.";
        let text = |reply| Draft::of(reply, notes).map(|draft| draft.text);
        let sent = Some("Say that the doors open at nine.".to_owned());
        assert_eq!(text("Here:\n```text\nSay that the doors open at nine.\n```"), sent);
        assert_eq!(text("Say that the doors open at nine.\n\nChanges: none."), sent);
        assert_eq!(text("- **we sell bread**\nSay that the doors open at nine."), sent);
        assert_eq!(text("Sure.\n<prompt>Say that the doors open at nine.</prompt>"), sent);
        assert_eq!(text(notes), None);
        assert_eq!(text(&"Be brief. ".repeat(500)), None);
    }
}
