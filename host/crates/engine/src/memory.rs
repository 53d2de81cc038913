//! The replies that a run may be asked for again.

use std::collections::{HashMap, VecDeque};

use rase_core::{Digest, Reply};

const MOST_BYTES: usize = 32 << 20;

/// When it is full, the oldest reply goes. So that this does not depend on which arrived first,
/// replies are put in in the order of their calls.
#[derive(Default)]
pub(crate) struct Memory {
    replies: HashMap<Digest, Reply>,
    order: VecDeque<Digest>,
    bytes: usize,
}

impl Memory {
    pub fn get(&self, key: &Digest) -> Option<&Reply> {
        self.replies.get(key)
    }

    pub fn put(&mut self, key: Digest, reply: &Reply) {
        if self.replies.insert(key, reply.clone()).is_none() {
            self.order.push_back(key);
            self.bytes += weight(reply);
        }
        while self.bytes > MOST_BYTES
            && let Some(oldest) = self.order.pop_front()
        {
            self.bytes -= self.replies.remove(&oldest).as_ref().map_or(0, weight);
        }
    }
}

fn weight(reply: &Reply) -> usize {
    const OVERHEAD: usize = 256;
    OVERHEAD + reply.text.len() + reply.reasoning.len()
}
