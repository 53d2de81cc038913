//! The loop. Start at [`Run`], which reads like the diagram in `docs/architecture.md`.
//!
//! Search and proof are apart. The search (`improve`, `race`, `meta`) is greedy, and sees training
//! instances only. The proof (`gate`, `seal`) is strict, and sees each of its instances once.

mod deal;
mod desk;
mod error;
mod gate;
mod improve;
mod meta;
mod parallel;
mod plan;
mod population;
mod race;
mod run;
mod seal;
mod solver;
mod task;

pub use deal::{Dealer, LEAST_ROWS, RowCounts};
pub use desk::{Desk, Models, Observer};
pub use error::Failure;
pub use improve::most_debate_agents;
pub use parallel::in_parallel;
pub use plan::{Preset, Stock, TooSmallBudget, plan};
pub use run::Run;
pub use task::Task;

/// Changes whenever the same settings and replies would give other calls.
pub const LOOP_VERSION: u32 = 1;
