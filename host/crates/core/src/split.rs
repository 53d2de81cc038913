//! The training, held-out, sealed and transfer splits, as types.
//!
//! A [`Case`] and a [`Trajectory`](crate::Trajectory) carry their split as a type parameter.
//! Whatever an improver is handed is typed [`Training`], so a held-out or sealed one cannot be
//! passed to it:
//!
//! ```compile_fail,E0308
//! use rase_core::{Trajectory, split::{Sealed, Training}};
//! fn propose(evidence: &[Trajectory<Training>]) {}
//! fn leak(sealed: &[Trajectory<Sealed>]) { propose(sealed) }
//! ```

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Instance;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SplitName {
    Training,
    HeldOut,
    Sealed,
    Transfer,
}

pub trait Split: Copy + Send + Sync + 'static {
    const NAME: SplitName;
}

macro_rules! split {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub enum $name {}

        impl Split for $name {
            const NAME: SplitName = SplitName::$name;
        }
    };
}

split!(
    /// The instances that the search sees.
    Training
);
split!(
    /// The instances that the gate tests on. Each is used once.
    HeldOut
);
split!(
    /// The instances of the final test, which runs after the last proposal.
    Sealed
);
split!(
    /// Instances of tasks that are never trained on, for the report only.
    Transfer
);

/// An instance of a task that has been assigned to split `S`.
#[derive(Debug, Clone)]
pub struct Case<S> {
    pub task: String,
    pub instance: Instance,
    split: PhantomData<S>,
}

impl<S: Split> Case<S> {
    pub fn new(task: impl Into<String>, instance: Instance) -> Self {
        Self { task: task.into(), instance, split: PhantomData }
    }
}
