//! How the baseline and the result score on other views of the sealed instances.

use std::collections::BTreeMap;

use rase_core::stats::{Estimate, Pair, mean};
use rase_record::{ControlPair, MarkedPair};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Sides {
    pub baseline: Option<Estimate>,
    pub r#final: Option<Estimate>,
}

type Side = fn(&Pair) -> Option<f64>;

impl Sides {
    fn of(estimate: impl Fn(Side) -> Option<Estimate>) -> Self {
        Self { baseline: estimate(|pair| pair.incumbent), r#final: estimate(|p| p.challenger) }
    }

    pub(crate) fn of_scores(pairs: &[MarkedPair]) -> Self {
        Self::of(|side| Estimate::of_scores(pairs.iter().filter_map(|pair| side(&pair.scores))))
    }
}

/// The scores on one view. All controls of one sealed instance count as one observation.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Control {
    pub score: Sides,
    /// The score on the sealed instance minus the mean score on its controls.
    pub drop: Sides,
}

impl Control {
    pub(crate) fn by_view(sealed: &[MarkedPair], all: &[ControlPair]) -> BTreeMap<String, Self> {
        let mut views: BTreeMap<String, BTreeMap<usize, Vec<Pair>>> = BTreeMap::new();
        for ControlPair { of, pair } in all {
            let view = views.entry(pair.label.clone().unwrap_or_default()).or_default();
            view.entry(*of).or_default().push(pair.scores);
        }
        let control = |by_instance: BTreeMap<usize, Vec<Pair>>| {
            let means = |side: Side| {
                let instance_mean = move |(of, pairs): (&usize, &Vec<Pair>)| {
                    Some((*of, mean(pairs.iter().filter_map(side))?))
                };
                by_instance.iter().filter_map(instance_mean)
            };
            let drops = |side: Side| {
                means(side)
                    .filter_map(move |(of, view)| Some(side(&sealed.get(of)?.scores)? - view))
            };
            Self {
                score: Sides::of(|side| Estimate::of_scores(means(side).map(|(_, score)| score))),
                drop: Sides::of(|side| Estimate::of_differences(drops(side))),
            }
        };
        views.into_iter().map(|(view, by_instance)| (view, control(by_instance))).collect()
    }
}
