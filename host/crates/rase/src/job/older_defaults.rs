//! The defaults of loop versions 1 and 2.
//!
//! An experiment that began under them keeps them for its remaining runs, so that all of its runs
//! have the same settings, splits and test sizes.

use rase_engine::{DEFAULT_PATIENCE, Preset};
use rase_record::Settings;

use crate::spec::RunSpec;

fn is_starter(spec: &RunSpec) -> bool {
    spec.tasks.suite.as_deref() == Some("starter")
}

/// The shares of the budget, and the number of generations.
pub(super) fn budget(spec: &RunSpec) -> (Preset, u32) {
    match is_starter(spec) {
        true => (Preset { calls: 450, sealed_calls: 120, gate_calls: 80 }, 2),
        false => (Preset { calls: 1500, sealed_calls: 300, gate_calls: 300 }, 10),
    }
}

pub(super) fn apply(settings: Settings, spec: &RunSpec) -> Settings {
    Settings {
        patience: spec.search.patience.unwrap_or(DEFAULT_PATIENCE),
        brief: is_starter(spec),
        split: settings.split.filter(|_| spec.tasks.split.is_some()),
        retrieval: false,
        widens_population: false,
        finds_copies: false,
        ..settings
    }
}
