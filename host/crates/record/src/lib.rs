//! What a run leaves on disk.
//!
//! The journal is the run: a hash-chained list of [`Event`]s. The reports of the [`RunFolder`] are
//! derived from it. The types here are a stored format, so a change to one needs a new
//! [`FORMAT_VERSION`] unless old journals still read.

mod chain;
mod conversation;
mod event;
mod folder;
mod job;
mod journal;
mod judging;
mod launch;
mod pipeline;
mod policy;
mod proof;
mod search;
mod setup;
mod split;

pub use chain::{ChainError, Entry, Line, Reader, read_journal};
pub use event::{Event, LoopChange, StopReason};
pub use folder::{Chain, OpenError, RunFolder, replace_file};
pub use job::{Evaluation, Job};
pub use journal::{Journal, WriteError};
pub use judging::{BlindTrial, Document, Judging, Probing, Ruling, Unfrozen, judge_calls};
pub use launch::{Launch, RoleServer};
pub use pipeline::{Executor, FrozenModule, Pipeline, ProposerKind, Rates};
pub use policy::Policy;
pub use proof::{ControlPair, GateTest, MarkedPair, Marks, ScoredPair, Stratification};
pub use rase_core::FailureMode;
pub use search::{
    DebateTurn, ImproverVersion, MetaTrial, Method, Operator, OperatorAccount, Placing, Proposal,
    Rejection, Remark, RemarkKind, Stage,
};
pub use setup::{
    DataSet, FrozenTask, GateRule, Hardware, Plan, Problem, RoleSettings, Settings, Setup,
    SkillCard,
};
pub use split::{RowShares, RowSplit};

pub const FORMAT_VERSION: u32 = 1;
