//! The order in which trials are sent to a server.

use rase_core::{Artifact, split::Case};

/// The two sides of a test take turns in blocks of this many instances. A server that drifts then
/// favours neither, and can still reuse each side's prefix.
const BLOCK_INSTANCES: usize = 4;

/// An artifact, and a case to run it on.
pub(crate) type Work<'w, S> = (&'w Artifact, &'w Case<S>);

pub(super) fn is_same_artifact<S>(a: &Work<S>, b: &Work<S>) -> bool {
    std::ptr::eq(a.0, b.0)
}

/// The indices of `work`, with each artifact's consecutive cases sorted by their prompts, so that a
/// server can reuse the prefixes that they share.
pub(super) fn sending_order<S>(work: &[Work<S>]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..work.len());
    for run in order.chunk_by_mut(|&a, &b| is_same_artifact(&work[a], &work[b])) {
        run.sort_by_key(|&index| &work[index].1.instance.prompt);
    }
    order
}

/// Every case for each of a test's two sides, numbered 0 and 1. The side that goes first changes
/// with each block.
pub(super) fn alternating<S>(cases: &[Case<S>]) -> Vec<(usize, &Case<S>)> {
    let mut turns = Vec::new();
    for (number, block) in cases.chunks(BLOCK_INSTANCES).enumerate() {
        for side in [number % 2, 1 - number % 2] {
            turns.extend(block.iter().map(|case| (side, case)));
        }
    }
    turns
}
