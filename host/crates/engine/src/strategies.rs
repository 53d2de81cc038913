//! The list of strategies and what each costs, from `prompts/strategies.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

use rase_record::{Pipeline, ProposerKind, Rates, Settings};
use serde::{Deserialize, Serialize};

pub(crate) const FILE: &str = include_str!("../prompts/strategies.toml");

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StrategyInfo {
    pub id: String,
    pub summary: String,
    pub guard: String,
    #[serde(default)]
    pub papers: Vec<String>,
    /// The number of candidates per generation, if the strategy ignores `--population`.
    pub candidates: Option<usize>,
    /// The maximum number of calls for one candidate.
    pub calls_for_a_candidate: u64,
    #[serde(default)]
    pub calls_for_a_generation: u64,
    #[serde(default, skip_serializing)]
    pub(crate) prompts: BTreeMap<String, String>,
}

/// All shipped strategies, the default first.
pub fn strategies() -> &'static [StrategyInfo] {
    #[derive(Deserialize)]
    struct File {
        strategies: Vec<StrategyInfo>,
    }
    static PARSED: LazyLock<File> =
        LazyLock::new(|| toml::from_str(FILE).expect("the shipped strategies parse"));
    &PARSED.strategies
}

pub(crate) fn info(proposing: &ProposerKind) -> Option<&'static StrategyInfo> {
    let ProposerKind::Strategy { id } = proposing else { return None };
    strategies().iter().find(|info| info.id == *id)
}

pub(crate) fn rates(settings: &Settings) -> Rates {
    let Pipeline { solving, proposing } = &settings.machinery;
    let (candidate, generation) = match proposing {
        ProposerKind::Component { calls, .. } | ProposerKind::Script { calls, .. } => {
            (0, (*calls).into())
        }
        _ => {
            let info = info(proposing).unwrap_or(&strategies()[0]);
            (info.calls_for_a_candidate, info.calls_for_a_generation)
        }
    };
    let trial = settings.calls_for_a_trial(solving).into();
    Rates { trial, candidate, generation, spare: settings.probing.map_or(0, |it| it.spare_calls) }
}

pub(crate) fn candidates(proposing: &ProposerKind, population: usize) -> usize {
    info(proposing).and_then(|info| info.candidates).unwrap_or(population)
}
