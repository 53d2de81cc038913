//! Candidates that lack something which the search added. The user's own lines always stay, since
//! they may serve a purpose that no instance tests.

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rase_core::Artifact;

use super::OperatorInput;

/// Drops half of the added examples, or one added line. Larger cuts come first.
pub(super) fn children(input: &OperatorInput, rng: &mut ChaCha8Rng) -> Vec<Artifact> {
    let (parent, baseline) = (input.parent, input.population.artifact(0));
    let mut added = parent.examples.clone();
    added.retain(|example| !baseline.examples.contains(example));
    added.shuffle(rng);
    let half = &added[..added.len().div_ceil(2)];
    let cuts = parent.retrieval.map(|_| &added[..]).into_iter().chain([half]);
    let mut children = Vec::from_iter(cuts.map(|cut| {
        let mut child = parent.clone();
        child.examples.retain(|example| !cut.contains(example));
        child
    }));
    let mut lines =
        Vec::from_iter(parent.text.lines().filter(|line| !baseline.text.contains(line)));
    lines.shuffle(rng);
    children.extend(lines.into_iter().map(|cut| {
        let kept = Vec::from_iter(parent.text.lines().filter(|line| *line != cut));
        parent.with_text(kept.join("\n"))
    }));
    children
}
