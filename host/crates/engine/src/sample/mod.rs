//! The instances of each split. No prompt or group is ever in two.

mod bank;
mod identity;
mod near_copies;
mod rows;
mod sampler;

pub(crate) use identity::UsedInstances;
pub use rows::{MIN_ROWS, RowCounts};
pub use sampler::Sampler;
pub(crate) use sampler::TrainingSampler;
