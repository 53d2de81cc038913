//! When two instances count as the same, and which split a generated one belongs to.

use std::collections::HashSet;

use rase_core::{Digest, Instance, split::SplitName, text::one_line};

const TRAINING_SHARE: f64 = 0.4;
const HELD_OUT_SHARE: f64 = 0.3;

pub(super) fn prompt_hash(instance: &Instance) -> Digest {
    Digest::of(&("prompt", one_line(&instance.prompt).to_lowercase()))
}

/// The hash of the unit that a test counts once: the instance's group, or else its prompt.
pub(super) fn unit_hash(task: &str, instance: &Instance) -> Digest {
    instance.group.as_ref().map_or_else(|| prompt_hash(instance), |g| Digest::of(&(task, g)))
}

pub(super) fn home_of(unit: Digest) -> SplitName {
    match unit.as_fraction() {
        x if x < TRAINING_SHARE => SplitName::Training,
        x if x < TRAINING_SHARE + HELD_OUT_SHARE => SplitName::HeldOut,
        _ => SplitName::Sealed,
    }
}

/// The instances that a run used under an older loop, whose order of drawing is not known.
#[derive(Debug, Default)]
pub(crate) struct UsedInstances {
    /// The hashes of every prompt and group that was scored.
    asked: HashSet<Digest>,
    /// The hashes of those among them that a test used.
    tested: HashSet<Digest>,
    unscored_turns: Vec<String>,
}

impl UsedInstances {
    pub fn add_trial(&mut self, task: &str, instance: &Instance, is_test: bool) {
        let hashes = [prompt_hash(instance), unit_hash(task, instance)];
        self.asked.extend(hashes);
        self.tested.extend(hashes.into_iter().filter(|_| is_test));
    }

    /// Adds the last turn of a call that led to no trial, as when a run stopped in a test.
    pub fn add_unscored_turn(&mut self, turn: String) {
        self.unscored_turns.push(turn);
    }

    /// Whether `split` must not take this instance.
    pub(super) fn excludes(&self, split: SplitName, task: &str, instance: &Instance) -> bool {
        let is_test = matches!(split, SplitName::HeldOut | SplitName::Sealed);
        if is_test && self.unscored_turns.iter().any(|turn| is_asked_in(turn, instance)) {
            return true;
        }
        let used = if is_test { &self.asked } else { &self.tested };
        !used.is_empty()
            && (used.contains(&prompt_hash(instance)) || used.contains(&unit_hash(task, instance)))
    }
}

/// A skill may wrap the prompt in its own text, or fill its placeholders with the row's cells.
fn is_asked_in(turn: &str, instance: &Instance) -> bool {
    let cells = instance.row.as_ref().map_or(&[][..], |row| &row.cells);
    let has_cells = !cells.is_empty() && cells.iter().all(|cell| turn.contains(&cell.value));
    has_cells || turn.contains(instance.prompt.trim())
}
