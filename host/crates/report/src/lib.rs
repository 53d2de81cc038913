//! Everything that is derived from a run's journal. It reads the main chain only, so no sealed
//! text can reach a report.

mod files;
mod generation;
mod history;
mod page;
mod summary;

pub use files::write_files;
pub use generation::{Generation, TaskScore};
pub use history::{History, Lineage};
pub use summary::{SealedTask, Summary};
