//! Selects the loaded tasks that a run takes, and their default budget.

use std::{collections::BTreeMap, sync::LazyLock};

use rase_core::{ArtifactKind, Origin, TaskSet};
use rase_engine::Preset;
use rase_plugins::{Catalog, task_ids};
use rase_sandbox::WasmTask;
use serde::Deserialize;

use super::Job;
use crate::{
    error::{Error, Result},
    spec::{RunSpec, TaskSpec},
};

const DEFAULT_SUITE: &str = "rase";

#[derive(Deserialize)]
struct Suites {
    suites: BTreeMap<String, Suite>,
}

#[derive(Deserialize)]
struct Suite {
    version: u32,
    categories: Vec<String>,
    #[serde(default)]
    transfer_categories: Vec<String>,
    preset: Option<Preset>,
}

static SUITES: LazyLock<Suites> = LazyLock::new(|| {
    toml::from_str(include_str!("../../builtin/suites.toml")).expect("the shipped suites parse")
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SuiteVersion {
    pub name: String,
    pub version: u32,
}

pub struct Selection {
    /// Set only where the trained tasks are a whole suite.
    pub suite: Option<SuiteVersion>,
    pub tasks: TaskSet<WasmTask>,
    pub preset: Preset,
}

impl Selection {
    /// The selection of a job whose application scores the rows.
    pub fn none() -> Self {
        Self { suite: None, tasks: TaskSet::trained_on(Vec::new()), preset: Preset::default() }
    }

    /// With a `scorer`, the user's rows are all that is trained on.
    pub fn choose(
        catalog: &Catalog,
        job: Job,
        spec: &RunSpec,
        scorer: Option<WasmTask>,
    ) -> Result<Self> {
        let name = spec.tasks.suite.as_deref().unwrap_or(DEFAULT_SUITE);
        let suite = SUITES.suites.get(name).ok_or_else(|| {
            let known: Vec<&str> = SUITES.suites.keys().map(String::as_str).collect();
            Error::input(format!("there is no suite `{name}`. Choose from {}", known.join(", ")))
        })?;
        let is_offered = |task: &&WasmTask| {
            task.info().origin == Origin::Generated && task.info().kind != ArtifactKind::Document
        };
        let loaded: Vec<WasmTask> = catalog.tasks().filter(is_offered).cloned().collect();
        let members =
            filtered(&loaded, |task| suite.categories.iter().any(|name| is_in(task, name)));
        let mut transfer = named(&loaded, &spec.search.transfer, " for --transfer")?;
        let protected = named(&loaded, &spec.search.protect, " for --protect")?;
        let mut trained = match scorer {
            Some(scorer) => vec![scorer],
            None => trained(catalog, &loaded, &members, &spec.tasks)?,
        };
        let is_whole = |trained: &[WasmTask]| task_ids(trained) == task_ids(&members);
        if is_whole(&trained) && job == Job::Search {
            let is_suite_transfer =
                |task: &WasmTask| suite.transfer_categories.contains(&task.info().category);
            transfer =
                filtered(&loaded, |task| is_suite_transfer(task) || is_among(task, &transfer));
        }
        trained.retain(|task| !is_among(task, &transfer));
        if trained.is_empty() {
            return Err(Error::input("--transfer leaves no task to train on. Add one with --task"));
        }
        let all = || trained.iter().chain(&transfer).chain(&protected);
        let programs =
            Vec::from_iter(all().filter(|task| task.info().kind == ArtifactKind::Program));
        if !programs.is_empty() && all().count() > 1 {
            return Err(Error::input(format!(
                "a program solves one task, so it can have no other beside it. Give --task one of {} alone",
                task_ids(programs)
            )));
        }
        Ok(Self {
            suite: is_whole(&trained)
                .then(|| SuiteVersion { name: name.to_owned(), version: suite.version }),
            tasks: TaskSet { trained, transfer, protected },
            preset: suite.preset.clone().unwrap_or_default(),
        })
    }
}

fn trained(
    catalog: &Catalog,
    loaded: &[WasmTask],
    members: &[WasmTask],
    spec: &TaskSpec,
) -> Result<Vec<WasmTask>> {
    let (tasks, place) = match (&spec.suite, spec.task.is_empty()) {
        (Some(suite), _) => (members.to_vec(), format!(" in suite `{suite}`")),
        (None, true) => (filtered(loaded, |task| !task.info().optional), String::new()),
        (None, false) => (loaded.to_vec(), String::new()),
    };
    if let Some((file, world)) = catalog.skipped.first().filter(|_| loaded.is_empty()) {
        return Err(Error::input(format!(
            "{} is {world}, not a task. Give it to {}",
            file.display(),
            world.flag()
        )));
    }
    if tasks.is_empty() {
        let place =
            if place.is_empty() { "runs by default".to_owned() } else { format!("is{place}") };
        return Err(Error::input(format!(
            "no loaded task {place}. Choose with --task from those that `rase-host tasks` lists \
             for the same --plugins"
        )));
    }
    if spec.task.is_empty() { Ok(tasks) } else { named(&tasks, &spec.task, &place) }
}

/// The tasks that `names` give by id or category. Each name must give one.
fn named(tasks: &[WasmTask], names: &[String], place: &str) -> Result<Vec<WasmTask>> {
    let is_named = |task: &WasmTask, name: &String| task.info().id == *name || is_in(task, name);
    if let Some(name) = names.iter().find(|name| !tasks.iter().any(|task| is_named(task, name))) {
        return Err(Error::input(format!(
            "there is no task or category `{name}`{place}. Choose from {}",
            task_ids(tasks)
        )));
    }
    Ok(filtered(tasks, |task| names.iter().any(|name| is_named(task, name))))
}

/// A task that needs the scientific runtime would make a whole category download it, so it is taken
/// only by its id if it is optional.
fn is_in(task: &WasmTask, category: &str) -> bool {
    task.info().category == category && !(task.needs_scientific() && task.info().optional)
}

fn filtered(tasks: &[WasmTask], keep: impl Fn(&WasmTask) -> bool) -> Vec<WasmTask> {
    tasks.iter().filter(|task| keep(task)).cloned().collect()
}

fn is_among(task: &WasmTask, others: &[WasmTask]) -> bool {
    others.iter().any(|other| other.info().id == task.info().id)
}
