//! Everything that can happen in a run.

use std::fmt;

use rase_core::{
    Budget, Call, Cost, Digest, Finish, Instance, Level, Reply, Resource, Role, Trial,
    stats::{Outcome, SealedResult},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    BlindTrial, ControlPair, DebateTurn, FailureMode, GateTest, ImproverVersion, MarkedPair,
    MetaTrial, OperatorAccount, Placing, Policy, Proposal, Remark, Ruling, Setup, Stage,
    Stratification,
};

/// One step of a run. An event belongs to the most recent generation that began before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    Started {
        setup: Box<Setup>,
        judge: Digest,
    },
    /// An estimate of how long the run may take, based on its first timed call.
    Forecast {
        seconds: f64,
    },
    Call {
        key: Digest,
        call: Call,
        reply: Reply,
        millis: u64,
        retries: u32,
        /// The server's name for the model, in the first reply that gives one. Later replies gave the same.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        served_by: Option<String>,
        /// Each way in which what was sent differs from `call`, such as a refused parameter left out.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        adaptations: Vec<String>,
    },
    /// The main journal's record of a call whose text is in the sealed journal.
    SealedCall {
        role: Role,
        cost: Cost,
        millis: u64,
        retries: u32,
    },
    /// A budget refused a call, which ended a stage.
    Halted {
        resource: Resource,
    },
    /// Some guests timed out in one round of a batch. `places` holds their indices in the batch.
    /// Timeouts are recorded because they may not repeat in a replay.
    TimedOut {
        round: u32,
        places: Vec<usize>,
    },
    /// `--level auto` chose a level.
    LevelChosen {
        level: Level,
    },
    Trial {
        stage: Stage,
        /// The key of the call whose reply was evaluated. It is all zeros if the answer is not a
        /// model's reply.
        call: Digest,
        /// The keys of the calls that a skill module or a harness made, in order.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<Digest>,
        /// The keys of the judge's calls, in order.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        judge_calls: Vec<Digest>,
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
    Remarked {
        remark: Remark,
    },
    /// A generation's trials ended. Its placings are listed best first.
    Raced {
        placings: Vec<Placing>,
    },
    GateTested {
        test: GateTest,
    },
    Ruled {
        ruling: Ruling,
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
    /// What each operator has cost and gained so far. The proposals of an older loop count as free.
    Accounted {
        operators: Vec<OperatorAccount>,
    },
    SearchEnded {
        reason: StopReason,
    },
    /// The baseline was compared with the artifact that goes to the sealed test, on tasks that were
    /// never trained on.
    TransferTested {
        result: Option<SealedResult>,
        pairs: Vec<MarkedPair>,
    },
    /// The sealed test of an artifact began.
    SealOpened {
        artifact: Digest,
        /// Whether the gate confirmed the artifact.
        confirmed: bool,
        /// The number of pairs in the sealed test.
        pairs: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        strata: Option<Stratification>,
    },
    /// Ends a phase with the result of its sealed test.
    Finished {
        outcome: Outcome,
        result: Option<SealedResult>,
        pairs: Vec<MarkedPair>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        controls: Vec<ControlPair>,
        /// For each pair, the score of copying the nearest training row's answer.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        nearest_row: Vec<Option<f64>>,
        /// The last hash of the sealed chain.
        sealed_head: Digest,
    },
    /// Ends a phase of a document, which has no sealed test.
    Compared {
        result: Digest,
        outcome: Outcome,
        /// The blind comparison, in both orders. It is empty if the original was kept or the budget
        /// is spent.
        trials: Vec<BlindTrial>,
    },
    /// Ends a phase of a single problem, after a review trial has run the best program again.
    Rechecked {
        result: Digest,
        outcome: Outcome,
    },
    /// The search continues after a sealed test, with a new α. The first phase has no such event.
    PhaseBegan {
        number: u32,
    },
    /// The run was interrupted, or it failed.
    Aborted {
        cause: String,
    },
    /// The run was resumed. This budget and this policy apply from here on.
    Resumed {
        budget: Budget,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        policy: Option<Policy>,
    },
    /// A host with a different version of the loop resumed the run. A new phase begins next, even
    /// if the last one had not ended.
    LoopChanged {
        #[serde(flatten)]
        change: LoopChange,
        /// The last hash of the sealed chain under the old loop.
        sealed_head: Digest,
    },
}

/// The version of the loop with which a run continues.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoopChange {
    pub loop_version: u32,
    /// The hash of the prompt templates that the search uses from here on.
    pub prompts: Digest,
    pub host_version: String,
    pub host_commit: Option<String>,
}

impl Event {
    /// Whether the journals are flushed to the disk at this event.
    pub fn is_milestone(&self) -> bool {
        matches!(
            self,
            Self::GenerationEnded { .. } | Self::Finished { .. } | Self::LoopChanged { .. }
        )
    }

    /// Whether two events record the same step of the loop. Text that is written for the user is
    /// ignored, so that rewording it does not prevent a run from resuming. Text that reaches a
    /// model is compared through the keys of the calls.
    pub fn is_same_decision(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Forecast { .. }, Self::Forecast { .. })
            | (Self::Noted { .. }, Self::Noted { .. }) => true,
            (Self::Remarked { remark: ours }, Self::Remarked { remark: theirs }) => {
                ours.kind == theirs.kind
            }
            (Self::Analysed { artifact: ours, .. }, Self::Analysed { artifact: theirs, .. }) => {
                ours == theirs
            }
            _ => {
                self.without_fault_text().as_ref().unwrap_or(self)
                    == other.without_fault_text().as_ref().unwrap_or(other)
            }
        }
    }

    /// If this is a trial whose guest failed, returns a copy without the answer, which is only the
    /// host's description of the fault.
    fn without_fault_text(&self) -> Option<Self> {
        matches!(self, Self::Trial { trial, .. } if trial.finish == Finish::Failed).then(|| {
            let mut event = self.clone();
            if let Self::Trial { trial, .. } = &mut event {
                trial.answer.clear();
            }
            event
        })
    }
}

/// Why a search stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    Generations,
    CallBudget,
    TokenBudget,
    TimeBudget,
    CostBudget,
    Plateau,
    /// A document reached its `--until`.
    Target,
    /// The original of a document could not be judged.
    Broken,
}

impl From<Resource> for StopReason {
    fn from(resource: Resource) -> Self {
        match resource {
            Resource::Calls => Self::CallBudget,
            Resource::Tokens => Self::TokenBudget,
            Resource::Time => Self::TimeBudget,
            Resource::Cost => Self::CostBudget,
        }
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Generations => "the generation cap (--generations)",
            Self::CallBudget => "the call budget (--max-calls)",
            Self::TokenBudget => "the token budget (--max-tokens)",
            Self::TimeBudget => "the time budget (--max-time)",
            Self::CostBudget => "the cost budget (--max-cost)",
            Self::Plateau => "a plateau",
            Self::Target => "the target (--until)",
            Self::Broken => "a broken judgement of the original",
        })
    }
}

impl Setup {
    /// The first event of a journal.
    pub fn started(&self) -> Event {
        Event::Started { setup: Box::new(self.clone()), judge: self.judge() }
    }
}
