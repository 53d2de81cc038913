//! From an artifact and an instance to a scored trial.

mod agent;
mod answers;
mod first_errors;
mod guests;
mod judge;
mod order;
mod scoring;
mod skill_tools;
mod solver;
mod unfinished;

pub use agent::{Agent, Played, SKILL_TOOL_CALLS};
pub use guests::Guests;
pub use judge::{AnswerToJudge, JUDGE_REPLY_TOKENS, Judge, Judged, freeze_judge};
pub(crate) use order::Work;
pub use scoring::score_reply;
pub(crate) use solver::Solver;
