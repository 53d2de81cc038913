//! Every model call passes through here: the ledger, the reply cache and the journal.

mod cache;
mod client;
pub(crate) mod guests;
mod observed;
mod recorder;

pub use client::{ModelClient, Models};
pub(crate) use observed::THINKING_TOKENS;
pub use recorder::{Observer, Recorder, ReplayStart};
