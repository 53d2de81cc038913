//! A program's results on its task's own scale.

use rase_core::{Anchor, program::anchored, stats::mean};
use rase_record::MarkedPair;
use schemars::JsonSchema;
use serde::Serialize;

/// A program's results relative to its task's anchors. They are for display only: the outcome
/// depends on the evaluator's unclamped scores.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Anchored {
    pub anchors: Vec<Anchor>,
    pub baseline: AnchoredScore,
    pub r#final: AnchoredScore,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct AnchoredScore {
    /// The mean raw value over the instances on which the program gave a feasible result.
    pub raw: Option<f64>,
    /// The share of instances on which the program gave a feasible result.
    pub feasible: f64,
    /// The position of `raw` among the anchors, multiplied by `feasible`.
    pub score: f64,
}

impl Anchored {
    pub fn of(anchors: &[Anchor], pairs: &[MarkedPair]) -> Option<Self> {
        let reading = |side: usize| {
            let raws = || pairs.iter().map(move |pair| pair.marks[side].raw);
            let (raw, feasible) =
                (mean(raws().flatten()), mean(raws().map(|raw| raw.is_some().into()))?);
            let score = feasible * raw.and_then(|raw| anchored(anchors, raw)).unwrap_or(0.0);
            Some(AnchoredScore { raw, feasible, score })
        };
        let [baseline, r#final] = [reading(0)?, reading(1)?];
        (anchors.len() > 1).then(|| Self { anchors: anchors.to_vec(), baseline, r#final })
    }
}
