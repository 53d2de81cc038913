//! Experiment design: plans and metrics, checked against the scenario that they are for.

mod ablation;
mod conditions;
mod formula;
mod metric;

rase_sdk::export_tasks!(ablation::Ablation, metric::Metric);

const CATEGORY: &str = "experiment-design";
