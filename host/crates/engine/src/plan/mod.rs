//! Sharing out the call budget. The proof is paid for first, and the search fits the rest.

pub(crate) mod cost;
mod document_room;
mod fit;
mod usage;

pub use cost::{
    Progress, flags_for_another_phase, generation_calls, max_generation_calls, misses_meta,
};
pub use document_room::DocumentRoom;
pub use fit::{PlanInputs, Preset, TooSmallBudget, plan};
pub use usage::{InstanceSize, Usage, UsageInputs, tokens_in};
