//! Everything that can happen in a run.

use std::fmt;

use rase_core::{
    Artifact, Call, Cost, Digest, Instance, Reply, Role, Trial,
    stats::{Outcome, Pair, SealedResult, Standing},
};
use serde::{Deserialize, Serialize};

use crate::Setup;

/// An event belongs to the generation that began last before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    Started {
        setup: Box<Setup>,
        judge: Digest,
    },
    /// How long the run may take, from its first timed call.
    Forecast {
        seconds: f64,
    },
    Call {
        key: Digest,
        call: Call,
        reply: Reply,
        millis: u64,
        retries: u32,
    },
    /// What the main chain keeps of a call whose text is in the sealed one.
    SealedCall {
        role: Role,
        cost: Cost,
        millis: u64,
        retries: u32,
    },
    Trial {
        stage: Stage,
        instance: Instance,
        trial: Box<Trial>,
    },
    GenerationBegan {
        number: u32,
    },
    Analysed {
        artifact: Digest,
        failure_modes: Vec<FailureMode>,
    },
    Debated {
        transcript: Vec<DebateTurn>,
    },
    /// The improver that makes the candidates from here on.
    ImproverAdopted {
        improver: ImproverVersion,
    },
    MetaTried {
        trial: MetaTrial,
    },
    Proposed {
        proposal: Proposal,
    },
    /// Best first.
    Raced {
        placings: Vec<Placing>,
    },
    GateTested {
        test: GateTest,
    },
    ChampionReplaced {
        champion: Digest,
    },
    GenerationEnded {
        leader: Digest,
        population: Vec<Digest>,
    },
    /// A stage was skipped or shortened, or the user should know something.
    Noted {
        note: String,
    },
    SearchEnded {
        reason: StopReason,
    },
    SealOpened {
        artifact: Digest,
        confirmed: bool,
        pairs: usize,
    },
    Finished {
        outcome: Outcome,
        result: Option<SealedResult>,
        pairs: Vec<ScoredPair>,
        /// The last hash of the sealed chain.
        sealed_head: Digest,
    },
    /// The run was interrupted, or it failed.
    Aborted {
        cause: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Race,
    MetaTrial,
    Transfer,
    Gate,
    Seal,
}

/// One way in which an artifact keeps failing on one task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureMode {
    pub task: String,
    pub kind: String,
    pub count: usize,
    /// All attempts at the task.
    pub attempts: usize,
    /// Sentences of feedback that came back for several instances.
    pub recurring_feedback: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DebateTurn {
    pub agent: String,
    /// 0 is the independent critique, and 1 the answer to the others.
    pub round: u32,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImproverVersion {
    /// 0 is the built-in prompt. Each rewrite takes the next number, adopted or not.
    pub version: u32,
    pub prompt: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MetaTrial {
    pub incumbent: u32,
    pub reply: String,
    /// The rewritten improver, if the reply held one.
    pub challenger: Option<ImproverVersion>,
    pub rejection: Option<Rejection>,
    /// Each side's best score among the parent and its own candidates.
    pub scores: Option<Pair>,
    pub adopted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Adds worked examples from training instances. No model writes anything.
    Examples,
    /// Adds rules to the parent's text.
    Amendment,
    Rewrite,
}

/// Why a proposal did not become a candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rejection {
    Empty,
    Truncated,
    Overflow,
    Refused,
    Unchanged,
    Duplicate,
    TooLong,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// A race, or the trial of an improver.
    pub stage: Stage,
    pub method: Method,
    pub improver: u32,
    pub parent: Digest,
    /// What the model wrote.
    pub reply: Option<String>,
    pub candidate: Option<Artifact>,
    pub rejection: Option<Rejection>,
    /// Answers of single training instances that the new text spells out.
    pub copied_answers: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Placing {
    pub artifact: Digest,
    /// How many it ran before it finished or was dropped.
    pub instances: usize,
    /// A broken trial counts as 0 here.
    pub score: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScoredPair {
    pub task: String,
    #[serde(flatten)]
    pub scores: Pair,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateTest {
    pub champion: Digest,
    pub challenger: Digest,
    pub is_final: bool,
    pub alpha: f64,
    pub pairs: Vec<ScoredPair>,
    pub wealth: f64,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    Generations,
    CallBudget,
    TokenBudget,
    TimeBudget,
    Plateau,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Generations => "the generation cap (--generations)",
            Self::CallBudget => "the call budget (--max-calls)",
            Self::TokenBudget => "the token budget (--max-tokens)",
            Self::TimeBudget => "the time budget (--max-time)",
            Self::Plateau => "a plateau",
        })
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Examples => "worked examples",
            Self::Amendment => "added rules",
            Self::Rewrite => "a rewrite",
        })
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "empty",
            Self::Truncated => "truncated",
            Self::Overflow => "too long a request for the context",
            Self::Refused => "refused",
            Self::Unchanged => "unchanged",
            Self::Duplicate => "a duplicate",
            Self::TooLong => "too long",
        })
    }
}
