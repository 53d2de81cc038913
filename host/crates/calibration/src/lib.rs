//! The whole loop in simulated worlds whose truth is known.
//!
//! Only the model and the task are replaced. The plan, the sampler, the search, the gate and the
//! sealed test are the product's own. `just calibrate` prints the calibration tables, and the tests
//! run small versions of them.
//!
//! - [`World`] defines how a skill's rules determine its scores, and so its true gain.
//! - [`Design`] runs the loop in a world, and [`Tally`] compares many runs' claims with the truth.
//! - [`recursion`] simulates the recursion test of an experiment.

mod actors;
pub mod recursion;
mod study;
mod world;

pub use actors::{INSTRUCTIONS, instance};
pub use study::{Design, Finding, Tally, many};
pub use world::{Effect, REPORTED, Shape, Skill, TUNED, Traps, World, compared_worlds};
