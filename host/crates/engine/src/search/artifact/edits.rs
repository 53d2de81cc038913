//! Search-and-replace edits, in the syntaxes that models write.

/// The markers of each syntax: the start and end of the old text, then those of the new text.
const SYNTAXES: [[&str; 4]; 2] = [
    ["<old>", "</old>", "<new>", "</new>"],
    ["<<<<<<< SEARCH", "\n=======", "", ">>>>>>> REPLACE"],
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edit<'t> {
    pub old: &'t str,
    pub new: &'t str,
}

/// Returns the complete edits in a reply. One that truncation left unclosed is skipped.
pub(crate) fn parse(reply: &str) -> Vec<Edit<'_>> {
    let in_syntax = |[open_old, close_old, open_new, close_new]: [&'static str; 4]| {
        reply.split(open_old).skip(1).filter_map(move |block| {
            let (old, rest) = block.split_once(close_old)?;
            let (_, rest) = rest.split_once(open_new)?;
            // Small models often close a tag by opening it again.
            let reopened =
                || rest.trim_end().strip_suffix(open_new).filter(|_| !open_new.is_empty());
            let new = rest.split_once(close_new).map(|(new, _)| new).or_else(reopened)?;
            let [old, new] = [old, new].map(|half| half.trim_matches(['\n', '\r']));
            Some(Edit { old, new })
        })
    };
    SYNTAXES.into_iter().flat_map(in_syntax).collect()
}

impl Edit<'_> {
    /// Applies the edit. Returns `None` unless `old` occurs in `text` exactly once. Quotes around
    /// `old`, and other white space in it, are tolerated.
    pub fn apply(&self, text: &str) -> Option<String> {
        fn unquoted(half: &str) -> &str {
            half.trim().trim_matches(['"', '`'])
        }
        let trimmers: [fn(&str) -> &str; 3] = [|half| half, str::trim, unquoted];
        let Some(trim) = trimmers.into_iter().find(|trim| text.contains(trim(self.old))) else {
            return self.apply_despite_spacing(text);
        };
        let (old, new) = (trim(self.old), trim(self.new));
        let is_single = !old.trim().is_empty() && text.find(old) == text.rfind(old);
        is_single.then(|| text.replacen(old, new, 1))
    }

    /// If the edit's lines are all indented less than the text's, the new ones are indented to match.
    fn apply_despite_spacing(&self, text: &str) -> Option<String> {
        let solid = |text: &str| text.replace(char::is_whitespace, "");
        let (all, old) = (solid(text), solid(self.old));
        let found = all.find(&old).filter(|found| all.rfind(&old) == Some(*found))?;
        let spans = text.char_indices().filter(|(_, c)| !c.is_whitespace());
        let offsets = Vec::from_iter(spans.flat_map(|(at, c)| at..at + c.len_utf8()));
        let (start, end) = (offsets[found], offsets[found + old.len() - 1] + 1);
        let margin = |text: &str| text.len() - text.trim_start_matches(' ').len();
        let line = &text[text[..start].rfind('\n').map_or(0, |at| at + 1)..];
        // A model may have trimmed only the first line, so the second tells the margin if there is one.
        let (ours, theirs) = match (line.split_once('\n'), self.old.split_once('\n')) {
            (Some((_, ours)), Some((_, theirs))) => (ours, theirs),
            _ => (line, self.old),
        };
        let indent = " ".repeat(margin(ours).saturating_sub(margin(theirs)));
        let new = self.new.trim().replace('\n', &format!("\n{indent}"));
        Some(format!("{}{new}{}", &text[..start], &text[end..]))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_span_must_stand_in_the_text_once() {
        let apply = |old| Edit { old, new: "z" }.apply("ab aaa c");
        assert_eq!(apply(" \"ab\" ").unwrap(), "z aaa c");
        assert_eq!([apply("d"), apply("aa"), apply(""), apply(" ")], [None, None, None, None]);
    }

    #[test]
    fn other_white_space_does_not_hide_a_span() {
        let text = "def f(é):\n    for x in é - 1:\n        g(x)\n";
        let changed = "def f(é):\n    for y in é:\n        h(y)\n";
        for (old, new) in [
            ("    for x in é-1:  \n        g(x)", "    for y in é:\n        h(y)"),
            ("for x in é - 1:\n    g(x)", "for y in é:\n    h(y)"),
        ] {
            assert_eq!(Edit { old, new }.apply(text).unwrap(), changed, "{old}");
        }
        assert_eq!(Edit { old: "a+b", new: "c" }.apply("a + b; a +b"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_survives_both_forms(old in "[a-zé<= ]{1,9}(\n [a-z]{1,5})?", new in "[a-z >]{0,9}") {
            for reply in [
                format!("So:\n<old>{old}</old>\n<new>{new}</new>\n<old>cut</old><new>off"),
                format!("<old>{old}</old><new>{new}<new>\n"),
                format!("```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"),
            ] {
                prop_assert_eq!(parse(&reply), [Edit { old: &old, new: &new }]);
            }
        }
    }
}
