//! The names within an experiment's folder that readers of runs also need.

use std::path::Path;

pub const EXPERIMENT_DESIGN: &str = "experiment.json";
pub const EXPERIMENT_RUNS: &str = "runs";

pub fn is_experiment(folder: &Path) -> bool {
    folder.join(EXPERIMENT_DESIGN).exists()
}
