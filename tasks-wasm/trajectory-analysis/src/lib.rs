//! Trajectory analysis: reading a trace of reasoning for what is wrong or needless in it.

mod faults;
mod mentions;
mod redundancy;
mod trace;

use std::collections::BTreeSet;

rase_sdk::export_tasks!(faults::Faults, redundancy::Redundancy);

const CATEGORY: &str = "trajectory-analysis";

struct Overlap {
    precision: f64,
    recall: f64,
    f1: f64,
}

impl Overlap {
    fn of<T: Ord>(claimed: &BTreeSet<T>, truth: &BTreeSet<T>) -> Self {
        let hits = claimed.intersection(truth).count() as f64;
        let share = |size: usize| hits / size.max(1) as f64;
        let f1 = 2.0 * share(claimed.len() + truth.len());
        Self { precision: share(claimed.len()), recall: share(truth.len()), f1 }
    }
}

/// Plain F1 would pay about a half for naming every step. The truth is never most of them.
fn is_scattershot(claimed_steps: usize, steps: usize) -> bool {
    2 * claimed_steps > steps
}
