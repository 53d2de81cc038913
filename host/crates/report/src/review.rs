//! How the baseline and the result did on each of the user's training rows.

use std::collections::{BTreeMap, HashSet};

use rase_core::{Digest, Trial};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Phase;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RowFate {
    /// The baseline passed the row, and the result fails it.
    Broken,
    /// No skill of the run passed the row. Its target may be wrong.
    AlwaysFailed,
    /// The baseline and the result both fail the row, but another candidate passed it.
    StillFailed,
    /// The baseline failed the row, and the result passes it.
    Mended,
    Passed,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReviewedRow<'h> {
    pub number: usize,
    pub fate: RowFate,
    pub baseline: &'h Trial,
    pub result: &'h Trial,
}

/// Compares the baseline and the result on each row, and returns the worst rows first. A row on
/// which the scorer failed is left out.
pub(crate) fn review<'h>(
    phase: &'h Phase,
    baseline: Digest,
    ever_passed: &HashSet<usize>,
) -> Vec<ReviewedRow<'h>> {
    let trials_of = |artifact: Digest| -> BTreeMap<usize, &Trial> {
        let trials = phase.review.iter().filter(|(_, trial)| trial.artifact == artifact);
        trials
            .filter(|(_, trial)| trial.verdict().is_some())
            .map(|(n, trial)| (*n, trial))
            .collect()
    };
    let results = phase.finalist.map(|(artifact, _)| trials_of(artifact)).unwrap_or_default();
    let row = |(number, baseline): (usize, &'h Trial)| {
        let result = *results.get(&number)?;
        let fate = match (baseline.succeeded(), result.succeeded()) {
            (true, true) => RowFate::Passed,
            (true, false) => RowFate::Broken,
            (false, true) => RowFate::Mended,
            (false, false) if ever_passed.contains(&number) => RowFate::StillFailed,
            (false, false) => RowFate::AlwaysFailed,
        };
        Some(ReviewedRow { number, fate, baseline, result })
    };
    let mut rows: Vec<ReviewedRow> = trials_of(baseline).into_iter().filter_map(row).collect();
    rows.sort_by_key(|row| row.fate);
    rows
}

/// Training rows, listed by row number. The search has seen these rows, so the lists are
/// descriptive and prove no gain.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TrainingRows {
    /// The number of rows that were compared.
    pub n: usize,
    pub mended: Vec<usize>,
    pub broken: Vec<usize>,
    /// The rows that were failed by every skill that was tried on them.
    pub always_failed: Vec<usize>,
}

impl TrainingRows {
    pub(crate) fn of(rows: &[ReviewedRow]) -> Option<Self> {
        let numbers_with =
            |fate| rows.iter().filter(|row| row.fate == fate).map(|r| r.number).collect();
        (!rows.is_empty()).then(|| Self {
            n: rows.len(),
            mended: numbers_with(RowFate::Mended),
            broken: numbers_with(RowFate::Broken),
            always_failed: numbers_with(RowFate::AlwaysFailed),
        })
    }
}
