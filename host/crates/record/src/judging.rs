//! What a run records of its judge, and of the document that it improves.

use rase_core::{
    Digest, MAX_PROBES, TaskSet,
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

/// The calls to plan for, in a run whose evaluators send probes to the judge model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Probing {
    /// The maximum number of probes per trial, averaged over the tasks and rounded up.
    pub calls_per_trial: u32,
    /// The further calls that a test may need, if it ends partway through a round of the tasks.
    pub spare_calls: u64,
}

impl Probing {
    /// `tasks` says of each task whether it sends probes. Returns `None` if none does.
    pub fn of(tasks: &TaskSet<bool>) -> Option<Self> {
        let counts = |tasks: &[bool]| {
            (tasks.iter().filter(|&&probes| probes).count() as u32, tasks.len().max(1) as u32)
        };
        let sets = [&tasks.trained, &tasks.transfer, &tasks.protected].map(|set| counts(set));
        let means = sets.map(|(probing, all)| (MAX_PROBES * probing).div_ceil(all));
        let calls_per_trial = means.into_iter().max().filter(|&calls| calls > 0)?;
        // The worst round starts with all the tasks that probe, and ends there. It has two sides.
        let (probing, _) = sets[0];
        let spare_calls = u64::from(2 * probing * (MAX_PROBES - calls_per_trial));
        Some(Self { calls_per_trial, spare_calls })
    }
}

/// The calls of the judge model to plan for in one trial.
pub fn judge_calls(judging: Option<&Judging>, probing: Option<Probing>) -> u32 {
    let probes = probing.map_or(0, |probing| probing.calls_per_trial);
    judging.map_or(0, Judging::calls).saturating_add(probes)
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

#[test]
fn the_planned_probes_cover_a_test_of_any_length_from_any_first_task() {
    for (count, bits) in (1..=8).flat_map(|count| (1..1 << count).map(move |bits| (count, bits))) {
        let tasks = Vec::from_iter((0..count).map(|task| bits >> task & 1 == 1));
        let plan = Probing::of(&TaskSet::trained_on(tasks.clone())).unwrap();
        for pairs in 1..=20 {
            let probing = tasks.iter().cycle().take(pairs).filter(|&&probes| probes).count();
            let planned = 2 * pairs as u64 * u64::from(plan.calls_per_trial) + plan.spare_calls;
            assert!(2 * probing as u64 * u64::from(MAX_PROBES) <= planned, "{tasks:?}, {pairs}");
        }
    }
    assert_eq!(Probing::of(&TaskSet::trained_on(vec![false])), None);
}
