//! Turns a file into a design. Every kind of run is checked as `run` would, with no model call.

use std::collections::BTreeMap;

use rase_core::{Digest, stats::fresh_seed};
use rase_plugins::task_ids;
use rase_record::{FORMAT_VERSION, ProposerKind};
use rase_report::experiment::{Cell, Design, RunInputs, SharedConditions};

use super::{ExperimentFile, arms, forecast::Forecast};
use crate::{
    error::{Error, Result},
    host::Host,
    job::{self, Job, Outline},
    spec::{BackendName, ModelSpec, RoleSpec, RunSpec, TaskSpec},
    stored::setup::{HOST_VERSION, freeze_limits, freeze_task},
};

pub struct Plan {
    pub design: Design,
    pub forecast: Forecast,
    pub default_jobs: usize,
    pub file: ExperimentFile,
    /// Whether the first arm's improver is Python, and not a text.
    pub has_python_improver: bool,
    /// Whether what evolves is Python, and not a skill.
    pub evolves_code: bool,
}

impl Plan {
    pub async fn new(host: &Host, file: ExperimentFile, name: String) -> Result<Self> {
        let cell = Cell { seed: file.seeds[0], model: 0, arm: 0 };
        let (first, spec) = (file.outline(host, cell, None).await?, file.spec_of(cell));
        let mut plan = Self {
            design: Design {
                format_version: FORMAT_VERSION,
                host_version: HOST_VERSION.to_owned(),
                loop_version: (!spec.has_older_defaults).then_some(rase_engine::LOOP_VERSION),
                name,
                simulated: spec.is_simulated(),
                seeds: file.seeds.clone(),
                models: file.models.iter().map(|model| model.name.clone()).collect(),
                arms: file
                    .arms
                    .iter()
                    .map(|arm| arms::describe(&arm.name, &first.settings))
                    .collect(),
                starts: file.starts.len(),
                terms: terms(&first, &spec.tasks),
                fingerprints: BTreeMap::new(),
                weights: BTreeMap::new(),
            },
            forecast: Forecast::default(),
            default_jobs: std::thread::available_parallelism().map_or(1, usize::from),
            has_python_improver: matches!(
                first.settings.machinery.proposing,
                ProposerKind::Script { .. }
            ),
            evolves_code: first.settings.machinery.solving.is_code(),
            file,
        };
        for cell in Vec::from_iter(plan.design.cells().take(plan.design.kinds())) {
            plan.add(host, cell).await?;
        }
        plan.forecast.conclude(&plan.design, &first);
        Ok(plan)
    }

    async fn add(&mut self, host: &Host, cell: Cell) -> Result<()> {
        let Self { design, forecast, file, .. } = self;
        let (run, spec) = (file.outline(host, cell, None).await?, file.spec_of(cell));
        if spec.is_simulated() != design.simulated {
            return Err(Error::input(
                "a simulated model cannot stand beside a real one. Give --dry-run, or leave it out",
            ));
        }
        self.default_jobs = self.default_jobs.min(default_jobs(&spec.model));
        design.arms[cell.arm] = arms::describe(&file.arms[cell.arm].name, &run.settings);
        design.weights.insert(design.models[cell.model].clone(), weights(&spec));
        let fingerprint = run_inputs(&run).fingerprint(false);
        let is_twin =
            |arm: &usize| design.fingerprints[&design.kind_of(cell.model, *arm)] == fingerprint;
        if let Some(twin) = (0..cell.arm).find(is_twin) {
            let [first, second] = [twin, cell.arm].map(|arm| &design.arms[arm].name);
            return Err(Error::input(format!(
                "the arms `{first}` and `{second}` would make the very same runs. Change one, or \
                 give `arms` without it"
            )));
        }
        design.fingerprints.insert(design.key_of(cell, None), fingerprint);
        let seeds = design.seeds.len() as u64;
        forecast.calls += forecast.add(&run, &spec, seeds);
        let starts = if cell.arm == 0 && design.tests_recursion() { design.starts } else { 0 };
        for start in 1..=starts {
            let run = file.outline(host, cell, Some(start)).await?;
            design.terms.recursion_budget = Some(run.settings.budget);
            design
                .fingerprints
                .insert(design.key_of(cell, Some(start)), run_inputs(&run).fingerprint(true));
            forecast.recursion_calls += forecast.add(&run, &spec, 2 * seeds);
        }
        Ok(())
    }
}

impl ExperimentFile {
    pub fn spec_of(&self, Cell { seed, model, arm }: Cell) -> RunSpec {
        let on_model = self.models[model].layer.over(self.shared.spec.clone());
        let mut spec = self.arms[arm].layer.over(on_model);
        (spec.run.seed, spec.run.sealed_seed) = (Some(seed), Some(seed));
        spec
    }

    /// The spec of the recursion test's runs from a fresh `start`, which is counted from 1. They
    /// keep the cell's sealed seed, since only those rows are unknown to the evolved improver.
    pub fn recursion_spec_of(&self, cell: Cell, start: usize) -> RunSpec {
        let mut layer = self.starts[start - 1].clone();
        if self.shared.has("harness") {
            layer.spec.artifact.harness = Vec::from_iter(layer.take_skill());
        }
        let mut spec = layer.over(self.spec_of(cell));
        spec.search.no_meta = true;
        spec.run.seed = Some(fresh_seed(cell.seed, start));
        spec
    }

    /// Prepares the cell's own run, or one from a fresh `start`. An error names the part of the file.
    async fn outline(&self, host: &Host, cell: Cell, start: Option<usize>) -> Result<Outline> {
        let arm = || format!("the arm `{}`", self.arms[cell.arm].name);
        let (spec, place, skill_key) = match start {
            Some(start) => (self.recursion_spec_of(cell, start), "[recursion]".into(), "skills"),
            None => (self.spec_of(cell), arm(), "skill"),
        };
        if spec.artifact.app.is_some() {
            return Err(Error::input(
                "an experiment cannot start an application. Use `run --app` with several seeds",
            ));
        }
        if spec.artifact.program.is_some() {
            return Err(Error::input(
                "an experiment compares sealed tests, and a single problem has none. Use `run --program` with several seeds",
            ));
        }
        job::outline(host, Job::Search, &spec).await.map_err(|error| {
            if !error.is_bad_input() {
                return error;
            }
            let message = error.to_string().replace("--challenger", "its `skill`");
            Error::input(match message.strip_suffix("Check --skill") {
                Some(cause) => format!("in {place}: {cause}Check `{skill_key}`"),
                None => format!("in {place}: {message}"),
            })
        })
    }
}

fn terms(
    Outline { settings, plan, tasks, suite, data, sampler, .. }: &Outline,
    spec: &TaskSpec,
) -> SharedConditions {
    let level = settings.level.map(|level| format!(" at level {level}")).unwrap_or_default();
    let files = [&spec.data, &spec.held_out_data, &spec.sealed_data].into_iter().flatten();
    let files = Vec::from_iter(files.filter_map(|file| Some(file.file_name()?.to_string_lossy())));
    let description = match (data, suite, &spec.suite) {
        (Some(data), ..) => format!("the {} rows of {}", data.rows, files.join(" and ")),
        (_, Some(suite), _) => format!("suite {} v{}{level}", suite.name, suite.version),
        (.., Some(suite)) => format!("{} of suite {suite}{level}", task_ids(&tasks.trained)),
        _ => task_ids(&tasks.trained) + &level,
    };
    let transfer = tasks.transfer.iter().filter(|_| plan.transfer_pairs > 0);
    SharedConditions {
        tasks: description,
        transfer_tasks: transfer.map(|task| task.info().id.clone()).collect(),
        budget: settings.budget,
        recursion_budget: None,
        sealed_pairs: plan.sealed_pairs,
        sealed_pool: sampler.row_counts().map(|rows| match spec.sealed_data {
            Some(_) => rows.sealed,
            None => rows.training + rows.held_out + rows.sealed,
        }),
    }
}

fn run_inputs(
    Outline { settings, baseline, tasks, data, limits, runtime, .. }: &Outline,
) -> RunInputs<'_> {
    let tasks = tasks.all().map(freeze_task).collect();
    RunInputs { settings, baseline, tasks, data: data.as_ref(), limits: freeze_limits(*limits) }
        .on(*runtime)
}

/// Identifies a model. Its server's address and timeouts are left out, as they may change.
fn weights(RunSpec { model, improver_model, judge_model, .. }: &RunSpec) -> Digest {
    let file = model.gguf_path.as_ref().and_then(|file| Some(file.file_name()?.to_string_lossy()));
    let names = (&model.model, &improver_model.model, &judge_model.model, file, model.context);
    // These are hashed only where they are set, so that an older experiment keeps its hash.
    let own = |role: &RoleSpec| (role.backend.map(|name| name.to_string()), role.context);
    match [improver_model, judge_model].map(own) {
        [(None, None), (None, None)] => Digest::of(&names),
        roles => Digest::of(&(names, roles)),
    }
}

fn default_jobs(model: &ModelSpec) -> usize {
    // A model that a cell loads or starts takes the whole machine.
    let is_loaded = model.gguf_path.is_some() || model.backend == Some(BackendName::Embedded);
    match model {
        _ if model.is_simulated() => usize::MAX,
        _ if model.names_a_server() && !is_loaded => 2,
        _ => 1,
    }
}
