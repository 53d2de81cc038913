//! Where a gain came from.

use std::collections::BTreeMap;

use rase_core::stats::mean;
use rase_record::{MarkedPair, Marks};
use schemars::JsonSchema;
use serde::Serialize;

/// The means of the baseline and of the result, over `n` pairs. Both exclude broken trials.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Change {
    pub baseline: Option<f64>,
    pub r#final: Option<f64>,
    pub n: usize,
}

impl Change {
    fn of(values: &[[Option<f64>; 2]]) -> Self {
        let side = |side: usize| mean(values.iter().filter_map(|pair| pair[side]));
        Self { baseline: side(0), r#final: side(1), n: values.len() }
    }

    fn by_name(values: impl Iterator<Item = (String, [Option<f64>; 2])>) -> BTreeMap<String, Self> {
        let mut groups: BTreeMap<String, Vec<_>> = BTreeMap::new();
        values.for_each(|(name, pair)| groups.entry(name).or_default().push(pair));
        groups.into_iter().map(|(name, pairs)| (name, Self::of(&pairs))).collect()
    }

    pub(crate) fn by_task(pairs: &[MarkedPair]) -> BTreeMap<String, Self> {
        let scores = |p: &MarkedPair| (p.task.clone(), [p.scores.incumbent, p.scores.challenger]);
        Self::by_name(pairs.iter().map(scores))
    }

    pub(crate) fn by_label(pairs: &[MarkedPair]) -> BTreeMap<String, Self> {
        let scores =
            |p: &MarkedPair| Some((p.label.clone()?, [p.scores.incumbent, p.scores.challenger]));
        Self::by_name(pairs.iter().filter_map(scores))
    }
}

/// The parts of a gain. The three `from_` fields add up to it. No figure has an interval, so they
/// are descriptive only.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Breakdown {
    /// The gain from pairs in which only one answer was well formed.
    pub from_form: f64,
    /// The gain from the other pairs in which both trials have a verdict.
    pub from_better_answers: f64,
    /// The contribution of pairs with a broken trial, which count against the gain.
    pub from_broken_trials: f64,
    /// The share of answers that were well formed.
    pub well_formed: Change,
    /// The score on each dimension, keyed by `task/dimension`.
    pub by_dimension: BTreeMap<String, Change>,
    /// The tokens per instance, counting both the prompt and the reply.
    pub tokens: Change,
}

impl Breakdown {
    pub fn of(pairs: &[MarkedPair]) -> Option<Self> {
        let part = |forms_agree: Option<bool>| {
            mean(pairs.iter().map(|pair| {
                let [before, after] = pair.marks.each_ref().map(|marks| marks.well_formed);
                let belongs = before.zip(after).map(|(a, b)| a == b) == forms_agree;
                if belongs { pair.scores.difference() } else { 0.0 }
            }))
        };
        let change = |value: fn(&Marks) -> Option<f64>| {
            Change::of(&pairs.iter().map(|p| p.marks.each_ref().map(value)).collect::<Vec<_>>())
        };
        let dimensions = pairs.iter().flat_map(|MarkedPair { task, marks, .. }| {
            let named = marks.iter().max_by_key(|side| side.dimensions.len());
            named.into_iter().flat_map(|side| side.dimensions.keys()).map(move |name| {
                let scores = marks.each_ref().map(|side| side.dimensions.get(name).copied());
                (format!("{task}/{name}"), scores)
            })
        });
        Some(Self {
            from_form: part(Some(false))?,
            from_better_answers: part(Some(true))?,
            from_broken_trials: part(None)?,
            well_formed: change(|marks| marks.well_formed.map(f64::from)),
            by_dimension: Change::by_name(dimensions),
            tokens: change(|marks| Some(marks.tokens as f64)),
        })
    }
}

#[cfg(test)]
mod tests {
    use rase_core::stats::Pair;

    use super::*;

    fn pair(sides: [Option<(f64, bool)>; 2]) -> MarkedPair {
        let [incumbent, challenger] = sides.map(|side| side.map(|(score, _)| score));
        let marks = |side: usize| Marks {
            well_formed: sides[side].map(|(_, well_formed)| well_formed),
            dimensions: sides[side].iter().map(|&(score, _)| ("sense".to_owned(), score)).collect(),
            tokens: 10 + 30 * side as u64,
            raw: None,
        };
        let scores = Pair { incumbent, challenger };
        MarkedPair { task: "sums".into(), scores, marks: [marks(0), marks(1)], label: None }
    }

    #[test]
    fn a_gain_is_split_as_worked_by_hand() {
        let pairs = [
            pair([Some((0.0, false)), Some((1.0, true))]),
            pair([Some((0.0, false)), Some((1.0, true))]),
            pair([Some((0.5, true)), Some((1.0, true))]),
            pair([Some((1.0, true)), None]),
        ];
        let split = Breakdown::of(&pairs).unwrap();
        let parts = [split.from_form, split.from_better_answers, split.from_broken_trials];
        assert_eq!(parts, [0.5, 0.125, -0.25]);
        let change =
            |baseline, after| Change { baseline: Some(baseline), r#final: Some(after), n: 4 };
        assert_eq!(split.well_formed, change(0.5, 1.0));
        assert_eq!(split.by_dimension["sums/sense"], change(0.375, 1.0));
        assert_eq!(split.tokens, change(10.0, 40.0));
        assert_eq!(Breakdown::of(&[]), None);
    }
}
