//! Guesses a reply's next tokens from earlier text.
//!
//! Reading four tokens takes little longer than reading one, since both are bound by memory. Replies
//! often copy from the input and the examples, so a right guess saves a pass. A wrong one is dropped.

const MAX_GUESSED: usize = 3;
const MIN_MATCHED: usize = 2;
const MAX_MATCHED: usize = 8;

/// What followed the longest earlier copy of the end of `tokens`. The latest of equal copies is taken.
pub(crate) fn next_tokens(tokens: &[u32]) -> &[u32] {
    let matched = |end: &usize| {
        let pairs = tokens[..*end].iter().rev().zip(tokens.iter().rev());
        pairs.take(MAX_MATCHED).take_while(|(earlier, last)| earlier == last).count()
    };
    let end = (1..tokens.len()).max_by_key(matched).filter(|end| matched(end) >= MIN_MATCHED);
    end.map_or(&[], |end| &tokens[end..tokens.len().min(end + MAX_GUESSED)])
}

#[cfg(test)]
mod tests {
    use super::next_tokens;

    #[test]
    fn the_longest_and_then_the_latest_copy_is_continued() {
        assert_eq!(next_tokens(&[1, 2, 3, 4, 5, 6, 7, 2, 3, 8, 1, 2, 3]), [4, 5, 6]);
        assert_eq!(next_tokens(&[1, 2, 3, 1, 2, 4, 1, 2]), [4, 1, 2]);
        assert_eq!(next_tokens(&[1, 2, 1, 2]), [1, 2]);
    }

    #[test]
    fn one_matching_token_is_too_little() {
        assert!(next_tokens(&[1, 2, 3, 2]).is_empty());
        assert!(next_tokens(&[]).is_empty());
    }
}
