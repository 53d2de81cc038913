//! Cutting the user's rows into splits.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use rand::seq::SliceRandom;
use rase_core::{Digest, Instance, RowSet, seeded_rng, split::SplitName};
use rase_record::{Evaluation, Job, RowShares, RowSplit, Settings};

use super::{
    identity::{prompt_hash, unit_hash},
    near_copies,
};

/// The minimum number of distinct rows. Fewer are not enough both to learn from and to test on.
pub const MIN_ROWS: usize = 5;
/// With fewer rows or groups than this, the gate's share goes to the sealed test.
const MIN_ROWS_FOR_GATE: usize = 600;

/// The number of rows in each split, and of those left out for each reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RowCounts {
    pub training: usize,
    pub held_out: usize,
    pub sealed: usize,
    /// The number of controls that belong to the sealed rows.
    pub controls: usize,
    /// The rows left out because an earlier row has the same input.
    pub repeats: usize,
    /// How many of the repeats have another target.
    pub conflicts: usize,
    /// The numbers of the first two rows that share an input and differ in their target.
    pub first_conflict: Option<[usize; 2]>,
    /// The rows that joined the group of an earlier one, of which they are near-copies.
    pub near_copies: usize,
    /// The rows left out because a later split's own file has their input or their group.
    pub overlaps: usize,
    /// The rows left out because a test takes only one row of each group.
    pub spare: usize,
    /// The rows left out of `eval` because a skill shows them, or a search has seen them. For a
    /// challenger, this counts the sealed rows that it shows.
    pub shown: usize,
}

impl RowCounts {
    /// About how many controls `pairs` sealed rows have.
    pub fn controls_for(&self, pairs: usize) -> usize {
        (self.controls * pairs).div_ceil(self.sealed.max(1))
    }
}

/// What a test counts once: a group, or a row that has none.
struct Unit {
    id: Digest,
    members: Vec<Instance>,
}

#[derive(Default)]
pub(super) struct Rows {
    splits: HashMap<SplitName, Vec<Instance>>,
    controls: HashMap<Option<usize>, Vec<Instance>>,
    pub counts: RowCounts,
    /// The number of rows or groups that the sealed ones were drawn from.
    pub sealed_from: usize,
}

fn shares(split: Option<RowSplit>, units: usize) -> RowShares {
    let [training, held_out, sealed] = match (split, units >= MIN_ROWS_FOR_GATE) {
        (Some(RowSplit::Given(shares)), _) => return shares,
        (Some(RowSplit::Auto), false) => [60, 0, 40],
        (Some(RowSplit::Auto), true) => [60, 15, 25],
        // A stored run must keep the splits that it started with.
        (None, false) => [40, 0, 60],
        (None, true) => [40, 30, 30],
    };
    RowShares { training, held_out, sealed }
}

impl Rows {
    /// Cuts `set` into splits. Only the sealed seed affects which rows are sealed.
    pub fn cut(scorer: &str, mut set: RowSet, settings: &Settings) -> Self {
        let Settings { seed, sealed_seed, .. } = *settings;
        let mut cut = Self::default();
        if settings.finds_copies {
            cut.counts.near_copies = near_copies::group(&mut set);
        }
        // The user's test file stays whole, so that their scores compare with others'.
        let mut taken = HashSet::new();
        let [mut sealed, mut held_out, mut training] = [set.sealed, set.held_out, set.rows]
            .map(|rows| units(scorer, rows, &mut taken, &mut cut.counts));

        let count = training.len();
        let shares = shares(settings.split, count);
        let share = |percent: u8| (count as f64 * (f64::from(percent) / 100.0)).round() as usize;
        let for_gate = if held_out.is_empty() { share(shares.held_out) } else { 0 };
        cut.sealed_from = if sealed.is_empty() { count } else { sealed.len() };
        if sealed.is_empty() {
            stratify(&mut training, ("sealed", sealed_seed));
            sealed = training.split_off(count.min(share(shares.training) + for_gate));
        }
        stratify(&mut training, ("training", seed));
        held_out.extend(training.split_off(training.len() - for_gate));

        let shown: HashSet<&String> = set.shown.iter().collect();
        if let Job::Evaluate(Evaluation { seen_rows, .. }) = settings.job() {
            sealed.extend(training.drain(..).chain(held_out.drain(..)));
            let is_shown = |row: &Instance| {
                shown.contains(&row.prompt)
                    || row.row_number().is_some_and(|n| seen_rows.contains(&n))
            };
            let left_out = sealed.extract_if(.., |unit| unit.members.iter().any(is_shown));
            cut.counts.shown = left_out.map(|unit| unit.members.len()).sum();
        } else if let Job::Challenge(_) = settings.job() {
            let rows = sealed.iter().flat_map(|unit| &unit.members);
            cut.counts.shown = rows.filter(|row| shown.contains(&row.prompt)).count();
        }
        cut.fill_split(SplitName::Training, training, seed);
        cut.fill_split(SplitName::HeldOut, held_out, seed);
        cut.fill_split(SplitName::Sealed, sealed, sealed_seed);
        for control in set.controls {
            cut.controls.entry(control.row_number()).or_default().push(control);
        }
        let controls = cut.of(SplitName::Sealed).iter().map(|row| cut.controls_of(row).len()).sum();
        let [training, held_out, sealed] =
            [SplitName::Training, SplitName::HeldOut, SplitName::Sealed].map(|s| cut.of(s).len());
        cut.counts = RowCounts { training, held_out, sealed, controls, ..cut.counts };
        cut
    }

    pub fn of_training(row: Instance) -> Self {
        let counts = RowCounts { training: 1, ..RowCounts::default() };
        Self {
            splits: HashMap::from([(SplitName::Training, vec![row])]),
            counts,
            ..Self::default()
        }
    }

    /// A group keeps all its rows in training, and one in a test.
    fn fill_split(&mut self, split: SplitName, mut units: Vec<Unit>, seed: u64) {
        let is_test = split != SplitName::Training;
        if split == SplitName::Sealed {
            stratify(&mut units, ("order", seed));
        } else if is_test {
            // The gate may stop at any pair, so no pair may depend on those before it.
            units.sort_by_key(|unit| unit.id);
            units.shuffle(&mut seeded_rng(&("order", split, seed)));
        }
        let mut rounds = Vec::new();
        for Unit { id, mut members } in units {
            if members.len() > 1 {
                members.shuffle(&mut seeded_rng(&(seed, id)));
            }
            if is_test {
                self.counts.spare += members.split_off(1).len();
            }
            rounds.extend(members.into_iter().enumerate());
        }
        // Interleave the groups, so that the search sees many groups instead of all of one.
        rounds.sort_by_key(|(round, _)| *round);
        self.splits.insert(split, rounds.into_iter().map(|(_, row)| row).collect());
    }

    pub fn retain(&mut self, keep: impl Fn(SplitName, &Instance) -> bool) {
        for (split, rows) in &mut self.splits {
            rows.retain(|row| keep(*split, row));
        }
    }

    pub fn of(&self, split: SplitName) -> &[Instance] {
        self.splits.get(&split).map_or(&[], Vec::as_slice)
    }

    /// The row at index `place` of a split. Only the training split wraps around at its end.
    pub fn get(&self, split: SplitName, place: usize) -> Option<&Instance> {
        let rows = self.of(split);
        rows.get(if split == SplitName::Training { place.checked_rem(rows.len())? } else { place })
    }

    pub fn controls_of(&self, row: &Instance) -> &[Instance] {
        self.controls.get(&row.row_number()).map_or(&[], Vec::as_slice)
    }
}

/// Groups rows into units, keeping only the first row with each prompt. `taken` has the prompts and
/// groups of the files read before, and this file's are added to it.
fn units(
    scorer: &str,
    rows: Vec<Instance>,
    taken: &mut HashSet<Digest>,
    counts: &mut RowCounts,
) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    let mut unit_indices: HashMap<Digest, usize> = HashMap::new();
    let mut prompt_indices: HashMap<Digest, (usize, usize)> = HashMap::new();
    for row in rows {
        let prompt = prompt_hash(&row);
        let id = if row.group.is_some() { unit_hash(scorer, &row) } else { prompt };
        if taken.contains(&prompt) || taken.contains(&id) {
            counts.overlaps += 1;
            continue;
        }
        match prompt_indices.entry(prompt) {
            Entry::Occupied(place) => {
                let &(unit, member) = place.get();
                let first = &units[unit].members[member];
                counts.repeats += 1;
                if first.key.to_lowercase() != row.key.to_lowercase() {
                    let numbers = first.row_number().zip(row.row_number()).map(Into::into);
                    counts.conflicts += 1;
                    counts.first_conflict = counts.first_conflict.or(numbers);
                }
            }
            Entry::Vacant(place) => {
                let unit = *unit_indices.entry(id).or_insert_with(|| {
                    units.push(Unit { id, members: Vec::with_capacity(1) });
                    units.len() - 1
                });
                place.insert((unit, units[unit].members.len()));
                units[unit].members.push(row);
            }
        }
    }
    taken.extend(prompt_indices.into_keys().chain(unit_indices.into_keys()));
    units
}

/// Shuffles `units` so that every stretch of them has each label in about its share of the whole.
fn stratify(units: &mut Vec<Unit>, salt: (&str, u64)) {
    units.sort_by_key(|unit| unit.id);
    units.shuffle(&mut seeded_rng(&salt));
    let mut strata: HashMap<Option<String>, Vec<Unit>> = HashMap::new();
    for unit in units.drain(..) {
        strata.entry(unit.members[0].variant.clone()).or_default().push(unit);
    }
    let mut placed: Vec<(f64, Unit)> = Vec::new();
    for (label, stratum) in strata {
        let (offset, size) = (Digest::of(&(salt, label)).as_fraction(), stratum.len() as f64);
        placed.extend((0..).zip(stratum).map(|(rank, u)| ((f64::from(rank) + offset) / size, u)));
    }
    placed.sort_by(|(at_a, a), (at_b, b)| at_a.total_cmp(at_b).then(a.id.cmp(&b.id)));
    units.extend(placed.into_iter().map(|(_, unit)| unit));
}
