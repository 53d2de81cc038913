//! Search-and-replace edits, in the forms that models write them.

/// What opens an edit, what parts its halves, what opens the second, and what closes it.
const FORMS: [[&str; 4]; 2] = [
    ["<old>", "</old>", "<new>", "</new>"],
    ["<<<<<<< SEARCH", "\n=======", "", ">>>>>>> REPLACE"],
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Edit<'t> {
    pub old: &'t str,
    pub new: &'t str,
}

/// Those that are whole. One that a cut left open is passed over.
pub(super) fn parse(reply: &str) -> Vec<Edit<'_>> {
    let of_form = |[open, part, reopen, close]: [&'static str; 4]| {
        reply.split(open).skip(1).filter_map(move |block| {
            let (old, rest) = block.split_once(part)?;
            let rest = rest.split_once(reopen)?.1;
            // Small models often close a tag by opening it again.
            let reopened = || rest.trim_end().strip_suffix(reopen).filter(|_| !reopen.is_empty());
            let new = rest.split_once(close).map(|(new, _)| new).or_else(reopened)?;
            let [old, new] = [old, new].map(|half| half.trim_matches(['\n', '\r']));
            Some(Edit { old, new })
        })
    };
    FORMS.into_iter().flat_map(of_form).collect()
}

impl Edit<'_> {
    /// `None` unless its span stands in `text` exactly once. Space or quotes around it are let pass.
    pub fn apply(&self, text: &str) -> Option<String> {
        fn unquoted(half: &str) -> &str {
            half.trim().trim_matches(['"', '`'])
        }
        let readings: [fn(&str) -> &str; 3] = [|half| half, str::trim, unquoted];
        let read = readings.into_iter().find(|read| text.contains(read(self.old)))?;
        let (old, new) = (read(self.old), read(self.new));
        let is_single = !old.trim().is_empty() && text.find(old) == text.rfind(old);
        is_single.then(|| text.replacen(old, new, 1))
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
