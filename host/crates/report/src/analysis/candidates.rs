//! Every proposal, and how often those of each origin beat their parents.

use std::fmt;

use rase_core::{Digest, stats::Estimate};
use rase_record::{Method, Placing, Rejection};
use schemars::JsonSchema;
use serde::Serialize;

use super::Figure;
use crate::{Branch, Fate, Generation, History};

/// The largest gain that is treated as a tie with rounding error.
const TIE_TOLERANCE: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Debated,
    /// The proposal was written with no debate before it.
    Undebated,
    Examples,
    /// Another operator that needs no writer made the proposal.
    Unwritten,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Candidate {
    pub generation: u32,
    /// The candidate's id, or `None` if the proposal was rejected.
    pub id: Option<Digest>,
    pub parent: Digest,
    pub method: Method,
    pub origin: Origin,
    /// The version of the improver that wrote the proposal.
    pub improver: u32,
    pub fate: Fate,
    pub rejection: Option<Rejection>,
    /// The candidate's estimated score or, under an older loop, its score in the race.
    pub score: Option<f64>,
    /// The gain on the instances that both the candidate and its parent ran. It is `None` if
    /// there are none.
    pub gain_over_parent: Option<f64>,
    pub shared_instances: usize,
}

impl Candidate {
    pub(crate) fn of(branch: &Branch, generation: &Generation) -> Self {
        let Branch { id, proposal, against_parent } = branch;
        Self {
            generation: generation.number,
            id: *id,
            parent: proposal.parent,
            method: proposal.method,
            origin: match proposal.method {
                Method::Examples => Origin::Examples,
                method if !method.is_written() => Origin::Unwritten,
                _ if generation.debate_behind(branch).is_empty() => Origin::Undebated,
                _ => Origin::Debated,
            },
            improver: proposal.improver,
            fate: generation.fate(branch),
            rejection: proposal.rejection,
            score: generation.placing(branch).map(Placing::comparable_score),
            gain_over_parent: against_parent.map(|gain| gain.mean),
            shared_instances: against_parent.map_or(0, |gain| gain.n),
        }
    }

    pub(crate) fn all_of(history: &History) -> Vec<Self> {
        let of_generation = |generation: &Generation| {
            Vec::from_iter(generation.branches.iter().map(|branch| Self::of(branch, generation)))
        };
        history.generations.iter().flat_map(of_generation).collect()
    }

    pub(crate) fn beat_parent(&self) -> Option<bool> {
        self.gain_over_parent.map(|gain| gain > TIE_TOLERANCE)
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Tally {
    pub origin: Origin,
    pub proposed: usize,
    /// The number of proposals that became candidates.
    pub usable: usize,
    /// The number of candidates that ran the same instances as their parents.
    pub compared: usize,
    pub beat_parent: usize,
    /// The share of the compared candidates that beat their parents.
    pub share: Option<Figure>,
}

impl Tally {
    pub(super) fn by_origin(candidates: &[Candidate]) -> Vec<Self> {
        let tally = |origin| {
            let of_origin =
                || candidates.iter().filter(move |candidate| candidate.origin == origin);
            let wins = || of_origin().filter_map(Candidate::beat_parent);
            Self {
                origin,
                proposed: of_origin().count(),
                usable: of_origin().filter(|candidate| candidate.id.is_some()).count(),
                compared: wins().count(),
                beat_parent: wins().filter(|won| *won).count(),
                share: Estimate::of_scores(wins().map(f64::from)).map(Figure::from),
            }
        };
        let tallies =
            [Origin::Debated, Origin::Undebated, Origin::Examples, Origin::Unwritten].map(tally);
        tallies.into_iter().filter(|tally| tally.proposed > 0).collect()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Debated => "debated",
            Self::Undebated => "not debated",
            Self::Examples => "worked examples",
            Self::Unwritten => "no writer",
        })
    }
}
