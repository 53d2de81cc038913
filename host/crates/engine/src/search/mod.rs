//! From training trajectories to a new leader.
//!
//! Nothing here can draw any but training instances, and every trajectory and case is typed
//! [`Training`](rase_core::split::Training).

mod artifact;
mod counterfactual;
mod failures;
mod generation;
mod house_rules;
mod improver;
mod meta;
mod notebook;
mod operator;
pub(crate) mod population;
mod prompts;
mod propose;
pub(crate) mod selection;
mod slots;
mod strategy;
mod templates;
mod trials;

pub(crate) use generation::Search;
pub(crate) use propose::Versions;
pub use strategy::evolves_improver;
pub use templates::{has_same_prompts, max_debate_agents, prompts_digest};
pub(crate) use trials::SearchContext;
