//! From an artifact and an instance to a scored trial.

mod guests;
mod judge;
mod solver;

pub use guests::Guests;
pub use judge::{AnswerToJudge, JUDGE_REPLY_TOKENS, Judge, Judged, freeze_judge};
pub use solver::score_reply;
pub(crate) use solver::{Solver, Work};
