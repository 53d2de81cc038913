//! Drawing instances for the splits, so that no prompt or group is ever in two.
//!
//! A generated instance belongs to the split that its hash names, in every run and for every
//! seed. The user's rows are shuffled by the seed and cut.

use std::{collections::HashMap, sync::Arc};

use rand::Rng;
use rase_core::{
    Bank, Digest, Fault, Instance, Level, Limit, RowSet, Source, Task, TaskSet, seeded_rng,
    split::{Case, HeldOut, Sealed, Split, SplitName, Training},
};
use rase_record::{Settings, Stratification};

use super::{
    bank,
    identity::{UsedInstances, home_of, prompt_hash, unit_hash},
    rows::{RowCounts, Rows},
};
use crate::error::RunError;

/// After this many seeds without a fresh instance, a task has run out.
const MAX_DRAWS: usize = 300;
/// After this many seeds, training may repeat an instance, so that a long run does not hunt for the
/// last fresh ones.
const DRAWS_BEFORE_A_REPEAT: usize = 6;

pub struct Sampler {
    tasks: TaskSet,
    rows: Option<Rows>,
    seed: u64,
    sealed_seed: u64,
    pub(crate) level: Level,
    /// The sizes of a few sample prompts, in bytes.
    prompt_sizes: Vec<usize>,
    drawn: HashMap<SplitName, usize>,
    drawn_for_protection: usize,
    /// The split of every prompt and group that was drawn, by its hash.
    used: HashMap<Digest, SplitName>,
    used_by_older_loop: UsedInstances,
}

/// The part of a sampler that the search may use.
pub(crate) struct TrainingSampler<'s>(&'s mut Sampler);

impl TrainingSampler<'_> {
    pub async fn draw(&mut self, count: usize) -> Result<Vec<Case<Training>>, RunError> {
        self.0.training(count).await
    }
}

impl Sampler {
    pub(crate) fn for_training(&mut self) -> TrainingSampler<'_> {
        TrainingSampler(self)
    }

    /// Checks that each task that generates its instances can fill every split.
    pub async fn new(
        tasks: TaskSet,
        rows: Option<RowSet>,
        settings: &Settings,
    ) -> Result<Self, RunError> {
        let lengths = rows.iter().flat_map(|set| &set.rows).take(20).map(|row| row.prompt.len());
        let mut sampler = Self {
            prompt_sizes: lengths.collect(),
            rows: rows.map(|rows| Rows::cut(&tasks.trained[0].info().id, rows, settings)),
            tasks,
            seed: settings.seed,
            sealed_seed: settings.sealed_seed,
            level: settings.level.unwrap_or(Level::Medium),
            drawn: HashMap::new(),
            drawn_for_protection: 0,
            used: HashMap::new(),
            used_by_older_loop: UsedInstances::default(),
        };
        let generating = sampler.tasks.trained.iter().filter(|_| sampler.rows.is_none());
        for task in generating.chain(&sampler.tasks.protected) {
            for split in [SplitName::Training, SplitName::HeldOut, SplitName::Sealed] {
                let Some(instance) =
                    sampler.draw(task.as_ref(), split, usize::MAX, |_, _| true).await?
                else {
                    let fault = "has too few different instances for three splits".to_owned();
                    return Err(RunError::Task { task: task.info().id.clone(), fault });
                };
                sampler.prompt_sizes.push(instance.prompt.len());
            }
        }
        Ok(sampler)
    }

    /// The sampler for a document. It has one instance, which every draft is judged on, and no test.
    pub fn of_one_instance(task: Arc<dyn Task>, instance: Instance) -> Self {
        Self {
            tasks: TaskSet::trained_on(vec![task]),
            prompt_sizes: vec![instance.prompt.len()],
            rows: Some(Rows::of_training(instance)),
            seed: 0,
            sealed_seed: 0,
            level: Level::Medium,
            drawn: HashMap::new(),
            drawn_for_protection: 0,
            used: HashMap::new(),
            used_by_older_loop: UsedInstances::default(),
        }
    }

    /// Continues after an older loop, which drew `training_drawn` training instances.
    pub(crate) fn continue_after(&mut self, used: UsedInstances, training_drawn: usize) {
        let scorer = &self.tasks.trained[0].info().id;
        if let Some(rows) = &mut self.rows {
            rows.retain(|split, row| !used.excludes(split, scorer, row));
        }
        self.drawn.insert(SplitName::Training, training_drawn);
        self.used_by_older_loop = used;
    }

    /// The sizes of a few sample prompts, in bytes.
    pub fn prompt_sizes(&self) -> &[usize] {
        &self.prompt_sizes
    }

    pub fn row_counts(&self) -> Option<RowCounts> {
        self.rows.as_ref().map(|rows| rows.counts)
    }

    /// The training rows whose answers the scorer reveals, if there are any.
    pub async fn training_bank(&self) -> Option<Bank> {
        bank::of_rows(&self.tasks.trained[0], self.rows.as_ref()?.of(SplitName::Training)).await
    }

    pub(crate) fn sealed_strata(&self) -> Stratification {
        let by_label = |rows: &Rows| Stratification::Label { rows: rows.sealed_from };
        self.rows.as_ref().map_or(Stratification::Task, by_label)
    }

    /// The rows that a test draws from, if the run has rows.
    pub fn sealed_rows(&self) -> Option<&[Instance]> {
        Some(self.rows.as_ref()?.of(SplitName::Sealed))
    }

    /// A row that may be shown to the user.
    pub fn first_training_row(&self) -> Option<&Instance> {
        self.rows.as_ref()?.of(SplitName::Training).first()
    }

    /// The first `count` training rows, which the baseline has already run, skipping the prompts in
    /// `avoid`.
    pub(crate) fn rows_to_review(&self, count: usize, avoid: &[&str]) -> Vec<Case<Training>> {
        let rows = self.rows.iter().flat_map(|rows| rows.of(SplitName::Training));
        let rows = rows.filter(|row| !avoid.contains(&row.prompt.as_str())).take(count);
        rows.map(|row| Case::new(&self.tasks.trained[0].info().id, row.clone())).collect()
    }

    /// The controls (other views) of `cases`, and for each the index of its case.
    pub(crate) fn controls(&self, cases: &[Case<Sealed>]) -> (Vec<usize>, Vec<Case<Sealed>>) {
        let views = cases.iter().enumerate().flat_map(|(place, case)| {
            let controls = self.rows.iter().flat_map(|rows| rows.controls_of(&case.instance));
            controls.map(move |control| (place, Case::new(&case.task, control.clone())))
        });
        views.unzip()
    }

    pub(crate) fn all_tasks(&self) -> impl Iterator<Item = &Arc<dyn Task>> {
        self.tasks.all()
    }

    /// Draws up to `count` different training cases, taking the tasks in turn. They are fresh while
    /// fresh ones are easy to find.
    async fn training(&mut self, count: usize) -> Result<Vec<Case<Training>>, RunError> {
        let mut cases: Vec<Case<Training>> = Vec::new();
        for _ in 0..self.row_counts().map_or(count, |rows| rows.training.min(count)) {
            let is_new = |new: &Case<Training>| {
                cases.iter().all(|case| case.instance.prompt != new.instance.prompt)
            };
            let next = self.next::<Training>().await?.filter(is_new);
            cases.extend(next);
        }
        Ok(cases)
    }

    /// Draws cases that were never drawn before. Returns fewer than `count` only if the split runs
    /// out.
    pub(crate) async fn fresh<S: Split>(&mut self, count: usize) -> Result<Vec<Case<S>>, RunError> {
        let mut cases = Vec::new();
        while cases.len() < count
            && let Some(case) = self.next::<S>().await?
        {
            cases.push(case);
        }
        Ok(cases)
    }

    /// Fresh cases of one protected task.
    pub(crate) async fn protected(
        &mut self,
        id: &str,
        count: usize,
    ) -> Result<Vec<Case<HeldOut>>, RunError> {
        let mut cases = Vec::new();
        let task = self.tasks.protected.iter().find(|task| task.info().id == id).cloned();
        while let Some(task) = task.clone().filter(|_| cases.len() < count) {
            // Counting down keeps these indices apart from those of the gate's own cases.
            self.drawn_for_protection += 1;
            let place = u32::MAX as usize - self.drawn_for_protection;
            let Some(case) = self.generate(task, place).await? else { break };
            cases.push(case);
        }
        Ok(cases)
    }

    async fn next<S: Split>(&mut self) -> Result<Option<Case<S>>, RunError> {
        let split = S::NAME;
        let drawn = self.drawn.entry(split).or_default();
        let place = std::mem::replace(drawn, *drawn + 1);
        let TaskSet { trained, transfer, .. } = &self.tasks;
        let task = match (split, &self.rows) {
            (SplitName::Transfer, _) => &transfer[place % transfer.len()],
            (_, Some(rows)) => {
                let row = rows.get(split, place);
                return Ok(row.map(|row| Case::new(&trained[0].info().id, row.clone())));
            }
            (SplitName::Training, None) => &trained[place % trained.len()],
            (SplitName::Sealed, None) => {
                let first = Digest::of(&("first task", self.sealed_seed)).as_u64() as u32 as usize;
                &trained[(first % trained.len() + place) % trained.len()]
            }
            // The gate may stop at any pair. In a fixed order, a streak of one task's wins could
            // pass for a mean gain.
            (SplitName::HeldOut, None) => {
                let mut rng = seeded_rng(&("task", self.seed_of(split), split, place));
                &trained[rng.random_range(0..trained.len() as u32) as usize]
            }
        };
        self.generate(task.clone(), place).await
    }

    fn seed_of(&self, split: SplitName) -> u64 {
        if split == SplitName::Sealed { self.sealed_seed } else { self.seed }
    }

    async fn generate<S: Split>(
        &mut self,
        task: Arc<dyn Task>,
        place: usize,
    ) -> Result<Option<Case<S>>, RunError> {
        let split = S::NAME;
        let id = task.info().id.clone();
        let hashes = |instance: &Instance| [prompt_hash(instance), unit_hash(&id, instance)];
        let earlier_splits =
            |instance: &Instance| hashes(instance).map(|hash| self.used.get(&hash).copied());
        let is_wanted = |instance: &Instance, attempt: usize| {
            let may_repeat = split == SplitName::Training && attempt >= DRAWS_BEFORE_A_REPEAT;
            let mut earlier_splits = earlier_splits(instance).into_iter().flatten();
            !self.used_by_older_loop.excludes(split, &id, instance)
                && earlier_splits.all(|earlier| may_repeat && earlier == split)
        };
        let instance = self.draw(task.as_ref(), split, place, is_wanted).await?;
        let Some(instance) = instance else { return Ok(None) };
        self.used.extend(hashes(&instance).map(|hash| (hash, split)));
        Ok(Some(Case::new(id, instance)))
    }

    async fn draw(
        &self,
        task: &dyn Task,
        split: SplitName,
        place: usize,
        is_wanted: impl Fn(&Instance, usize) -> bool,
    ) -> Result<Option<Instance>, RunError> {
        const MAX_FAULTS: usize = 5;
        let id = &task.info().id;
        let mut faults = 0;
        for attempt in 0..MAX_DRAWS {
            let seed =
                Digest::of(&("instance", self.seed_of(split), split, place, attempt)).as_u64();
            match task.generate(&Source::Drawn { seed, level: self.level }).await {
                Ok(instance) => {
                    faults = 0;
                    let belongs =
                        split == SplitName::Transfer || home_of(unit_hash(id, &instance)) == split;
                    if belongs && is_wanted(&instance, attempt) {
                        return Ok(Some(instance));
                    }
                }
                // A timeout depends on the machine, so skipping it would change the instances.
                Err(fault)
                    if faults < MAX_FAULTS && !matches!(fault, Fault::Limit(Limit::Time(_))) =>
                {
                    faults += 1
                }
                Err(fault) => {
                    let fault = format!("cannot generate an instance: {fault}");
                    return Err(RunError::Task { task: id.clone(), fault });
                }
            }
        }
        Ok(None)
    }
}
