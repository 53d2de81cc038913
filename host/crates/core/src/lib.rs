//! The types that every rase-host crate shares, and the statistics. Nothing here does I/O.
//!
//! - An [`Artifact`] is the text that evolves. [`template`] and [`program`] define which parts of
//!   it a candidate must keep. A skill may retrieve its worked examples from a [`Bank`].
//! - [`parts`] holds an application's prompts in one artifact, and [`application`] its replies.
//! - A [`Task`] generates an [`Instance`] and gives an answer a [`Verdict`]. A [`Trial`] records
//!   one artifact on one instance, and [`split`] keeps test instances out of the search.
//! - An [`environment`] is a task of several turns, and an [`episode`] is one attempt at it. A
//!   [`Chat`] puts its turns and tools to a model, and a [`SkillFolder`] holds a skill's files.
//! - A [`Call`] and its [`Reply`] are one exchange with a model, which counts against a [`Budget`]
//!   and may have a [`price`].
//! - [`stats`] has the gate, the sealed test and the comparison of runs.
//! - [`judging`] turns a judge model's replies into an assessment.
//! - [`guest`] and [`fault`] describe sandboxed code and how it can fail.
//! - A [`Digest`] names content, and [`seeded_rng`] derives repeatable randomness from it.

pub mod application;
mod artifact;
mod budget;
mod call;
mod chat;
mod digest;
pub mod environment;
pub mod episode;
mod evaluator;
pub mod fault;
pub mod guest;
pub mod judging;
pub mod near_copy;
mod parallel;
pub mod parts;
pub mod price;
pub mod program;
mod retrieval;
mod runtime;
mod skill_folder;
pub mod split;
pub mod stats;
mod task;
pub mod template;
pub mod text;
mod trajectory;

pub use artifact::{Artifact, Example};
pub use budget::{Budget, Resource};
pub use call::{
    Call, Cost, Finish, Message, ModelIdentity, ModelRole, Reply, Request, Role, Speaker,
};
pub use chat::{Chat, ToolForm};
pub use digest::{Digest, seeded_rng};
pub use evaluator::{
    EvaluationStep, JudgeResponse, JudgeUse, MAX_PROBE_REPLY_TOKENS, MAX_PROBES, RowSet,
    SCRIPT_SCORER_ID, Task, TaskSet,
};
pub use fault::{Fault, Limit};
pub use parallel::in_parallel;
pub use rase_tool_call::{Tool, ToolCall};
pub use retrieval::{Bank, LabelledRow, Retrieval};
pub use runtime::Runtime;
pub use skill_folder::{SkillFile, SkillFolder};
pub use task::{
    Anchor, ArtifactKind, Dimension, Field, Instance, Level, Origin, Row, Samples, Source,
    TaskInfo, Verdict,
};
pub use trajectory::{FailureMode, InnerCall, Judgement, Trajectory, Trial};
