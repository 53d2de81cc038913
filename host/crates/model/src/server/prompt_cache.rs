//! Asks for prompt caching, which Anthropic's models do only up to a marked message.

use std::{collections::HashSet, sync::Mutex};

use rase_core::{Digest, Message};
use serde_json::{Value, json};

use crate::response::Response;

const MAX_PREFIXES: usize = 1 << 14;

/// The hashes of the openings of earlier requests.
#[derive(Default)]
pub(super) struct PromptCache(Mutex<HashSet<Digest>>);

impl PromptCache {
    /// The index of the last message to cache. Writing to the cache costs extra, so it ends the
    /// longest opening that has been sent before, or else is the system text.
    pub fn last_shared(&self, messages: &[Message]) -> usize {
        let mut seen = self.0.lock().expect("nothing panics under this lock");
        if seen.len() > MAX_PREFIXES {
            seen.clear();
        }
        let (mut hash, mut last) = (Digest::default(), 0);
        for (index, message) in messages.iter().enumerate().take(messages.len().saturating_sub(1)) {
            hash = Digest::of(&(hash, message));
            last = if seen.insert(hash) { last } else { index };
        }
        last
    }
}

/// Marks a message's last block as the end of the cached part. An empty block would be refused.
pub(super) fn mark(content: &mut Value) {
    if content.as_str().is_some_and(|text| !text.trim().is_empty()) {
        *content = json!([{"type": "text", "text": content}]);
    }
    if let Some(last) = content.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

/// Whether the server objected to a mark in the request that was `sent`.
pub(super) fn is_refused(sent: &Value, response: &Response) -> bool {
    let contents = sent["messages"].as_array().into_iter().flatten().map(|turn| &turn["content"]);
    let mut blocks = contents.chain([&sent["system"]]).filter_map(Value::as_array).flatten();
    response.objects_to(&["cache_control"])
        && blocks.any(|block| block.get("cache_control").is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fixed_examples_are_cached_and_the_retrieved_ones_are_not() {
        let cache = PromptCache::default();
        let ask =
            |texts: &str| cache.last_shared(&Vec::from_iter(texts.split(' ').map(Message::user)));
        assert_eq!(ask("skill q a q1 a1 input1"), 0);
        assert_eq!(ask("skill q a q2 a2 input2"), 2);
        assert_eq!(ask("other q a q2 a2 input2"), 0);
        assert_eq!(ask("skill q a q2 a2 input2"), 4);
    }
}
