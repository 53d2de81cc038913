//! The control that needs no model: copying the answer of the nearest training row.

use std::fmt;

use rase_core::stats::{Pair, SealedResult};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Phase;

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct NearestRow {
    /// The control's score on the sealed rows.
    pub score: f64,
    /// The result compared with the control, which takes the place of the baseline.
    pub lead: SealedResult,
    /// Whether the whole interval of the result's lead is above zero.
    pub beaten: bool,
}

impl NearestRow {
    pub(crate) fn of(phase: &Phase) -> Option<Self> {
        let pairs = phase.nearest_row.iter().zip(&phase.sealed_pairs);
        let pairs = pairs.map(|(control, pair)| Pair { incumbent: *control, ..pair.scores });
        let lead = SealedResult::compare(&Vec::from_iter(pairs))?;
        Some(Self { score: lead.baseline, lead, beaten: lead.low > 0.0 })
    }
}

impl fmt::Display for NearestRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finding = match self.lead {
            _ if self.beaten => "The result beats it",
            SealedResult { gain: ..=0.0, .. } => "The result does not beat it",
            _ => "The result is not shown to beat it",
        };
        let Self { score, lead, .. } = self;
        write!(
            f,
            "copying the nearest training row's answer scores {score:.2}, with no model. {finding}: {lead}"
        )
    }
}
