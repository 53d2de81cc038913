//! Turns a spec into all that a run needs. Every refusal happens here, the quick ones first, and no
//! model is called.
//!
//! Each kind of [`Job`] makes a `Draft` in its own way. From there on all jobs take the same steps:
//! [`outline`] plans the run, and [`prepare`] connects to the models and freezes the setup.

mod agents;
pub mod application;
mod artifacts;
pub mod destinations;
mod document;
pub mod judging;
mod older_defaults;
pub mod pipeline;
mod prices;
mod problem;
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

use rase_core::{Artifact, Digest, ModelRole, Runtime, TaskSet, stats::mean};
use rase_data::Rows;
use rase_engine::{
    DocumentRoom, Guests, InstanceSize, LOOP_VERSION, Models, PlanInputs, Preset, Sampler,
    prompts_digest, tokens_in,
};
use rase_plugins::{Catalog, ComponentBytes, Loader};
use rase_record::{DataSet, FORMAT_VERSION, Launch, Plan, RunFolder, Settings, Setup, SkillCard};
use rase_sandbox::{Limits, WasmTask};

pub use self::suites::SuiteVersion;
use self::{application::JobApplication, pipeline::LoadedPipeline};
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
const GUESSED_THOUGHT_TOKENS: f64 = 300.0;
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
    /// What the user should know of the job, for its plan.
    notes: Vec<String>,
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
    pub runtime: Option<Runtime>,
    pub sampler: Sampler,
    application: Option<JobApplication>,
    skill_card: Option<SkillCard>,
    notes: Vec<String>,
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
    pub application: Option<JobApplication>,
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
        Job::Search if let Some(program) = &spec.artifact.program => {
            problem::draft(host, program, spec).await?
        }
        Job::Search | Job::Evaluate => tasks::draft(host, job, spec).await?,
        Job::Improve(file) => document::draft(host, file, spec).await?,
    };
    let (settings, tasks) = (&draft.settings, &draft.tasks);
    let python_runtime = draft.pipeline.python_runtime(&draft.loader, tasks).await?;
    let answer_key = Arc::new(InstanceIndex::default());
    let indexed = spec.is_simulated().then_some(&answer_key);
    let application = JobApplication::of(host, spec, settings)?;
    let metric = application.as_ref().and_then(JobApplication::metric);
    let (sampler, data) =
        sampler::build(tasks, metric, draft.rows.as_mut(), &draft.baseline, settings, indexed)
            .await?;
    if let Some((data, counts)) = data.as_ref().zip(sampler.row_counts()) {
        rows::check_counts(data, counts, job)?;
    }
    let inputs = plan_inputs(&draft, &sampler, spec);
    let plan = plan(settings, &draft.preset, inputs)?;
    let mut components = draft.pipeline.components;
    components.extend(draft.catalog.into_components(tasks.all()));
    Ok(Outline {
        limits: draft.loader.limits(),
        runtime: python_runtime.and(draft.loader.loaded_runtime()),
        settings: draft.settings,
        plan,
        baseline: draft.baseline,
        suite: draft.suite,
        tasks: draft.tasks,
        data,
        sampler,
        application,
        skill_card: draft.skill_card,
        notes: draft.notes,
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
    let outline = outline(host, job, spec).await?;
    RunFolder::check_writable(&spec.run.log_dir())
        .map_err(|error| Error::input(format!("{error}. Choose another --log-dir")))?;
    outline.connect(host, job, spec).await
}

impl Outline {
    /// Connects to the models, and freezes the setup.
    pub async fn connect(mut self, host: &Host, job: Job<'_>, spec: &RunSpec) -> Result<Prepared> {
        let (mut models, backend) = if self.settings.needs_model() {
            let answer_key = self.answer_key.clone();
            Connector { answer_key, ..Connector::new(host, spec) }.connect().await?
        } else {
            (backend::no_models(), BackendName::DryRun)
        };
        self.application.iter().for_each(|application| application.join(&mut models));
        self.check_context(job, &models)?;
        if !spec.has_older_defaults {
            let inputs = PlanInputs {
                has_many_slots: models.solver.concurrency() > MAX_FEW_SLOTS,
                has_small_solver: models.solver.identity().is_small(),
                ..self.plan_inputs
            };
            self.plan = plan(&self.settings, &self.preset, inputs)?;
        }
        if self.settings.machinery.solving.is_agent()
            || self.rows.as_ref().is_some_and(Rows::has_tools)
        {
            let form = agents::tool_form(&self.settings, spec.model.tool_calls, &*models.solver)?;
            self.settings.tool_form = Some(form);
        }
        if job == Job::Search && self.settings.problem.is_none() {
            self.settings.training_bank = self.sampler.training_bank().await.map(Arc::new);
        }
        if let Some(rows) = &self.rows {
            host.reporter().rows_read(rows, self.sampler.first_training_row());
        }
        let mut launch = Launch { inputs: self.inputs.clone(), ..launch::new(spec, backend)? };
        if let Job::Improve(_) = job {
            launch.row_flags.clear();
        }
        let mut setup = self.setup(host, &models);
        let notes = prices::check(&setup, &models)?;
        setup.plan.notes.extend(notes.into_iter().chain(self.notes));
        setup.plan.notes.extend(note_of_partial_simulation(&setup, &models));
        setup.plan.notes.extend(note_of_application(&setup.settings));
        destinations::report(host, &setup, &models);
        let Outline { sampler, guests, components, application, .. } = self;
        let resources = Resources { sampler, models, guests, application };
        Ok(Prepared { setup, launch, components, resources })
    }

    /// A guess that needs no model. Replies are usually well under their limit.
    pub fn instance_size(&self) -> InstanceSize {
        let sizes = self.sampler.prompt_sizes().iter().map(|&bytes| tokens_in(bytes));
        let thought = if self.settings.think { GUESSED_THOUGHT_TOKENS } else { 0.0 };
        let reply = usual_reply_tokens(&self.settings, &self.tasks) as f64 + thought;
        InstanceSize { prompt: mean(sizes).unwrap_or(0.0), reply }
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
        // An instance is shown only some of a skill's episodes.
        let examples = baseline.examples.iter().filter(|example| !example.is_episode());
        let examples = examples.flat_map(|one| [&one.prompt, &one.answer]);
        let texts = examples.chain([&baseline.text]).chain(&settings.fixed_system);
        let tokens: usize = texts.map(|text| min_tokens(text)).sum();
        if settings.needs_model() && !settings.application_answers() && tokens >= context as usize {
            return Err(Error::input(format!(
                "the skill has at least {tokens} tokens, and cannot fit a context of {context}. \
                 Shorten it, or raise --context"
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
            judge_model: self.settings.has_judge().then(|| models.judge.identity().clone()),
            suite: self.suite.as_ref().map(|suite| suite.name.clone()),
            suite_version: self.suite.as_ref().map(|suite| suite.version),
            tasks: freeze(&self.tasks.trained),
            transfer_tasks: freeze(&self.tasks.transfer),
            protected_tasks: freeze(&self.tasks.protected),
            data: self.data.clone(),
            python_runtime: self.python_runtime,
            runtime: self.runtime,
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

/// Tokenizers split at every word and number, and before most punctuation.
fn min_tokens(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
    let stops = text
        .split_whitespace()
        .filter(|word| word.len() > 1 && word.ends_with(['.', ',', ':', ';']))
        .count();
    (words + stops).max(text.len() / MAX_BYTES_PER_TOKEN)
}

fn note_of_partial_simulation(setup: &Setup, models: &Models) -> Option<String> {
    let is_real = |role: &ModelRole| !models.of(*role).identity().simulated;
    let real = destinations::roles_in_use(setup).into_iter().find(is_real)?;
    let note =
        format!("The {real} is real, but one simulated model makes the whole run SIMULATED.");
    setup.is_simulated().then_some(note)
}

fn note_of_application(settings: &Settings) -> Option<String> {
    let what = match (settings.application_answers(), settings.application_scores) {
        (true, true) => "outputs and scores",
        (true, false) => "outputs",
        (false, true) => "scores",
        (false, false) => return None,
    };
    Some(format!("The application's {what} are recorded as it gave them, and not recomputed."))
}

fn document_room(baseline: &Artifact, settings: &Settings) -> Option<DocumentRoom> {
    Some(DocumentRoom::of(&baseline.text, settings.document.as_ref()?, settings.judging.as_ref()?))
}

fn plan(settings: &Settings, preset: &Preset, inputs: PlanInputs) -> Result<Plan> {
    let mut plan = rase_engine::plan(settings, preset, inputs).map_err(Error::input)?;
    plan.notes.extend(inputs.rows.into_iter().flat_map(rows::left_out_notes));
    if settings.application_answers() && inputs.rows.is_some_and(|rows| rows.repeats > 0) {
        let remedy = "Case, spacing and ids do not tell rows apart. If the application reads an id, \
                      put its column in --prompt.";
        plan.notes.push(remedy.to_owned());
    }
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
        models: if settings.needs_model() { spec.model_count() } else { 0 },
        calls_of_baseline,
        has_many_slots: false,
        has_small_solver: false,
        tokens_per_call,
        money_per_call: money_per_call(settings, tasks, tokens_per_call),
    }
}

/// Allows for a skill that grows by about one worked example, and replies well under their limit.
fn tokens_per_call(
    settings: &Settings,
    tasks: &TaskSet<WasmTask>,
    skill: &Artifact,
    sampler: &Sampler,
) -> u64 {
    let prompt_bytes = sampler.prompt_sizes().iter().max().unwrap_or(&0);
    let prompt = (skill.size() + 2 * prompt_bytes) as u64 / MEAN_BYTES_PER_TOKEN;
    prompt + usual_reply_tokens(settings, tasks) + 1
}

fn usual_reply_tokens(settings: &Settings, tasks: &TaskSet<WasmTask>) -> u64 {
    let task_limit = tasks.trained.iter().map(|task| task.info().max_reply_tokens).max();
    u64::from(settings.max_reply_tokens.or(task_limit).unwrap_or(0)) / 8
}

/// The price of a call in a trial, at the dearer of the models that trials call.
fn money_per_call(settings: &Settings, tasks: &TaskSet<WasmTask>, tokens_per_call: u64) -> f64 {
    let reply = usual_reply_tokens(settings, tasks).min(tokens_per_call);
    let price = |role| settings.prices.of(role).of((tokens_per_call - reply) as f64, reply as f64);
    let of_solver = (settings.machinery.solving.calls() > 0).then(|| price(ModelRole::Solver));
    let of_judge = settings.has_judge().then(|| price(ModelRole::Judge));
    of_solver.into_iter().chain(of_judge).fold(0.0, f64::max)
}
