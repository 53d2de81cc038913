//! What a run does, as one type.

use std::collections::BTreeSet;

use rase_core::Artifact;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Document;
use crate::Problem;

/// The job that a run's stored [`Settings`](crate::Settings) describe.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Job<'s> {
    /// Evolves a skill, a harness or a program, and tests the result.
    Search,
    /// Skips the search, and tests this artifact against the baseline.
    Challenge(&'s Artifact),
    /// Scores one artifact, or compares two.
    Evaluate(&'s Evaluation),
    /// Revises a document under a frozen judge.
    Improve(&'s Document),
    /// Evolves a program for a single problem.
    Solve(&'s Problem),
}

/// The settings of `eval`, which tests given artifacts and runs no search.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evaluation {
    /// The artifact to compare with the baseline. If absent, only the baseline is scored.
    pub rival: Option<Artifact>,
    /// The numbers of the rows to leave out, because a search has already seen them.
    pub seen_rows: BTreeSet<usize>,
}
