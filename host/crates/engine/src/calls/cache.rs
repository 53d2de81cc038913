//! A cache of replies, for calls that a run repeats.

use std::collections::{HashMap, VecDeque};

use rase_core::{Digest, Reply};

const MAX_BYTES: usize = 32 << 20;

/// A full cache evicts its oldest reply. Callers insert replies in the order of their calls, so
/// that eviction does not depend on which reply arrived first.
#[derive(Default)]
pub(crate) struct ReplyCache {
    replies: HashMap<Digest, Reply>,
    order: VecDeque<Digest>,
    bytes: usize,
}

impl ReplyCache {
    pub fn get(&self, key: &Digest) -> Option<&Reply> {
        self.replies.get(key)
    }

    pub fn put(&mut self, key: Digest, reply: &Reply) {
        if self.replies.insert(key, reply.clone()).is_none() {
            self.order.push_back(key);
            self.bytes += size_in_bytes(reply);
        }
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.order.pop_front()
        {
            self.bytes -= self.replies.remove(&oldest).as_ref().map_or(0, size_in_bytes);
        }
    }
}

fn size_in_bytes(reply: &Reply) -> usize {
    const OVERHEAD: usize = 256;
    OVERHEAD + reply.text.len() + reply.reasoning.len()
}
