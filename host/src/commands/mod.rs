//! One file for each command.

mod prepare;
mod run;
mod tasks;

pub use run::run;
pub use tasks::tasks;
