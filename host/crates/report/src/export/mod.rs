//! A run's result, in formats for use elsewhere. Like every report, exports read only the journal's
//! main chain.

mod claim;
mod documents;
mod folder;
mod okf;
mod redact;
mod retrieval;
mod table;

pub use claim::{Claim, Layout};
pub(crate) use documents::subject;
pub use documents::{example_prompts, is_skill_name, messages, skill_name, text};
pub use folder::{FolderFile, skill_files};
pub use okf::okf;
pub use redact::Redactor;
pub use retrieval::RETRIEVER;
pub use table::csv;
