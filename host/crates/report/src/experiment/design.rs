//! What is fixed when an experiment starts: `experiment.json`.

use std::collections::BTreeMap;

use rase_core::{Artifact, Budget, Digest, Runtime};
use rase_record::{DataSet, FrozenTask, Settings, Setup};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Design {
    pub format_version: u32,
    pub host_version: String,
    /// The version of the loop whose defaults the runs have. It is absent for versions 1 and 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_version: Option<u32>,
    pub name: String,
    pub simulated: bool,
    pub seeds: Vec<u64>,
    pub models: Vec<String>,
    /// The arms. The first is the one under test.
    pub arms: Vec<Arm>,
    /// The number of fresh starts from which each improver searches in the recursion test. With 0,
    /// the test is not run.
    pub starts: usize,
    pub terms: SharedConditions,
    /// For each kind of run, a hash of everything that determines it except its model.
    pub fingerprints: BTreeMap<String, Digest>,
    /// For each model, a hash of the flags that name its weights.
    pub weights: BTreeMap<String, Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Arm {
    pub name: String,
    /// A description of the arm.
    pub about: String,
    pub evolves_improver: bool,
}

/// The conditions that all runs share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SharedConditions {
    /// A description of the tasks.
    pub tasks: String,
    pub transfer_tasks: Vec<String>,
    pub budget: Budget,
    /// The budget of each run of the recursion test.
    pub recursion_budget: Option<Budget>,
    pub sealed_pairs: usize,
    /// The number of rows from which each seed draws its sealed instances, or `None` if the
    /// instances are generated.
    pub sealed_pool: Option<usize>,
}

impl SharedConditions {
    /// The share of the pool that each run is tested on.
    pub fn reuse(&self) -> f64 {
        self.sealed_pool.map_or(0.0, |pool| self.sealed_pairs as f64 / pool.max(1) as f64)
    }
}

/// The recorded inputs that determine a run, apart from its model.
pub struct RunInputs<'m> {
    pub settings: &'m Settings,
    pub baseline: &'m Artifact,
    pub tasks: Vec<FrozenTask>,
    pub data: Option<&'m DataSet>,
    pub limits: BTreeMap<String, u64>,
}

impl<'m> RunInputs<'m> {
    pub(super) fn of(setup: &'m Setup) -> Self {
        let Setup { settings, baseline, data, limits, .. } = setup;
        let tasks = setup.all_tasks().cloned().collect();
        Self { settings, baseline, tasks, data: data.as_ref(), limits: limits.clone() }
            .on(setup.runtime)
    }

    /// The default runtime is not named, so that an older experiment keeps its hash.
    #[must_use]
    pub fn on(mut self, runtime: Option<Runtime>) -> Self {
        if runtime == Some(Runtime::Scientific) {
            self.limits.insert("scientific".to_owned(), 1);
        }
        self
    }

    /// A hash of the inputs. It is the same for every seed and, in a recursion test (`is_contest`),
    /// for every improver.
    pub fn fingerprint(&self, is_contest: bool) -> Digest {
        let mut settings =
            Settings { seed: 0, sealed_seed: 0, concurrency: 0, ..self.settings.clone() };
        // The bank follows from the rows and the seed.
        settings.training_bank = None;
        // The form follows from the model, and a folder that an agent uses is named in the baseline.
        (settings.tool_form, settings.skill_folders) = Default::default();
        if is_contest {
            (settings.improver_text, settings.machinery.proposing) = Default::default();
        }
        Digest::of(&(
            settings,
            self.baseline,
            &self.tasks,
            self.data.map(|data| data.digest),
            &self.limits,
        ))
    }
}

/// One arm on one model, with one seed. The first arm's cells also include the recursion test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub seed: u64,
    pub model: usize,
    pub arm: usize,
}

impl Design {
    /// Every cell, ordered by seed, so that an experiment that is cut short has complete pairs.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let kinds = || {
            (0..self.models.len())
                .flat_map(|model| (0..self.arms.len()).map(move |arm| (model, arm)))
        };
        self.seeds
            .iter()
            .flat_map(move |&seed| kinds().map(move |(model, arm)| Cell { seed, model, arm }))
    }

    /// The name of a cell, which is also the name of its run's folder.
    pub fn name_of(&self, Cell { seed, model, arm }: Cell) -> String {
        format!("{}.seed-{seed}", self.kind_of(model, arm))
    }

    pub fn kind_of(&self, model: usize, arm: usize) -> String {
        match &self.models[..] {
            [_] => self.arms[arm].name.clone(),
            models => format!("{}.{}", models[model], self.arms[arm].name),
        }
    }

    /// A run's key in `fingerprints`. Starts count from 1, and `None` means the cell's main run.
    pub fn key_of(&self, cell: Cell, start: Option<usize>) -> String {
        let start = start.map(|start| format!(", start {start}")).unwrap_or_default();
        self.kind_of(cell.model, cell.arm) + &start
    }

    pub fn tests_recursion(&self) -> bool {
        self.starts > 0 && self.arms[0].evolves_improver
    }

    /// The number of combinations of model and arm. Each has one interval for performance and one
    /// for transfer.
    pub fn kinds(&self) -> usize {
        self.models.len() * self.arms.len()
    }

    /// The number of contrasts. Two models are compared twice in each arm: by their gains, and by
    /// their results' scores.
    pub fn contrasts(&self) -> usize {
        let (models, arms) = (self.models.len(), self.arms.len());
        models * (arms - 1) + 2 * (models - 1) * arms
    }

    /// Whether the design has at least one cell and only valid names. The user can edit a stored
    /// design, and its names become folder names.
    pub fn is_sound(&self) -> bool {
        let mut names = self.models.iter().chain(self.arms.iter().map(|arm| &arm.name));
        names.all(|name| Self::is_name(name)) && self.kinds() > 0 && !self.seeds.is_empty()
    }

    pub fn is_name(text: &str) -> bool {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        text.starts_with(char::is_alphanumeric) && text.len() <= 60 && text.chars().all(is_plain)
    }
}
