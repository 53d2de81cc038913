//! Everything that is derived from a run's journal.
//!
//! - [`History`] is the state of a run, built by applying the journal's entries in order.
//! - [`Files`] keeps the run folder's derived files up to date: `summary.json` ([`Summary`]),
//!   `generation_N.json`, `report.html` and the evolved artifacts.
//! - [`narration`] describes events in words, for the terminal and the HTML report.
//! - [`analysis`] measures a run's progress, cost and overfitting, and compares runs.
//! - [`experiment`] combines the runs of an experiment into findings with confidence intervals.
//! - [`export`] converts a run's result to other formats, and redacts journals.
//! - [`checks`] holds an evaluation to thresholds, for CI.
//! - [`Audit`] checks that a journal's records are consistent with one another.
//!
//! Reports read only the journal's main chain, so they cannot leak the text of a sealed instance.
//! The audit reads both the main chain and the sealed one.

pub mod analysis;
mod anchored;
mod audit;
mod breakdown;
pub mod checks;
mod confusions;
mod controls;
mod document;
mod drafts;
mod episodes;
pub mod experiment;
pub mod export;
mod files;
mod generation;
mod generation_file;
mod history;
pub mod narration;
mod nearest_row;
mod page;
mod phase;
mod problem;
mod review;
mod schemas;
mod search_trials;
mod summary;

pub use anchored::{Anchored, AnchoredScore};
pub use audit::{Audit, Checked};
pub use breakdown::{Breakdown, Change};
pub use confusions::Confusion;
pub use controls::{Control, Sides};
pub use document::{Comparison, DocumentSummary, Iteration, JudgeSummary, OPINION};
pub use drafts::Drafts;
pub use files::{FileStore, Files};
pub use generation::{Branch, Fate, Generation, TaskScore};
pub use history::{History, Lineage};
pub use nearest_row::NearestRow;
pub use phase::Phase;
pub use problem::{EvaluatedProgram, ProblemSummary, Programs, format_value};
pub use review::{ReviewedRow, RowFate, TrainingRows};
pub use schemas::schemas;
pub use summary::{PhaseSummary, ProtectedCheck, Summary};
