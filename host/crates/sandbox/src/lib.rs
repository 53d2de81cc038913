//! Runs WebAssembly components. This is the only crate that knows wasmtime.
//!
//! Every call gets a fresh instance under [`Limits`]. A guest has no network, files, environment
//! or real clock, so the same call gives the same result on any machine.

mod cache;
mod error;
mod guest;
mod inert;
mod limits;
mod log;
mod sandbox;
mod task;
mod wit;

pub use error::{Fault, LoadError};
pub use limits::{Limits, MAX_COMPONENT_BYTES};
pub use sandbox::Sandbox;
pub use task::Task;
