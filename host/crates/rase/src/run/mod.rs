//! Takes a run from wherever its journal ends to its verdict.

mod budget;
mod finish;
pub mod plan;
mod repeat;
mod restore;
mod resume;
mod session;
mod start;
