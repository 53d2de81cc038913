//! Experiment design: a plan is run on a simulated system, and a metric on hidden detectors.

mod ablation;
mod metric;

rase_sdk::export_tasks!(ablation::Ablation, metric::Metric);

const CATEGORY: &str = "experiment-design";
