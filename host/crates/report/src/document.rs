//! The results of a run that improves a document: each draft's marks, and the blind comparison.

use rase_core::{
    Digest, ModelIdentity,
    judging::{Assessment, Objection, Pick},
};
use rase_record::{BlindTrial, Ruling, Setup, Unfrozen};
use schemars::JsonSchema;
use serde::Serialize;

use crate::History;

pub const OPINION: &str = "The score is a model's opinion, not a measurement.";

/// The judge of a run whose evaluator asks a model.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct JudgeSummary {
    pub lens: String,
    pub model: ModelIdentity,
    pub samples: u32,
    /// The hash of the judge's prompts, lens and rules.
    pub hash: Digest,
    pub notice: &'static str,
}

impl JudgeSummary {
    pub fn of(setup: &Setup) -> Option<Self> {
        let (judging, model) = setup.settings.judging.as_ref().zip(setup.judge_model.clone())?;
        let (lens, samples) = (judging.lens.id.clone(), judging.samples);
        Some(Self { lens, model, samples, hash: judging.digest(), notice: OPINION })
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DocumentSummary {
    /// The original's assessment. It is `None` if judging failed, as is `result`.
    pub original: Option<Assessment>,
    pub result: Option<Assessment>,
    pub drafts: Vec<Iteration>,
    pub comparison: Option<Comparison>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Iteration {
    pub r#loop: u32,
    pub id: Digest,
    pub parent: Option<Digest>,
    /// The path of the draft, relative to the run folder.
    pub file: String,
    pub assessment: Option<Assessment>,
    /// Why there is no assessment.
    pub broken: Option<String>,
    /// The draft's total minus its parent's total.
    pub change: Option<i64>,
    pub best_so_far: u32,
    pub accepted: bool,
    pub objections: Vec<Objection>,
    /// Why the draft was accepted or rejected, in words.
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfrozen: Option<Unfrozen>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preference {
    Result,
    Original,
    Tie,
    Unreadable,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Comparison {
    pub original_first: Preference,
    pub result_first: Preference,
    /// What the two preferences show together, in words.
    pub finding: &'static str,
}

impl DocumentSummary {
    pub fn of(history: &History) -> Option<Self> {
        let (drafts, original) = (history.drafts.as_ref()?, history.setup.baseline.id());
        Some(Self {
            original: drafts.assessment(original).cloned(),
            result: drafts.assessment(history.best().id()).cloned(),
            drafts: drafts
                .rulings
                .iter()
                .map(|(number, ruling)| Iteration::of(*number, ruling, history))
                .collect(),
            comparison: Comparison::of(&history.phase.comparison, original),
        })
    }
}

impl Iteration {
    pub fn of(number: u32, ruling: &Ruling, history: &History) -> Self {
        let Ruling { draft: id, best_so_far, objections, unfrozen } = ruling.clone();
        let assessed = |id| history.drafts.as_ref()?.assessment(id);
        let parent = history.artifacts.get(&id).and_then(|lineage| lineage.parent);
        let totals = assessed(id).zip(parent.and_then(assessed));
        let reasons = objections.iter().map(|objection| match objection {
            Objection::NoBetter => format!("{objection}, {best_so_far}"),
            _ => objection.to_string(),
        });
        Self {
            r#loop: number,
            file: history.artifact_file(id),
            assessment: assessed(id).cloned(),
            broken: history.drafts.as_ref().and_then(|drafts| drafts.why_broken(id)).cloned(),
            change: totals.map(|(new, old)| i64::from(new.total) - i64::from(old.total)),
            accepted: objections.is_empty(),
            reason: match objections.is_empty() {
                true => format!("its total beats the best so far, {best_so_far}"),
                false => Vec::from_iter(reasons).join("; "),
            },
            id,
            parent,
            best_so_far,
            objections,
            unfrozen,
        }
    }
}

impl Comparison {
    pub fn of(trials: &[BlindTrial], original: Digest) -> Option<Self> {
        use Preference::{Original, Result, Tie, Unreadable};
        let preference = |trial: &BlindTrial| match trial.pick {
            None => Unreadable,
            Some(Pick::Tie) => Tie,
            Some(pick) if (pick == Pick::First) == (trial.first == original) => Original,
            Some(_) => Result,
        };
        let [original_first, result_first] =
            <&[_; 2]>::try_from(trials).ok()?.each_ref().map(preference);
        let finding = match [original_first, result_first] {
            [Result, Result] => "the judge preferred the result in both orders",
            [Original, Original] => "the judge preferred the ORIGINAL in both orders",
            [Tie, Tie] => "the judge saw no difference, in either order",
            [Unreadable, _] | [_, Unreadable] => "the judge's reply could not be read",
            [Result, Tie] | [Tie, Result] => {
                "the judge preferred the result in one order, and neither in the other"
            }
            [Original, Tie] | [Tie, Original] => {
                "the judge preferred the ORIGINAL in one order, and neither in the other"
            }
            [Original, Result] | [Result, Original] => {
                "the judge picked the same place in both orders, which shows nothing"
            }
        };
        Some(Self { original_first, result_first, finding })
    }
}
