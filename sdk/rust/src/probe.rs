//! The run's judge model, for scoring a written prompt by what it makes a model do.
//!
//! Using [`send`] makes the component import `probe`, which a user must then allow with
//! `--grant judge`. It works only inside the host, so keep it out of native tests.

pub use crate::export::bindings::rase::plugin::probe::{Refusal, Reply, Request, send};
