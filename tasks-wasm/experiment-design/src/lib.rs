//! Experiment design: plans and metrics, checked against the scenario that they are for.

mod ablation;
mod formula;
mod metric;
mod removals;

rase_sdk::export_tasks!(ablation::Ablation, metric::Metric);

const CATEGORY: &str = "experiment-design";
