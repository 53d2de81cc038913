//! How large a document may be.

use rase_record::{Document, Judging};

use crate::evaluate::JUDGE_REPLY_TOKENS;

/// How a document fits a context. The judge's request is the largest, because it holds both the
/// original and a draft.
pub struct DocumentRoom {
    original: usize,
    /// The bytes that every request needs besides the original and the draft.
    fixed: usize,
}

impl DocumentRoom {
    /// A cautious estimate: prose has about four bytes per token, and code about three.
    const BYTES_PER_TOKEN: usize = 3;

    pub fn of(original: &str, document: &Document, judging: &Judging) -> Self {
        let given = document.intent.len() + document.facts.as_ref().map_or(0, String::len);
        let reply = Self::BYTES_PER_TOKEN * JUDGE_REPLY_TOKENS as usize;
        Self { original: original.len(), fixed: judging.prompt.len() + given + reply }
    }

    /// The smallest context, in tokens, that lets a draft be half as long again as the original.
    pub fn min_context(&self) -> usize {
        (self.fixed + 5 * self.original / 2).div_ceil(Self::BYTES_PER_TOKEN)
    }

    /// The maximum size of a draft, in bytes, for a context of `context` tokens.
    pub(crate) fn max_draft_bytes(&self, context: u32) -> usize {
        (Self::BYTES_PER_TOKEN * context as usize).saturating_sub(self.fixed + self.original)
    }
}
