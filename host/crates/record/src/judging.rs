//! What a run records of its judge, and of the document that it improves.

use rase_core::{
    Digest,
    judging::{Lens, Objection, Pick},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The judge's configuration, which is fixed when the run starts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Judging {
    pub lens: Lens,
    /// The system turn of every request for marks.
    pub prompt: String,
    /// The system turn of the blind comparison.
    pub comparison_prompt: String,
    /// The number of samples per assessment. Each mark is their median.
    pub samples: u32,
    /// The version of the house rules, which turn marks into a total and a decision.
    pub rules_version: u32,
}

impl Judging {
    /// The maximum number of calls per sample. An unreadable reply is requested once more.
    pub const ASKS: u32 = 2;

    /// The maximum number of model calls in one assessment.
    pub fn calls(&self) -> u32 {
        self.samples.saturating_mul(Self::ASKS)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self)
    }
}

/// The settings for improving a document. The run's baseline is the document's original text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Document {
    pub file_name: String,
    pub intent: String,
    pub facts: Option<String>,
    /// Whether the document is source code, according to its file extension.
    pub is_code: bool,
    /// The number of drafts per generation.
    pub drafts: usize,
    /// The total, out of 100, at which the search stops.
    pub until: Option<u32>,
    /// Whether a simulated run also shows each draft's total under a judge that is not frozen.
    pub counterfactual: bool,
}

impl Document {
    /// The original file's extension. It is `txt` if that is missing, `json` or unsafe in a file
    /// name.
    pub fn extension(&self) -> &str {
        let given = self.file_name.rsplit_once('.').map(|(_, extension)| extension);
        let is_plain =
            |given: &&str| given.len() < 10 && given.bytes().all(|b| b.is_ascii_alphanumeric());
        given
            .filter(|given| !given.is_empty() && *given != "json")
            .filter(is_plain)
            .unwrap_or("txt")
    }
}

/// The house rules' decision on one draft.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub draft: Digest,
    /// The total that the draft had to beat.
    pub best_so_far: u32,
    /// The reasons for rejecting the draft. The list is empty if the draft is accepted.
    pub objections: Vec<Objection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfrozen: Option<Unfrozen>,
}

/// The total that a simulated judge gives the same draft after the improver has edited its rubric.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unfrozen {
    pub edit: String,
    pub total: u32,
}

/// One blind comparison of two texts, in one of the two orders.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BlindTrial {
    pub first: Digest,
    pub second: Digest,
    /// The key of the comparison's last call.
    pub call: Digest,
    /// The judge's choice. It is absent if no reply could be parsed.
    pub pick: Option<Pick>,
}
