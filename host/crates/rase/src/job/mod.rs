//! Turns a spec into all that a run needs. Every refusal happens here, the quick ones first, and no
//! model is called.
//!
//! Each kind of [`Job`] makes a `Draft` in its own way. From there on all jobs take the same steps:
//! [`outline`] plans the run, and [`prepare`] connects to the models and freezes the setup.

mod artifacts;
mod document;
pub mod judging;
mod older_defaults;
pub mod pipeline;
mod rows;
pub mod sampler;
mod settings;
mod suites;
mod tasks;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use rase_core::{Artifact, Digest, TaskSet};
use rase_data::Rows;
use rase_engine::{
    DocumentRoom, Guests, LOOP_VERSION, Models, PlanInputs, Preset, Sampler, prompts_digest,
};
use rase_plugins::{Catalog, ComponentBytes, Loader};
use rase_record::{DataSet, FORMAT_VERSION, Launch, Plan, RunFolder, Settings, Setup, SkillCard};
use rase_sandbox::{Limits, WasmTask};

use self::pipeline::LoadedPipeline;
pub use self::suites::SuiteVersion;
use crate::{
    answer_key::InstanceIndex,
    backend::{self, Connector},
    error::{Error, Result},
    hardware,
    host::Host,
    spec::{BackendName, Mode, RunSpec},
    stored::{launch, setup},
};

/// No tokenizer averages more bytes than this for a token of ordinary text.
const MAX_BYTES_PER_TOKEN: usize = 6;
const MEAN_BYTES_PER_TOKEN: u64 = 4;
/// A backend that serves no more requests at once than this gains nothing from a wide search.
const MAX_FEW_SLOTS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Job<'a> {
    /// Evolves an artifact, or tests a challenger.
    Search,
    Evaluate,
    /// Revises the document in this file.
    Improve(&'a Path),
}

impl Job<'_> {
    fn mode(self) -> Mode {
        match self {
            Self::Search => Mode::Run,
            Self::Evaluate => Mode::Eval,
            Self::Improve(_) => Mode::Improve,
        }
    }
}

/// What a kind of job decides for itself.
struct Draft {
    settings: Settings,
    preset: Preset,
    baseline: Artifact,
    skill_card: Option<SkillCard>,
    suite: Option<SuiteVersion>,
    tasks: TaskSet<WasmTask>,
    rows: Option<Rows>,
    loader: Loader,
    catalog: Catalog,
    pipeline: LoadedPipeline,
    /// The files that the job's output must never replace.
    inputs: Vec<PathBuf>,
}

/// All that is decided before a model is chosen.
pub struct Outline {
    pub settings: Settings,
    pub plan: Plan,
    pub baseline: Artifact,
    pub suite: Option<SuiteVersion>,
    pub tasks: TaskSet<WasmTask>,
    pub data: Option<DataSet>,
    pub limits: Limits,
    pub sampler: Sampler,
    skill_card: Option<SkillCard>,
    preset: Preset,
    plan_inputs: PlanInputs,
    python_runtime: Option<Digest>,
    rows: Option<Rows>,
    guests: Guests,
    answer_key: Arc<InstanceIndex>,
    components: BTreeMap<Digest, ComponentBytes>,
    inputs: Vec<PathBuf>,
}

/// What the engine works with, whether the run is new or resumed.
pub struct Resources {
    pub sampler: Sampler,
    pub models: Models,
    pub guests: Guests,
}

/// A run that lacks only its folder.
pub struct Prepared {
    pub setup: Setup,
    pub launch: Launch,
    pub components: BTreeMap<Digest, ComponentBytes>,
    pub resources: Resources,
}

pub async fn outline(host: &Host, job: Job<'_>, spec: &RunSpec) -> Result<Outline> {
    spec.check_keys(&job.mode().to_string(), |key| key.applies_to(job.mode()))?;
    spec.check()?;
    let mut draft = match job {
        Job::Search | Job::Evaluate => tasks::draft(host, job, spec).await?,
        Job::Improve(file) => document::draft(host, file, spec).await?,
    };
    let (settings, tasks) = (&draft.settings, &draft.tasks);
    let python_runtime = draft.pipeline.python_runtime(&draft.loader, tasks).await?;
    let answer_key = Arc::new(InstanceIndex::default());
    let indexed = spec.model.is_simulated().then_some(&answer_key);
    let (sampler, data) =
        sampler::build(tasks, draft.rows.as_mut(), &draft.baseline, settings, indexed).await?;
    if let Some((data, counts)) = data.as_ref().zip(sampler.row_counts()) {
        rows::check_counts(data, counts, job)?;
    }
    let inputs = plan_inputs(&draft, &sampler, spec);
    let plan = plan(settings, &draft.preset, inputs)?;
    let mut components = draft.pipeline.components;
    components.extend(draft.catalog.into_components(tasks.all()));
    Ok(Outline {
        limits: draft.loader.limits(),
        settings: draft.settings,
        plan,
        baseline: draft.baseline,
        suite: draft.suite,
        tasks: draft.tasks,
        data,
        sampler,
        skill_card: draft.skill_card,
        preset: draft.preset,
        plan_inputs: inputs,
        python_runtime,
        rows: draft.rows,
        guests: draft.pipeline.guests,
        answer_key,
        components,
        inputs: draft.inputs,
    })
}

pub async fn prepare(host: &Host, job: Job<'_>, spec: &RunSpec) -> Result<Prepared> {
    let mut outline = outline(host, job, spec).await?;
    RunFolder::check_writable(&spec.run.log_dir())
        .map_err(|error| Error::input(format!("{error}. Choose another --log-dir")))?;
    let (models, backend) = if outline.settings.needs_model() {
        let answer_key = outline.answer_key.clone();
        Connector { answer_key, ..Connector::new(host, &spec.model) }.connect().await?
    } else {
        (backend::no_models(), BackendName::DryRun)
    };
    outline.check_context(job, &models)?;
    if !spec.has_older_defaults {
        let inputs = PlanInputs {
            has_many_slots: models.solver.concurrency() > MAX_FEW_SLOTS,
            has_small_solver: models.solver.identity().is_small(),
            ..outline.plan_inputs
        };
        outline.plan = plan(&outline.settings, &outline.preset, inputs)?;
    }
    if job == Job::Search {
        outline.settings.training_bank = outline.sampler.training_bank().await.map(Arc::new);
    }
    if let Some(rows) = &outline.rows {
        host.reporter().rows_read(rows, outline.sampler.first_training_row());
    }
    let mut launch = Launch { inputs: outline.inputs.clone(), ..launch::new(spec, backend)? };
    if let Job::Improve(_) = job {
        launch.row_flags.clear();
    }
    let setup = outline.setup(host, &models);
    let Outline { sampler, guests, components, .. } = outline;
    Ok(Prepared { setup, launch, components, resources: Resources { sampler, models, guests } })
}

impl Outline {
    /// Estimates the mean over a whole run, whose leaders gather worked examples.
    pub fn mean_tokens_per_call(&self) -> u64 {
        const EXAMPLES: usize = 6;
        const MAX_EXAMPLE_BYTES: usize = 8000;
        let examples = if self.plan.examples { EXAMPLES * self.sampler.prompt_bytes() } else { 0 };
        let at_first = tokens_per_call(&self.settings, &self.tasks, &self.baseline, &self.sampler);
        at_first + examples.min(MAX_EXAMPLE_BYTES) as u64 / MEAN_BYTES_PER_TOKEN
    }

    /// Checks that what every request must hold fits the models' context windows.
    fn check_context(&self, job: Job, models: &Models) -> Result<()> {
        let Self { settings, baseline, .. } = self;
        if let (Job::Improve(file), Some(room)) = (job, document_room(baseline, settings)) {
            return [&models.judge, &models.improver]
                .into_iter()
                .try_for_each(|model| document::check_context(file, &room, model.identity()));
        }
        let context = models.solver.identity().context;
        let bytes = baseline.size() + settings.fixed_system.as_ref().map_or(0, String::len);
        if settings.needs_model() && bytes > MAX_BYTES_PER_TOKEN * context as usize {
            return Err(Error::input(format!(
                "the skill's {bytes} bytes cannot fit a context of {context} tokens. Shorten it, \
                 or raise --context"
            )));
        }
        Ok(())
    }

    fn setup(&self, host: &Host, models: &Models) -> Setup {
        let freeze = |tasks: &[WasmTask]| tasks.iter().map(setup::freeze_task).collect();
        Setup {
            format_version: FORMAT_VERSION,
            loop_version: LOOP_VERSION,
            host_version: setup::HOST_VERSION.to_owned(),
            host_commit: setup::HOST_COMMIT.map(str::to_owned),
            hardware: Some(hardware::detect()),
            model: models.solver.identity().clone(),
            improver_model: models.improver.identity().clone(),
            judge_model: self.settings.judging.as_ref().map(|_| models.judge.identity().clone()),
            suite: self.suite.as_ref().map(|suite| suite.name.clone()),
            suite_version: self.suite.as_ref().map(|suite| suite.version),
            tasks: freeze(&self.tasks.trained),
            transfer_tasks: freeze(&self.tasks.transfer),
            protected_tasks: freeze(&self.tasks.protected),
            data: self.data.clone(),
            python_runtime: self.python_runtime,
            limits: setup::freeze_limits(self.limits),
            prompts: prompts_digest(&self.settings),
            baseline: self.baseline.clone(),
            settings: Settings { concurrency: models.concurrency, ..self.settings.clone() },
            plan: self.plan.clone(),
            skill_card: self.skill_card.clone(),
            policy: host.policy().rules().cloned(),
            redacted_from: None,
        }
    }
}

fn document_room(baseline: &Artifact, settings: &Settings) -> Option<DocumentRoom> {
    Some(DocumentRoom::of(&baseline.text, settings.document.as_ref()?, settings.judging.as_ref()?))
}

fn plan(settings: &Settings, preset: &Preset, inputs: PlanInputs) -> Result<Plan> {
    let mut plan = rase_engine::plan(settings, preset, inputs).map_err(Error::input)?;
    plan.notes.extend(inputs.rows.into_iter().flat_map(rows::left_out_notes));
    Ok(plan)
}

fn plan_inputs(draft: &Draft, sampler: &Sampler, spec: &RunSpec) -> PlanInputs {
    let Draft { settings, baseline, tasks, .. } = draft;
    let (calls_of_baseline, tokens_per_call) = match document_room(baseline, settings) {
        Some(room) => (0, room.min_context() as u64 / 2),
        None => (
            settings.calls_for_a_trial(settings.solving(baseline)),
            tokens_per_call(settings, tasks, baseline, sampler),
        ),
    };
    PlanInputs {
        rows: sampler.row_counts(),
        has_transfer_tasks: !tasks.transfer.is_empty(),
        protected_tasks: tasks.protected.len(),
        models: if settings.needs_model() { spec.model.model_count() } else { 0 },
        calls_of_baseline,
        has_many_slots: false,
        has_small_solver: false,
        tokens_per_call,
    }
}

/// Allows for a skill that grows by about one worked example, and replies well under their limit.
fn tokens_per_call(
    settings: &Settings,
    tasks: &TaskSet<WasmTask>,
    skill: &Artifact,
    sampler: &Sampler,
) -> u64 {
    let task_limit = tasks.trained.iter().map(|task| task.info().max_reply_tokens).max();
    let reply = u64::from(settings.max_reply_tokens.or(task_limit).unwrap_or(0)) / 8;
    (skill.size() + 2 * sampler.prompt_bytes()) as u64 / MEAN_BYTES_PER_TOKEN + reply + 1
}
