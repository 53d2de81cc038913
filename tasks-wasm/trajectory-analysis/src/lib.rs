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

/// Rescales `f1` so that a random choice of as many claims gets about 0, and a right answer still 1.
/// `options` is the number of possible claims.
fn above_chance(f1: f64, claimed: usize, truth: usize, options: usize) -> f64 {
    let hits_by_chance = (claimed.min(options) * truth) as f64 / options as f64;
    let chance = 2.0 * hits_by_chance / (claimed + truth) as f64;
    ((f1 - chance) / (1.0 - chance)).max(0.0)
}

/// Naming most steps is no answer, and the truth is never most of them.
fn is_scattershot(claimed_steps: usize, steps: usize) -> bool {
    2 * claimed_steps > steps
}

#[test]
fn an_answer_no_better_than_chance_scores_nothing() {
    // Four of twelve at random hit one of three on average.
    assert_eq!(above_chance(2.0 / 7.0, 4, 3, 12), 0.0);
    assert_eq!(above_chance(1.0, 3, 3, 12), 1.0);
    assert!((above_chance(4.0 / 6.0, 3, 3, 12) - 5.0 / 9.0).abs() < 1e-12);
}
