//! Constrains a reply to one of a few strings.

use anyhow::Result;
use serde_json::Value;

use crate::vocabulary::Vocabulary;

/// The tokens of each reply that is allowed.
pub(crate) struct Choices(Vec<Vec<u32>>);

impl Choices {
    /// Returns `None` unless `schema` is a list of strings.
    pub fn of(schema: &Value, vocabulary: &Vocabulary) -> Result<Option<Self>> {
        let listed = schema["enum"].as_array();
        let texts =
            listed.and_then(|all| Option::<Vec<_>>::from_iter(all.iter().map(|one| one.as_str())));
        let encode =
            |texts: Vec<&str>| texts.into_iter().map(|text| vocabulary.encode_text(text)).collect();
        texts.map(|texts| Result::map(encode(texts), Self)).transpose()
    }

    /// The tokens that may follow `written`. `stops` may follow only a whole choice.
    pub fn next_tokens(&self, written: &[u32], stops: &[u32]) -> Vec<u32> {
        let rests = self.0.iter().filter_map(|choice| choice.strip_prefix(written));
        let mut tokens =
            Vec::from_iter(rests.flat_map(|rest| rest.get(..1).unwrap_or(stops)).copied());
        tokens.sort_unstable();
        tokens.dedup();
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_may_end_only_after_a_whole_choice() {
        let choices = Choices(vec![vec![1], vec![1, 2], vec![3, 4]]);
        assert_eq!(choices.next_tokens(&[], &[9]), [1, 3]);
        assert_eq!(choices.next_tokens(&[1], &[9]), [2, 9]);
        assert_eq!(choices.next_tokens(&[3], &[9]), [4]);
        assert_eq!(choices.next_tokens(&[3, 4], &[9]), [9]);
    }
}
