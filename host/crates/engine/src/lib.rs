//! The loop. Start at [`Run`], which reads like the diagram in `docs/architecture.md`.
//!
//! Search and proof are apart. The search (`improve`, `race`, `meta`) is greedy, and sees training
//! instances only. The proof (`gate`, `run::closing`) is strict, and sees each of its instances once.

mod converse;
mod counterfactual;
mod deal;
mod desk;
mod error;
mod form;
mod gate;
mod guests;
mod house;
mod improve;
mod judge;
mod memory;
mod meta;
mod parallel;
mod plan;
mod population;
mod race;
mod run;
mod scribe;
mod solver;
mod task;

pub use deal::{Dealer, LEAST_ROWS, Lineup, RowCounts, RowSet};
pub use desk::{Desk, Models};
pub use error::Failure;
pub use guests::Guests;
pub use improve::{
    StrategyInfo, evolves_improver, most_debate_agents, prompts_digest, strategies, tidied,
};
pub use judge::{Exhibit, JUDGE_REPLY_TOKENS, Judge, Judged, freeze};
pub use parallel::in_parallel;
pub use plan::{
    DocumentRoom, Preset, Stock, TooSmallBudget, generation_calls, misses_meta, phase_needs, plan,
};
pub use run::Run;
pub use scribe::{Observer, Scribe};
pub use solver::judge;
pub use task::Task;

/// Generations without a new leader that make a plateau.
pub const USUAL_PATIENCE: u32 = 8;

/// Changes whenever the same settings and replies would give other calls.
pub const LOOP_VERSION: u32 = 2;
