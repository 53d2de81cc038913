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
    /// The maximum amount of money at the run's prices, if there is a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Budget {
    /// Makes a budget with no limit on tokens, time or money.
    pub fn new(generations: u32, calls: u64) -> Self {
        Self { generations, calls, tokens: None, seconds: None, cost: None }
    }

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
    Cost,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Calls => "--max-calls",
            Self::Tokens => "--max-tokens",
            Self::Time => "--max-time",
            Self::Cost => "--max-cost",
        })
    }
}
