//! Runs WebAssembly components. This is the only crate that knows wasmtime.
//!
//! A [`Sandbox`] compiles and loads components. A task becomes a [`WasmTask`], and an improver or a
//! skill module becomes a [`module::Module`]. [`python`] builds and runs the Python runtime.
//!
//! Every call gets a fresh instance under [`Limits`]. A guest has no network, environment, real
//! files or real clock, so the same call gives the same result on any machine. Python runs in instances of
//! its own, which share no memory with the [`WasmTask`] that evaluates it.

mod cache;
mod capability;
mod compiler;
mod engine;
mod error;
mod guest;
mod inert;
mod limits;
pub mod module;
pub mod python;
mod sandbox;
mod streams;
mod task;
mod wit;
mod world;

pub use cache::make_private;
pub use compiler::{Compiler, serve_compilation};
pub use error::LoadError;
pub use limits::{Limits, MAX_COMPONENT_BYTES};
use rase_core::{
    Fault, Limit,
    guest::{Step, Transcript},
};
pub use sandbox::{Sandbox, check_header};
pub use task::WasmTask;
pub use world::{World, is_inert, own_interface};
