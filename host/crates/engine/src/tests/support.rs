//! A fake task and a fake model, and the code that runs the engine on them.
//!
//! A skill states its own success rate, so every test knows which skill is truly better.

use std::{
    collections::HashSet,
    fs,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use rase_core::{
    Artifact, ArtifactKind, Budget, Call, Digest, Fault, Finish, Instance, Level, ModelIdentity,
    Origin, Reply, Role, RowSet, Source, Task, TaskInfo, TaskSet, Verdict,
};
use rase_model::{Backend, Delivery, ModelError};
use rase_record::{
    Chain, Entry, Event, FORMAT_VERSION, GateRule, Plan, RunFolder, Settings, Setup, Stage,
    WriteError,
};
use tempfile::TempDir;

use crate::{
    Checkpoint, DEFAULT_PATIENCE, Guests, LOOP_VERSION, ModelClient, Models, Observer, PlanInputs,
    Recorder, Run, RunError, Sampler, prompts_digest,
};

/// Collects a value from each of the events that match a pattern.
macro_rules! select {
    ($events:expr, $pattern:pat => $value:expr) => {
        Vec::from_iter($events.iter().filter_map(|event| match event {
            $pattern => Some($value),
            _ => None,
        }))
    };
}
pub(super) use select;

const RATE_PREFIX: &str = "Succeed on ";
const QUESTION_PREFIX: &str = "Question ";

/// A skill that solves `percent` of all instances. Skills with different `variant`s are equally
/// good, but succeed on different instances.
pub fn skill(percent: u32, variant: u32) -> Artifact {
    Artifact::new(format!("{RATE_PREFIX}{percent}% of problems, by method {variant}."))
}

/// The last success rate that `text` states, in percent.
fn stated_rate(text: &str) -> u32 {
    let (_, rest) = text.rsplit_once(RATE_PREFIX).expect("every skill states a rate");
    rest.split_once('%').unwrap().0.parse().unwrap()
}

fn instance(number: u64) -> Instance {
    Instance { prompt: format!("{QUESTION_PREFIX}{number:016x}?"), ..Instance::default() }
}

/// The prompts of all instances that occur in a call's request.
pub fn prompts_in(call: &Call) -> Vec<String> {
    let length = instance(0).prompt.len();
    let texts = call.request.messages.iter().map(|message| &message.content);
    let prompts = texts.flat_map(|text| {
        text.match_indices(QUESTION_PREFIX).filter_map(move |(at, _)| text.get(at..at + length))
    });
    prompts.map(str::to_owned).collect()
}

/// A task whose only right answer is "right".
struct FakeTask(TaskInfo);

#[async_trait]
impl Task for FakeTask {
    fn info(&self) -> &TaskInfo {
        &self.0
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        match source {
            Source::Drawn { seed, .. } => Ok(instance(*seed)),
            Source::Row(_) => Err(Fault::Declined("it reads no rows".to_owned())),
        }
    }

    async fn evaluate(&self, _: &Instance, answer: &str) -> Result<Verdict, Fault> {
        Ok(verdict(answer == "right"))
    }
}

pub fn verdict(success: bool) -> Verdict {
    Verdict {
        score: success.into(),
        success,
        well_formed: true,
        dimensions: Vec::new(),
        feedback: String::new(),
        expected: None,
        raw: None,
    }
}

/// A model that succeeds as often as the skill states.
pub struct FakeModel {
    identity: ModelIdentity,
    /// Each proposal adds this many percentage points to its parent's rate.
    gain: u32,
    /// Every call after this many fails.
    max_calls: usize,
    calls: Mutex<Vec<Call>>,
    in_flight: AtomicUsize,
    peak_in_flight: AtomicUsize,
}

impl FakeModel {
    pub fn new(gain: u32) -> Arc<Self> {
        Self::failing_after(usize::MAX, gain)
    }

    pub fn failing_after(max_calls: usize, gain: u32) -> Arc<Self> {
        let [backend, name] = ["test", "fake"].map(str::to_owned);
        Arc::new(Self {
            identity: ModelIdentity { backend, name, digest: None, context: 8192, simulated: true },
            gain,
            max_calls,
            calls: Mutex::default(),
            in_flight: AtomicUsize::new(0),
            peak_in_flight: AtomicUsize::new(0),
        })
    }

    /// The calls that were answered, in the order of their replies.
    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn call_keys(&self) -> Vec<Digest> {
        self.calls.lock().unwrap().iter().map(|call| call.key(&self.identity)).collect()
    }

    pub fn peak_in_flight(&self) -> usize {
        self.peak_in_flight.load(Relaxed)
    }

    fn reply(&self, call: &Call, seed: u32) -> String {
        let texts = Vec::from_iter(call.request.messages.iter().map(|turn| turn.content.as_str()));
        let request = texts.join("\n");
        match call.role {
            Role::Solver => {
                let draw = 100.0 * Digest::of(&seed).as_fraction();
                if draw < stated_rate(&request).into() { "right" } else { "wrong" }.to_owned()
            }
            Role::Improver => {
                let (_, rest) = request.split_once("<instructions>\n").unwrap();
                let (parent, _) = rest.split_once("\n</instructions>").unwrap();
                let rule = skill((stated_rate(parent) + self.gain).min(100), seed).text;
                format!("<instructions>{parent}\n{rule}</instructions>")
            }
            Role::Meta => format!("<instructions>Improve it by method {seed}.</instructions>"),
            Role::Probe | Role::Debate | Role::Judge => "Go on.".to_owned(),
        }
    }
}

#[async_trait]
impl Backend for FakeModel {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        1
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        self.peak_in_flight.fetch_max(self.in_flight.fetch_add(1, Relaxed) + 1, Relaxed);
        // Uneven delays make concurrent replies arrive out of order.
        for _ in 0..=seed % 4 {
            tokio::task::yield_now().await;
        }
        self.in_flight.fetch_sub(1, Relaxed);
        let mut calls = self.calls.lock().unwrap();
        if calls.len() == self.max_calls {
            return Err(ModelError::Fatal("the model is down".to_owned()));
        }
        calls.push(call.clone());
        Ok(Reply::unpaid(self.reply(call, seed), Finish::Complete).into())
    }
}

pub const PLAN_INPUTS: PlanInputs = PlanInputs {
    rows: None,
    has_transfer_tasks: false,
    protected_tasks: 0,
    models: 1,
    calls_of_baseline: 1,
    has_many_slots: false,
    has_small_solver: false,
    tokens_per_call: 100,
    money_per_call: 0.0,
};

pub fn settings() -> Settings {
    Settings {
        seed: 1,
        sealed_seed: 2,
        level: Some(Level::Medium),
        budget: Budget::new(2, 10_000),
        patience: DEFAULT_PATIENCE,
        population: 2,
        debate_agents: 0,
        meta: false,
        examples: false,
        feedback: true,
        gate: GateRule::Evidence,
        alpha: 0.05,
        protect_margin: 0.1,
        sealed_pairs: None,
        fixed_system: None,
        temperature: 0.0,
        max_reply_tokens: None,
        think: false,
        brief: false,
        concurrency: 1,
        template: Default::default(),
        evaluation: None,
        challenger: None,
        improver_text: None,
        machinery: Default::default(),
        judging: None,
        application_scores: false,
        probing: None,
        document: None,
        split: None,
        retrieval: false,
        max_skill_tokens: None,
        width: None,
        widens_population: false,
        finds_copies: false,
        training_bank: None,
        given_banks: Vec::new(),
        improver_requests: Default::default(),
        judge_requests: Default::default(),
        prices: Default::default(),
        skill_folders: Vec::new(),
        tool_form: None,
        problem: None,
    }
}

/// A small run, whose baseline solves 20% of all instances.
pub fn setup() -> Setup {
    let (settings, model) = (settings(), FakeModel::new(0).identity.clone());
    Setup {
        format_version: FORMAT_VERSION,
        loop_version: LOOP_VERSION,
        host_version: String::new(),
        host_commit: None,
        hardware: None,
        improver_model: model.clone(),
        model,
        judge_model: None,
        suite: None,
        suite_version: None,
        tasks: Vec::new(),
        transfer_tasks: Vec::new(),
        protected_tasks: Vec::new(),
        data: None,
        python_runtime: None,
        runtime: None,
        limits: Default::default(),
        prompts: prompts_digest(&settings),
        baseline: skill(20, 0),
        plan: Plan {
            candidates: 2,
            rungs: vec![8],
            gate_pairs: 32,
            sealed_pairs: 30,
            rates: crate::strategies::rates(&settings),
            expected_generations: 2,
            expected_calls: 200,
            ..Plan::default()
        },
        settings,
        skill_card: None,
        policy: None,
        redacted_from: None,
    }
}

/// Samples generated instances or, if the setup has a data set, that many rows.
pub async fn sampler(setup: &Setup) -> Sampler {
    let task = FakeTask(TaskInfo {
        id: "quiz".to_owned(),
        version: "1".to_owned(),
        category: "test".to_owned(),
        summary: String::new(),
        kind: ArtifactKind::Skill,
        origin: Origin::Generated,
        optional: false,
        dimensions: Vec::new(),
        max_reply_tokens: 8,
        baseline: None,
        anchors: Vec::new(),
        max_turns: None,
    });
    let rows = setup.data.as_ref().map(|data| RowSet {
        rows: (0..data.rows as u64).map(instance).collect(),
        ..RowSet::default()
    });
    Sampler::new(TaskSet::trained_on(vec![Arc::new(task)]), rows, &setup.settings).await.unwrap()
}

pub fn client<'a>(
    setup: &Setup,
    model: &Arc<FakeModel>,
    recorder: Recorder<'a>,
) -> ModelClient<'a> {
    let Settings { concurrency, budget, seed, .. } = setup.settings;
    ModelClient::new(
        recorder,
        Models { concurrency, ..Models::of_one(model.clone()) },
        budget,
        setup.settings.prices.clone(),
        seed,
    )
}

impl Observer for Vec<Event> {
    fn observe(&mut self, entry: &Entry) -> Result<(), WriteError> {
        self.push(entry.event.clone());
        Ok(())
    }
}

/// The number of entries in each journal at some moment of a run.
#[derive(Debug, Clone, Copy)]
pub struct Cut {
    pub main: usize,
    pub sealed: usize,
}

/// Lists every state in which a killed process could have left the journals.
struct CutObserver<'f> {
    folder: &'f RunFolder,
    cuts: Vec<Cut>,
}

impl Observer for CutObserver<'_> {
    fn observe(&mut self, entry: &Entry) -> Result<(), WriteError> {
        let text = fs::read_to_string(self.folder.path().join(Chain::Sealed.file())).unwrap();
        let (main, sealed) = (entry.seq as usize, text.lines().count());
        if let Some(&last) = self.cuts.last() {
            self.cuts.extend((last.sealed + 1..=sealed).map(|sealed| Cut { main, sealed }));
        }
        self.cuts.push(Cut { main: main + 1, sealed });
        Ok(())
    }
}

/// A run in a temporary folder.
pub struct TestRun {
    pub setup: Setup,
    pub folder: RunFolder,
    _root: TempDir,
}

impl TestRun {
    pub fn new(setup: &Setup) -> Self {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create_at(&root.path().join("run"), |_| Ok(())).unwrap();
        Self { setup: setup.clone(), folder, _root: root }
    }

    /// Takes a new run to its verdict.
    pub async fn finished(setup: &Setup, model: &Arc<FakeModel>) -> Self {
        let run = Self::new(setup);
        run.execute(model, None, Vec::new()).await.unwrap();
        run
    }

    /// Drives the engine as the host does. Returns every cut of what this wrote.
    pub async fn execute(
        &self,
        model: &Arc<FakeModel>,
        checkpoint: Option<Checkpoint>,
        resumption: Vec<Event>,
    ) -> Result<Vec<Cut>, RunError> {
        let Self { setup, folder, .. } = self;
        let mut observer = CutObserver { folder, cuts: Vec::new() };
        let journal = folder.journal(Chain::Main, |_| Ok(()))?;
        let start = checkpoint.as_ref().map(Checkpoint::replay_start).unwrap_or_default();
        let recorder = Recorder::open(folder, journal, &mut observer, start, resumption)?;
        let client = client(setup, model, recorder);
        let mut run = Run::new(setup.clone(), client, sampler(setup).await, Guests::default());
        let ended = run.execute(checkpoint).await;
        ended.inspect_err(|error| run.abort(error.to_string()).unwrap())?;
        Ok(observer.cuts)
    }

    pub fn text(&self, chain: Chain) -> String {
        fs::read_to_string(self.folder.path().join(chain.file())).unwrap()
    }

    pub fn events(&self, chain: Chain) -> Vec<Event> {
        self.folder.entries(chain).unwrap().map(|entry| entry.unwrap().event).collect()
    }

    /// Copies the run as it was at `cut`.
    pub fn cut_at(&self, cut: Cut) -> Self {
        let copy = Self::new(&self.setup);
        fs::create_dir(copy.folder.path().join("sealed")).unwrap();
        for (chain, entries) in [(Chain::Main, cut.main), (Chain::Sealed, cut.sealed)] {
            let kept: String = self.text(chain).split_inclusive('\n').take(entries).collect();
            fs::write(copy.folder.path().join(chain.file()), kept).unwrap();
        }
        copy
    }

    /// The events of both journals, without what depends on timing or on where the run stopped.
    pub fn decisions(&self) -> Vec<Event> {
        let decision = |mut event| {
            match &mut event {
                Event::Started { .. }
                | Event::Forecast { .. }
                | Event::Call { .. }
                | Event::SealedCall { .. }
                | Event::Aborted { .. }
                | Event::Resumed { .. } => return None,
                Event::Finished { sealed_head, .. } => *sealed_head = Digest::default(),
                _ => {}
            }
            Some(event)
        };
        let events = [Chain::Main, Chain::Sealed].into_iter().flat_map(|chain| self.events(chain));
        events.filter_map(decision).collect()
    }
}

/// The prompts of the trials of one stage.
pub fn trial_prompts(events: &[Event], wanted: Stage) -> HashSet<String> {
    let trials = select!(events, Event::Trial { stage, instance, .. } => (*stage, instance));
    let of_stage = trials.into_iter().filter(|(stage, _)| *stage == wanted);
    of_stage.map(|(_, instance)| instance.prompt.clone()).collect()
}
