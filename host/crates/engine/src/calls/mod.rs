//! Every model call passes through here: the ledger, the reply cache and the journal.

mod cache;
mod client;
pub(crate) mod guests;
mod recorder;

pub(crate) use client::THINKING_TOKENS;
pub use client::{ModelClient, Models};
pub use recorder::{Observer, Recorder, ReplayStart};
