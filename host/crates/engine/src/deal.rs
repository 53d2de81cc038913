//! Dealing instances to the splits, so that no prompt or group is ever in two.
//!
//! A generated instance belongs to the split that its hash names, in every run and for every
//! seed. The user's rows are shuffled by the seed and cut.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use rand::{Rng, seq::SliceRandom};
use rase_core::{
    Digest, Instance, Level, Source, seeded_rng,
    split::{Case, Split, SplitName, Training},
    text::one_line,
};

use crate::{Failure, Task};

/// With fewer different rows than this, there is nothing to learn from and test on.
pub const LEAST_ROWS: usize = 10;
/// With fewer, the gate's rows go to the sealed test.
const ROWS_FOR_A_GATE: usize = 600;
const TRAINING_SHARE: f64 = 0.4;
const HELD_OUT_SHARE: f64 = 0.3;
/// After this many seeds without a fresh instance, a task has run out.
const MOST_DRAWS: usize = 300;

/// How many different rows each split has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowCounts {
    pub training: usize,
    pub held_out: usize,
    pub sealed: usize,
}

pub struct Dealer {
    tasks: Vec<Arc<dyn Task>>,
    transfer_tasks: Vec<Arc<dyn Task>>,
    rows: Option<HashMap<SplitName, Vec<Instance>>>,
    seed: u64,
    level: Level,
    /// The longest of a few prompts.
    prompt_bytes: usize,
    dealt: HashMap<SplitName, usize>,
    /// The split of every prompt and group that was dealt.
    used: HashMap<Digest, SplitName>,
}

fn prompt_hash(instance: &Instance) -> Digest {
    Digest::of(&("prompt", one_line(&instance.prompt).to_lowercase()))
}

/// What a test counts once.
fn unit_hash(task: &str, instance: &Instance) -> Digest {
    instance.group.as_ref().map_or_else(|| prompt_hash(instance), |g| Digest::of(&(task, g)))
}

fn home_of(unit: Digest) -> SplitName {
    match unit.as_fraction() {
        x if x < TRAINING_SHARE => SplitName::Training,
        x if x < TRAINING_SHARE + HELD_OUT_SHARE => SplitName::HeldOut,
        _ => SplitName::Sealed,
    }
}

impl Dealer {
    /// Checks that each task can fill every split.
    pub async fn generating(
        tasks: Vec<Arc<dyn Task>>,
        transfer_tasks: Vec<Arc<dyn Task>>,
        seed: u64,
        level: Level,
    ) -> Result<Self, Failure> {
        let (dealt, used) = Default::default();
        let mut dealer =
            Self { tasks, transfer_tasks, rows: None, seed, level, prompt_bytes: 0, dealt, used };
        for task in &dealer.tasks {
            for split in [SplitName::Training, SplitName::HeldOut, SplitName::Sealed] {
                let Some(instance) =
                    dealer.draw(task.as_ref(), split, usize::MAX, |_| true).await?
                else {
                    let fault = "has too few different instances for three splits".to_owned();
                    return Err(Failure::Task { task: task.info().id.clone(), fault });
                };
                dealer.prompt_bytes = dealer.prompt_bytes.max(instance.prompt.len());
            }
        }
        Ok(dealer)
    }

    /// Of rows that share a prompt, the first stands for all. A group keeps all its rows in
    /// training, and one in a test.
    pub fn of_rows(scorer: Arc<dyn Task>, rows: Vec<Instance>, seed: u64, level: Level) -> Self {
        let prompt_bytes = rows.iter().take(20).map(|row| row.prompt.len()).max().unwrap_or(0);
        let mut prompts = HashSet::new();
        let mut units: HashMap<Digest, Vec<Instance>> = HashMap::new();
        for row in rows.into_iter().filter(|row| prompts.insert(prompt_hash(row))) {
            units.entry(unit_hash(&scorer.info().id, &row)).or_default().push(row);
        }
        let mut units: Vec<(Digest, Vec<Instance>)> = units.into_iter().collect();
        units.sort_by_cached_key(|(unit, _)| Digest::of(&(seed, unit)));
        let share = |part: f64| (units.len() as f64 * part).round() as usize;
        let training = share(TRAINING_SHARE);
        let held_out = if units.len() < ROWS_FOR_A_GATE { 0 } else { share(HELD_OUT_SHARE) };
        let mut splits: HashMap<SplitName, Vec<Instance>> = HashMap::new();
        for (place, (unit, mut members)) in units.into_iter().enumerate() {
            members.shuffle(&mut seeded_rng(&(seed, unit)));
            let (split, kept) = match place {
                _ if place < training => (SplitName::Training, members.len()),
                _ if place < training + held_out => (SplitName::HeldOut, 1),
                _ => (SplitName::Sealed, 1),
            };
            splits.entry(split).or_default().extend(members.into_iter().take(kept));
        }
        let (transfer_tasks, dealt, used) = Default::default();
        Self {
            tasks: vec![scorer],
            transfer_tasks,
            rows: Some(splits),
            seed,
            level,
            prompt_bytes,
            dealt,
            used,
        }
    }

    pub fn prompt_bytes(&self) -> usize {
        self.prompt_bytes
    }

    pub fn row_counts(&self) -> Option<RowCounts> {
        let rows = self.rows.as_ref()?;
        let count = |split| rows.get(&split).map_or(0, Vec::len);
        Some(RowCounts {
            training: count(SplitName::Training),
            held_out: count(SplitName::HeldOut),
            sealed: count(SplitName::Sealed),
        })
    }

    pub(crate) fn all_tasks(&self) -> impl Iterator<Item = &Arc<dyn Task>> {
        self.tasks.iter().chain(&self.transfer_tasks)
    }

    /// Up to `count` different cases, taking the tasks in turn. They are fresh while fresh ones
    /// last, and never one of the prompts to `avoid`.
    pub(crate) async fn training(
        &mut self,
        count: usize,
        avoid: &HashSet<&str>,
    ) -> Result<Vec<Case<Training>>, Failure> {
        let mut cases: Vec<Case<Training>> = Vec::new();
        let tries = self.row_counts().map_or(count, |rows| rows.training);
        for _ in 0..tries {
            if cases.len() == count {
                break;
            }
            let is_allowed = |instance: &Instance| {
                !avoid.contains(instance.prompt.as_str())
                    && cases.iter().all(|case| case.instance.prompt != instance.prompt)
            };
            let next = self.next::<Training>(is_allowed).await?;
            cases.extend(next);
        }
        Ok(cases)
    }

    /// Cases that were never dealt before. Fewer than `count` only where the split has run out.
    pub(crate) async fn fresh<S: Split>(&mut self, count: usize) -> Result<Vec<Case<S>>, Failure> {
        let mut cases = Vec::new();
        while cases.len() < count
            && let Some(case) = self.next::<S>(|_| true).await?
        {
            cases.push(case);
        }
        Ok(cases)
    }

    async fn next<S: Split>(
        &mut self,
        is_allowed: impl Fn(&Instance) -> bool,
    ) -> Result<Option<Case<S>>, Failure> {
        let split = S::NAME;
        let dealt = self.dealt.entry(split).or_default();
        let place = std::mem::replace(dealt, *dealt + 1);
        let may_repeat = split == SplitName::Training;
        if let Some(rows) = &self.rows {
            let rows = rows.get(&split).map_or(&[][..], Vec::as_slice);
            let row = rows.get(if may_repeat { place % rows.len().max(1) } else { place });
            let case = |row: &Instance| Case::new(&self.tasks[0].info().id, row.clone());
            return Ok(row.filter(|row| is_allowed(row)).map(case));
        }
        let task = match split {
            SplitName::Training => &self.tasks[place % self.tasks.len()],
            SplitName::Transfer => &self.transfer_tasks[place % self.transfer_tasks.len()],
            // In a test, tasks in turn would let a run of one task's wins pass for a mean gain.
            SplitName::HeldOut | SplitName::Sealed => {
                let mut rng = seeded_rng(&("task", self.seed, split, place));
                &self.tasks[rng.random_range(0..self.tasks.len() as u32) as usize]
            }
        };
        let id = task.info().id.clone();
        let hashes = |instance: &Instance| [prompt_hash(instance), unit_hash(&id, instance)];
        let homes =
            |instance: &Instance| hashes(instance).map(|hash| self.used.get(&hash).copied());
        let is_fresh = |instance: &Instance| is_allowed(instance) && homes(instance) == [None; 2];
        let mut instance = self.draw(task.as_ref(), split, place, is_fresh).await?;
        if instance.is_none() && may_repeat {
            let is_ours = |instance: &Instance| {
                is_allowed(instance) && homes(instance).iter().flatten().all(|home| *home == split)
            };
            instance = self.draw(task.as_ref(), split, place, is_ours).await?;
        }
        let Some(instance) = instance else { return Ok(None) };
        self.used.extend(hashes(&instance).map(|hash| (hash, split)));
        Ok(Some(Case::new(id, instance)))
    }

    async fn draw(
        &self,
        task: &dyn Task,
        split: SplitName,
        place: usize,
        is_wanted: impl Fn(&Instance) -> bool,
    ) -> Result<Option<Instance>, Failure> {
        const MOST_FAULTS: usize = 5;
        let id = &task.info().id;
        let mut faults = 0;
        for attempt in 0..MOST_DRAWS {
            let seed = Digest::of(&("instance", self.seed, split, place, attempt)).as_u64();
            match task.generate(&Source::Drawn { seed, level: self.level }).await {
                Ok(instance) => {
                    faults = 0;
                    let belongs =
                        split == SplitName::Transfer || home_of(unit_hash(id, &instance)) == split;
                    if belongs && is_wanted(&instance) {
                        return Ok(Some(instance));
                    }
                }
                Err(_) if faults < MOST_FAULTS => faults += 1,
                Err(fault) => {
                    let fault = format!("cannot generate an instance: {fault}");
                    return Err(Failure::Task { task: id.clone(), fault });
                }
            }
        }
        Ok(None)
    }
}
