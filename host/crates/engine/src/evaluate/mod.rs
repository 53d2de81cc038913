//! From an artifact and an instance to a scored trial.

mod first_errors;
mod guests;
mod judge;
mod order;
mod solver;
mod unfinished;

pub use guests::Guests;
pub use judge::{AnswerToJudge, JUDGE_REPLY_TOKENS, Judge, Judged, freeze_judge};
pub(crate) use order::Work;
pub(crate) use solver::Solver;
pub use solver::score_reply;
