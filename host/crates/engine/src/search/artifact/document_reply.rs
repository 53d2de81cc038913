//! Finding a revised document in what a model wrote. The document may itself hold fences, tags or
//! JSON, or open with an apology, so the parent text is used to tell wrapping from content.

use rase_core::{Finish, Reply, text::trim_blank_lines};
use rase_record::Rejection;

use super::text_reply::{is_preamble, is_refusal, with_closing_slash};

const TAGS: [&str; 2] = ["document", "instructions"];
const CLOSING_REMARKS: [&str; 4] =
    ["Let me know if you", "I hope this", "This revis", "This version"];
const FENCE: &str = "```";
/// The maximum size of a refusal, in bytes. A longer text that opens like one is probably a letter.
const MAX_REFUSAL_LEN: usize = 200;

pub(crate) fn read(reply: &Reply, parent: &str) -> Result<String, Rejection> {
    let lower = parent.to_ascii_lowercase();
    let wrapping =
        Vec::from_iter(TAGS.into_iter().filter(|tag| !lower.contains(&format!("{tag}>"))));
    let whole = &*with_closing_slash(reply, &wrapping);
    let closed = tagged(whole, parent);
    let text = match (reply.finish, closed) {
        (Finish::Overflow, _) => return Err(Rejection::Overflow),
        (Finish::Refused, _) => return Err(Rejection::Refused),
        (Finish::Truncated, _)
            if closed.is_none() || whole.rfind("<document>") > whole.rfind("</document>") =>
        {
            return Err(Rejection::Truncated);
        }
        (_, Some(inner)) => inner,
        _ if whole.len() < MAX_REFUSAL_LEN && is_refusal(whole) && !is_refusal(parent) => {
            return Err(Rejection::Refused);
        }
        (_, None) => untagged(whole, parent),
    };
    let text = if parent.contains(FENCE) { text } else { unfenced(text) };
    Ok(trim_blank_lines(text).to_owned())
}

fn tagged<'t>(text: &'t str, parent: &str) -> Option<&'t str> {
    let (lower, parent) = (text.to_ascii_lowercase(), parent.to_ascii_lowercase());
    TAGS.iter().find_map(|tag| {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let (opens, closes) = (lower.matches(&open).count(), lower.matches(&close).count());
        let outermost = || text.get(lower.find(&open)? + open.len()..lower.rfind(&close)?);
        if parent.contains(&open) || parent.contains(&close) {
            return outermost()
                .filter(|_| *tag == TAGS[0] && opens > parent.matches(&open).count());
        }
        // Take the last match: a model often quotes the old text first. It may also repeat the
        // request, whose tags enclose only "and".
        let mut inners = lower
            .rmatch_indices(&close)
            .filter_map(|(end, _)| Some(lower[..end].rfind(&open)? + open.len()..end));
        let last = inners.find(|inner| lower[inner.clone()].trim() != "and")?;
        let is_nested = lower[last.clone()].contains(&close) && opens == closes;
        if is_nested { outermost() } else { Some(&text[last]) }
    })
}

/// Strips stray tags and a preamble. After a preamble, it strips a closing remark to the user too.
fn untagged<'t>(mut text: &'t str, parent: &str) -> &'t str {
    if !parent.contains("document>") {
        text = text.split_once("<document>").map_or(text, |(_, rest)| rest);
        text = text.rsplit_once("</document>").map_or(text, |(head, _)| head);
    }
    let opening = text.trim_start().split_once(":\n");
    let Some((_, rest)) =
        opening.filter(|(head, _)| is_preamble(head) && !parent.starts_with(head))
    else {
        return text;
    };
    let is_closing_remark = |last: &str| {
        CLOSING_REMARKS.iter().any(|remark| last.starts_with(remark) && !parent.contains(remark))
    };
    rest.rsplit_once("\n\n")
        .filter(|(_, last)| is_closing_remark(last))
        .map_or(rest, |(body, _)| body)
}

/// If the text opens with a fence, returns that block. What follows is the model's own comment.
fn unfenced(text: &str) -> &str {
    let opened = text.trim_start().strip_prefix(FENCE).and_then(|rest| rest.split_once('\n'));
    opened.and_then(|(_, body)| body.rsplit_once(FENCE)).map_or(text, |(block, _)| block)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn wrapping_goes_and_the_documents_own_marks_stay() {
        for (parent, reply, revision) in [
            ("a", "Old: <document>a</document> New: <document>\nb\n</document> Enjoy!", Ok("b")),
            ("a", "Here is the revised email:\n\nDear you:\nb", Ok("Dear you:\nb")),
            ("a", "Sure:\n```python\n  b\n```\nI changed it.", Ok("  b")),
            ("a", "<document>b", Ok("b")),
            ("a", "b\n</document>", Ok("b")),
            ("a", "<document>\nb\n<document>", Ok("b")),
            ("Open with <document>", "Begin with <document>", Ok("Begin with <document>")),
            ("a", "<Document>b</Document>", Ok("b")),
            (
                "a",
                "<document>In <document>b</document>.</document>",
                Ok("In <document>b</document>."),
            ),
            ("a", "Sure! Here it is:\n\nb\n\nLet me know if you want more.", Ok("b")),
            ("```sh\na\n```", "```sh\nb\n```", Ok("```sh\nb\n```")),
            ("{}", r#"{"rules": "b"}"#, Ok(r#"{"rules": "b"}"#)),
            (
                "Read <document>x</document>.",
                "Scan <document>x</document>.",
                Ok("Scan <document>x</document>."),
            ),
            ("Sorry I am late.", "Sorry, I was held up.", Ok("Sorry, I was held up.")),
            ("a", "I'm sorry, but I can't help with that.", Err(Rejection::Refused)),
        ] {
            let read = read(&Reply::unpaid(reply, Finish::Complete), parent);
            assert_eq!(read, revision.map(str::to_owned), "{reply}");
        }
        for cut in ["b and", "<document>a</document> <document>b and"] {
            assert_eq!(
                read(&Reply::unpaid(cut, Finish::Truncated), "a"),
                Err(Rejection::Truncated)
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn a_tagged_copy_of_any_document_is_that_document(
            text in r"x(<document>|</document>|<instructions>|```|Sorry|:\n|\PC){0,12}x"
        ) {
            let reply = Reply::unpaid(format!("Here:\n<document>\n{text}\n</document>"), Finish::Complete);
            prop_assert_eq!(read(&reply, &text), Ok(text));
        }
    }
}
