//! Every model call passes through here: the ledger, the reply cache and the journal.

mod cache;
mod client;
pub(crate) mod guests;
mod models;
mod observed;
mod recorder;

pub use client::ModelClient;
pub use models::Models;
pub(crate) use observed::{THINKING_TOKENS, first_probe, reply_cap};
pub use recorder::{NoObserver, Observer, Recorder, ReplayStart};
