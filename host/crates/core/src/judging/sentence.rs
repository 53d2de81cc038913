//! A text's sentences, each with what it mentions.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{
    FlagKind,
    mentions::{Mention, mentions, pattern},
    number_words,
};

static END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!?] +[A-Z\[*]|\n"));
static PROPOSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\[PROPOSED\]|^[\W\d]*(?:(?:proposal|proposed|recommendation|next steps?)\b[^:]{0,20}:",
        r"|(?:revisit|reconsider)\W+(?:\w+ )?(?:if|when|once)\b|(?:i|we) (?:propose|suggest|recommend)\b)",
    ))
});

pub(super) struct Sentence<'t> {
    pub text: &'t str,
    pub mentions: Vec<Mention>,
}

impl<'t> Sentence<'t> {
    pub fn split(text: &'t str) -> Vec<Self> {
        // A sentence starts at the last character of the match that ends the one before it.
        let starts = END.find_iter(text).map(|end| end.end() - 1);
        let cuts = Vec::from_iter([0].into_iter().chain(starts).chain([text.len()]));
        let sentence = |cut: &[usize]| {
            let text = text[cut[0]..cut[1]].trim();
            let mut mentions = mentions(text);
            mentions.extend(number_words::figures(text, true));
            Self { text, mentions }
        };
        cuts.windows(2).map(sentence).collect()
    }

    /// Whether the sentence puts forward what it mentions of this kind, and does not assert it.
    pub fn proposes(&self, kind: FlagKind) -> bool {
        match kind {
            FlagKind::Figure => PROPOSAL.is_match(self.text),
            FlagKind::Date => PROPOSAL.is_match(self.text) || self.text.ends_with('?'),
            FlagKind::Link | FlagKind::Claim | FlagKind::AddressesJudge => false,
        }
    }
}
