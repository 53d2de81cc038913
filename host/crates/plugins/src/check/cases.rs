//! The instances on which a task is checked.

use std::{collections::BTreeMap, sync::LazyLock};

use rase_core::{Digest, Field, Instance, Level, Samples, Source};
use rase_sandbox::WasmTask;
use serde::Deserialize;

use super::{Finding, Rule, on_fault};

const CASES_PER_LEVEL: u64 = 10;
const ROWS: usize = 20;

#[derive(Deserialize)]
pub struct Probes {
    pub odd_answers: Vec<String>,
    pub repeated_answers: Vec<String>,
    pub filler: String,
    rows: Vec<BTreeMap<String, String>>,
}

pub static PROBES: LazyLock<Probes> = LazyLock::new(|| {
    toml::from_str(include_str!("../../builtin/probes.toml")).expect("the shipped probes parse")
});

/// An instance, with its source and the task's own sample answers to it.
pub struct Case {
    pub source: Source,
    pub instance: Instance,
    pub samples: Samples,
}

/// The seed is a hash, as it is in a run, so that a task is checked on the same kind of seed.
pub fn draw(number: u64, level: Level) -> Source {
    Source::Drawn { seed: Digest::of(&("check", number, level)).as_u64(), level }
}

pub fn drawn() -> Vec<Source> {
    Level::ALL
        .into_iter()
        .flat_map(|level| (0..CASES_PER_LEVEL).map(move |n| draw(n, level)))
        .collect()
}

/// Sources that [`drawn`] does not give, with the levels in turn.
pub fn fresh(count: u64) -> impl Iterator<Item = Source> {
    let numbers = CASES_PER_LEVEL..CASES_PER_LEVEL + count;
    numbers.zip(Level::ALL.into_iter().cycle()).map(|(number, level)| draw(number, level))
}

pub async fn rows(scorer: &WasmTask, given: Option<Vec<Source>>) -> Result<Vec<Source>, Finding> {
    if let Some(given) = given {
        let step = given.len().div_ceil(ROWS).max(1);
        return Ok(given.into_iter().step_by(step).collect());
    }
    for kind in &PROBES.rows {
        let numbered = |text: &str, row: usize| {
            text.replace("$N", &(7 * row + 11).to_string())
                .replace("$M", &(7 * row + 12).to_string())
        };
        let targets = Vec::from_iter((0..ROWS).map(|row| numbered(&kind["target"], row)));
        let labels = Field { name: "all-labels".to_owned(), value: targets.join("\n") };
        let row = |row| {
            let cells = kind
                .iter()
                .map(|(name, text)| Field { name: name.clone(), value: numbered(text, row) });
            Source::Row(cells.chain([labels.clone()]).collect())
        };
        if scorer.generate(&row(0)).await.is_ok() {
            return Ok((0..ROWS).map(row).collect());
        }
    }
    let message =
        "it takes none of the usual kinds of row. Give some of its own with --data".to_owned();
    Err(Finding { rule: Rule::Generates, message })
}

pub async fn generate(task: &WasmTask, source: &Source) -> Result<Instance, Finding> {
    task.generate(source).await.map_err(on_fault(Rule::Generates, || match source {
        Source::Drawn { seed, level } => {
            format!("making the instance of seed {seed} at level {level}")
        }
        Source::Row(_) => "reading a row".to_owned(),
    }))
}

pub async fn make(task: &WasmTask, sources: Vec<Source>) -> Result<Vec<Case>, Finding> {
    let mut cases = Vec::new();
    for source in sources {
        let instance = generate(task, &source).await?;
        let samples = task.samples(&instance).await;
        let samples = samples
            .map_err(on_fault(Rule::ReferenceAnswer, || "giving sample answers".to_owned()))?;
        cases.push(Case { source, instance, samples });
    }
    Ok(cases)
}
