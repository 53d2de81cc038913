//! Drafts the search for one problem's best program.

use std::{path::Path, time::Duration};

use rase_core::{Artifact, Runtime, TaskSet, program::PROBLEM_ID};
use rase_engine::Preset;
use rase_plugins::{Catalog, Loader, PluginError, read_component};
use rase_record::{Executor, GateRule, Pipeline, Problem, Settings};

use super::{
    Draft,
    pipeline::{self, LoadedPipeline},
    settings,
};
use crate::{
    error::{Error, Result},
    host::Host,
    spec::{RunSpec, takes},
};

const DEFAULT_POPULATION: u16 = 4;
const DEFAULT_GENERATIONS: u32 = 25;
/// A program runs only once, so it gets more than one that runs on hundreds of instances.
const DEFAULT_FUEL: u64 = 100_000_000_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(180);

pub(super) async fn draft(host: &Host, program: &Path, spec: &RunSpec) -> Result<Draft> {
    spec.check_keys("run --program", takes::problem)?;
    let RunSpec { search, .. } = spec;
    let evaluator = spec.artifact.evaluator.as_deref().ok_or_else(|| {
        Error::input("--program needs --evaluator. Give Python that defines evaluate(program_path)")
    })?;
    let baseline = Artifact::new(rase_data::read_code(program, "--program", None)?);
    rase_data::read_code(evaluator, "--evaluator", Some("evaluate"))?;
    search.strategy.as_deref().map(pipeline::check_strategy).transpose()?;

    let loader = loader(host, spec)?;
    let catalog = load_evaluator(&loader, evaluator).await?;
    let task = catalog.task(PROBLEM_ID).cloned().ok_or_else(|| {
        let file = evaluator.display();
        Error::input(format!("{file} is a scorer or a task. Give it to --scorer or --plugins"))
    })?;
    let population = search.population.unwrap_or(DEFAULT_POPULATION);
    let mut pipeline =
        LoadedPipeline::new(Pipeline { solving: Executor::Program, ..Pipeline::default() });
    pipeline.choose_proposer(&loader, search, population).await?;
    pipeline.load_python(host, &loader).await?;

    let preset = Preset::default();
    let request = settings::budget_request(&spec.budget, search.generations);
    let budget = host.policy().budget(request, DEFAULT_GENERATIONS, preset.calls)?;
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let settings = Settings {
        patience: search.patience.unwrap_or(u32::MAX),
        population: population.into(),
        debate_agents: search.debate_agents.unwrap_or(0),
        feedback: true,
        gate: GateRule::Greedy,
        improver_text: search
            .improver_text
            .as_deref()
            .map(rase_data::read_improver_text)
            .transpose()?,
        problem: Some(Problem { program: name(program), evaluator: name(evaluator) }),
        ..settings::base(spec, budget, &pipeline.frozen)
    };
    Ok(Draft {
        settings,
        preset,
        baseline,
        skill_card: None,
        notes: Vec::new(),
        suite: None,
        tasks: TaskSet::trained_on(vec![task]),
        rows: None,
        loader,
        catalog,
        pipeline,
        inputs: vec![program.to_owned(), evaluator.to_owned()],
    })
}

/// Uses the larger defaults unless the policy's ceilings are lower.
fn loader(host: &Host, spec: &RunSpec) -> Result<Loader> {
    let mut larger = spec.clone();
    larger.limits.fuel.get_or_insert(DEFAULT_FUEL);
    larger.limits.timeout.get_or_insert(DEFAULT_TIMEOUT);
    host.loader(&larger).or_else(|_| host.loader(spec))
}

async fn load_evaluator(loader: &Loader, file: &Path) -> Result<Catalog> {
    let (mut catalog, name) = (Catalog::default(), file.display().to_string());
    if !rase_data::is_script(&name) {
        return Err(Error::input(format!("{name} is not a .py file. Give --evaluator one")));
    }
    let explain = |error: PluginError| match Runtime::missing_package(&error.to_string()) {
        Some(package) => {
            Error::input(format!("{name} needs {package}. Add `--runtime scientific`"))
        }
        None => error.into(),
    };
    catalog.replace(loader, &name, read_component(file)?.into()).await.map_err(explain)?;
    Ok(catalog)
}
