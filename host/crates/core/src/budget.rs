//! What a run may spend.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A run's hard limits. They cover all roles, and the whole run however often it is resumed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// The maximum number of generations.
    pub generations: u32,
    /// The maximum number of model calls.
    pub calls: u64,
    /// The maximum number of prompt and reply tokens together, if there is a limit.
    pub tokens: Option<u64>,
    /// The maximum working time in seconds, if there is a limit.
    pub seconds: Option<f64>,
}

impl Budget {
    pub fn time(&self) -> Option<Duration> {
        self.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
    }
}

/// A resource that a budget limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Calls,
    Tokens,
    Time,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Calls => "--max-calls",
            Self::Tokens => "--max-tokens",
            Self::Time => "--max-time",
        })
    }
}
