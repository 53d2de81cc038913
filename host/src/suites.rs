//! Which of the loaded tasks a run takes, and on what budget.

use std::{collections::BTreeMap, sync::LazyLock};

use rase_core::{ArtifactKind, Origin};
use rase_engine::Preset;
use rase_sandbox::Task;
use serde::Deserialize;

use crate::{
    catalog::{Catalog, ids},
    error::{Error, Result},
};

const CLASSIC: &str = "rase";

#[derive(Deserialize)]
struct Suites {
    preset: Preset,
    suites: BTreeMap<String, Suite>,
}

#[derive(Deserialize)]
struct Suite {
    categories: Vec<String>,
    transfer_category: Option<String>,
    preset: Option<Preset>,
}

static SUITES: LazyLock<Suites> = LazyLock::new(|| {
    toml::from_str(include_str!("../data/suites.toml")).expect("the shipped suites parse")
});

pub struct Selection {
    /// Named only where the tasks are a whole suite.
    pub suite: Option<String>,
    pub tasks: Vec<Task>,
    pub transfer_tasks: Vec<Task>,
    pub preset: &'static Preset,
}

impl Selection {
    pub fn of_scorer(scorer: Task) -> Self {
        Self {
            suite: None,
            tasks: vec![scorer],
            transfer_tasks: Vec::new(),
            preset: &SUITES.preset,
        }
    }

    pub fn choose(catalog: &Catalog, suite_name: Option<&str>, wanted: &[String]) -> Result<Self> {
        let skill_tasks = |keep: &dyn Fn(&Task) -> bool| -> Vec<Task> {
            let generates = |task: &&Task| task.info().origin == Origin::Generated;
            let tasks = catalog.tasks().filter(generates);
            tasks.filter(|t| t.info().kind == ArtifactKind::Skill && keep(t)).cloned().collect()
        };
        let suite = SUITES.suites.get(suite_name.unwrap_or(CLASSIC)).ok_or_else(|| {
            let known: Vec<&str> = SUITES.suites.keys().map(String::as_str).collect();
            let name = suite_name.unwrap_or_default();
            Error::input(format!("there is no suite `{name}`. Choose {}", known.join(" or ")))
        })?;
        let members = skill_tasks(&|task| suite.categories.contains(&task.info().category));
        let mut tasks = match (suite_name, wanted) {
            (Some(_), _) => members.clone(),
            (None, []) => skill_tasks(&|task| !task.info().optional),
            (None, _) => skill_tasks(&|_| true),
        };
        if tasks.is_empty() {
            let place =
                suite_name.map_or("runs by default".into(), |s| format!("is in suite `{s}`"));
            return Err(Error::input(format!(
                "no loaded task {place}. Choose with --task from those that `rase-host tasks` \
                 lists for the same --plugins"
            )));
        }
        let is_named =
            |task: &Task, name: &String| [&task.info().id, &task.info().category].contains(&name);
        if let Some(name) = wanted.iter().find(|name| !tasks.iter().any(|t| is_named(t, name))) {
            let place = suite_name.map(|suite| format!(" in suite `{suite}`")).unwrap_or_default();
            return Err(Error::input(format!(
                "there is no task or category `{name}`{place}. Choose from {}",
                ids(&tasks)
            )));
        }
        tasks.retain(|task| wanted.is_empty() || wanted.iter().any(|name| is_named(task, name)));
        let is_whole_suite = ids(&tasks) == ids(&members);
        let transfers =
            |task: &Task| suite.transfer_category.as_ref() == Some(&task.info().category);
        Ok(Self {
            suite: is_whole_suite.then(|| suite_name.unwrap_or(CLASSIC).to_owned()),
            transfer_tasks: skill_tasks(&|task| is_whole_suite && transfers(task)),
            preset: suite.preset.as_ref().unwrap_or(&SUITES.preset),
            tasks,
        })
    }
}
