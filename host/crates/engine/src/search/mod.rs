//! From training trajectories to a new leader.
//!
//! Nothing here can reach the sampler, and every trajectory and case is typed
//! [`Training`](rase_core::split::Training).

mod artifact;
pub(crate) mod counterfactual;
mod failures;
pub(crate) mod house_rules;
pub(crate) mod improver;
pub(crate) mod meta;
pub(crate) mod population;
mod prompts;
mod propose;
pub(crate) mod race;
mod strategy;
mod templates;

pub(crate) use propose::Versions;
pub use strategy::evolves_improver;
pub use templates::{has_same_prompts, max_debate_agents, prompts_digest};
