//! Loads, builds, checks, publishes and pins WebAssembly components.
//!
//! An [`Environment`] holds what all of a host's work shares: the policy, the cache and the
//! compiler. A [`Loader`] is a sandbox under that environment, and is the only way in which a
//! component or the Python runtime is loaded. A [`Catalog`] is a set of loaded tasks.
//!
//! The other modules serve a component's author ([`scaffold`], [`build`], [`check`]) and its
//! distribution ([`inspect`], [`publish`]). Nothing here prints.

pub mod build;
pub mod builtin;
mod cache;
mod catalog;
pub mod check;
mod contents;
mod environment;
mod error;
pub mod inspect;
mod loader;
mod lock;
mod outline;
pub mod publish;
mod python;
mod registry;
pub mod scaffold;
mod scientific;

pub use cache::Cache;
pub use catalog::{Catalog, task_ids};
pub use environment::Environment;
pub use error::PluginError;
pub use loader::{COMPILE_SUBCOMMAND, LoadOptions, Loader};
pub use lock::read_component;
pub use rase_sandbox::{module::About, serve_compilation};

/// The bytes of a component. Those of a built-in one are borrowed from the program.
pub type ComponentBytes = std::borrow::Cow<'static, [u8]>;
