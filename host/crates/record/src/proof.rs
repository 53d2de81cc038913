//! The records of the statistical tests. They hold scores, and never an instance's text.

use std::collections::BTreeMap;

use rase_core::{
    Digest, Trial,
    stats::{Pair, SealedResult, Standing, Strata},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Two artifacts' scores on one instance of a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScoredPair {
    pub task: String,
    #[serde(flatten)]
    pub scores: Pair,
}

/// A pair of scores, with enough of both verdicts to show where a gain came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarkedPair {
    pub task: String,
    #[serde(flatten)]
    pub scores: Pair,
    /// The details of the incumbent's trial, then those of the challenger's.
    pub marks: [Marks; 2],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

/// A pair on a control, which is an altered version of a sealed instance. The pair's label names
/// the alteration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ControlPair {
    /// The index of the original instance among the sealed pairs.
    pub of: usize,
    pub pair: MarkedPair,
}

/// The details of one trial in a pair.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Marks {
    /// Whether the answer could be parsed. It is absent if the evaluator failed.
    pub well_formed: Option<bool>,
    pub dimensions: BTreeMap<String, f64>,
    /// The trial's prompt and reply tokens together.
    pub tokens: u64,
    /// The raw measurement behind the score. It is kept only if the trial called no model, as with
    /// a program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<f64>,
}

impl MarkedPair {
    pub fn of(incumbent: &Trial, challenger: &Trial) -> Self {
        let marks = |trial: &Trial| {
            let dimensions = trial.verdict().into_iter().flat_map(|verdict| &verdict.dimensions);
            Marks {
                well_formed: trial.verdict().map(|verdict| verdict.well_formed),
                dimensions: dimensions.map(|part| (part.name.clone(), part.score)).collect(),
                tokens: trial.cost.tokens(),
                raw: trial
                    .verdict()
                    .and_then(|verdict| verdict.raw)
                    .filter(|_| trial.cost.calls == 0),
            }
        };
        Self {
            task: incumbent.task.clone(),
            scores: Pair { incumbent: incumbent.score(), challenger: challenger.score() },
            marks: [marks(incumbent), marks(challenger)],
            label: incumbent.label.clone(),
        }
    }

    pub fn scores(pairs: &[Self]) -> Vec<Pair> {
        pairs.iter().map(|pair| pair.scores).collect()
    }
}

impl From<MarkedPair> for ScoredPair {
    fn from(MarkedPair { task, scores, .. }: MarkedPair) -> Self {
        Self { task, scores }
    }
}

/// The strata from which a sealed test was drawn in proportion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum Stratification {
    /// Each task gives an equal share.
    Task,
    /// Each label gives the share that it has among this many `rows`.
    Label { rows: usize },
}

impl Stratification {
    /// The result of a sealed test with these `strata`, or with none.
    pub fn result(
        strata: Option<Self>,
        pairs: &[MarkedPair],
        unchanged: bool,
    ) -> Option<SealedResult> {
        let strata = strata.map(|strata| strata.of(pairs));
        SealedResult::stratified(&MarkedPair::scores(pairs), unchanged, strata.as_ref())
    }

    fn of(self, pairs: &[MarkedPair]) -> Strata {
        let rows = if let Self::Label { rows } = self { Some(rows) } else { None };
        let mut numbers = BTreeMap::new();
        let of_pairs = pairs.iter().map(|pair| {
            let next = numbers.len();
            *numbers.entry((&pair.task, rows.and(pair.label.as_ref()))).or_insert(next)
        });
        Strata { of_pairs: of_pairs.collect(), rows }
    }
}

/// A sequential betting test of a challenger on held-out instances.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateTest {
    pub champion: Digest,
    pub challenger: Digest,
    pub is_final: bool,
    /// The protected task that must be shown to lose less than the run's margin. If absent, this is
    /// a test for a gain.
    pub protects: Option<String>,
    pub alpha: f64,
    pub pairs: Vec<ScoredPair>,
    /// The evidence for the challenger. It starts at 1, and the test accepts at `1 / alpha`.
    pub wealth: f64,
    pub standing: Standing,
}
