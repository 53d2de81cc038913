//! Runs the loop many times, and compares its claims with the truth.

use std::{collections::HashMap, sync::Arc, thread};

use rase_core::{
    Artifact, Budget, Digest, Level, RowSet, Task, TaskSet,
    stats::{Outcome, SealedResult, mean},
};
use rase_engine::{
    DEFAULT_GENERATIONS, LOOP_VERSION, ModelClient, Models, Observer, PlanInputs, Preset, Recorder,
    RowCounts, Run, Sampler, TooSmallBudget, plan, prompts_digest,
};
use rase_model::Backend;
use rase_record::{
    Entry, Event, FORMAT_VERSION, GateRule, OperatorAccount, Plan, RowSplit, Settings, Setup,
    WriteError,
};

use crate::{
    Skill, World,
    actors::{SimulatedModel, SimulatedTask, instance},
};

/// The flags of a simulated run.
#[derive(Debug, Clone)]
pub struct Design {
    pub settings: Settings,
    pub preset: Preset,
    /// The number of data rows, or `None` for an unlimited supply of generated instances.
    pub rows: Option<u64>,
    /// Whether the run takes the defaults for a server with many slots.
    pub has_many_slots: bool,
}

impl Design {
    /// The default settings of `rase-host run`, with the given `--gate`.
    pub fn with_defaults(gate: GateRule) -> Self {
        let preset = Preset::default();
        let (generations, calls) = (DEFAULT_GENERATIONS, preset.calls);
        let settings = Settings {
            seed: 0,
            sealed_seed: 0,
            level: Some(Level::Medium),
            budget: Budget::new(generations, calls),
            patience: u32::MAX,
            population: 4,
            debate_agents: 3,
            meta: true,
            examples: true,
            feedback: true,
            gate,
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
            problem: None,
            split: Some(RowSplit::Auto),
            retrieval: true,
            max_skill_tokens: None,
            width: None,
            widens_population: true,
            finds_copies: true,
            training_bank: None,
            given_banks: Vec::new(),
            improver_requests: Default::default(),
            judge_requests: Default::default(),
            prices: Default::default(),
            skill_folders: Vec::new(),
            tool_form: None,
        };
        Self { settings, preset, rows: None, has_many_slots: false }
    }

    pub fn plan(&self, rows: Option<RowCounts>) -> Result<Plan, TooSmallBudget> {
        let inputs = PlanInputs {
            rows,
            has_transfer_tasks: false,
            protected_tasks: 0,
            models: 1,
            calls_of_baseline: 1,
            has_many_slots: self.has_many_slots,
            has_small_solver: false,
            tokens_per_call: 1,
            money_per_call: 0.0,
        };
        plan(&self.settings, &self.preset, inputs)
    }

    pub fn run(&self, world: World, seed: u64) -> Finding {
        self.run_with_sealed_seed(world, seed, seed)
    }

    pub(crate) fn run_with_sealed_seed(
        &self,
        world: World,
        seed: u64,
        sealed_seed: u64,
    ) -> Finding {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.expect("a runtime starts").block_on(self.simulate(world, seed, sealed_seed))
    }

    async fn simulate(&self, world: World, seed: u64, sealed_seed: u64) -> Finding {
        let mut settings = Settings { seed, sealed_seed, ..self.settings.clone() };
        let task = |number| Arc::new(SimulatedTask::new(number)) as Arc<dyn Task>;
        let tasks = TaskSet::trained_on((0..world.tasks()).map(task).collect());
        let row = |number: u64| instance(0, Digest::of(&(seed, number)).as_u64());
        let rows = self
            .rows
            .map(|count| RowSet { rows: (0..count).map(row).collect(), ..RowSet::default() });
        let sampler = Sampler::new(tasks, rows, &settings).await.expect("a quiz never runs out");
        settings.training_bank = sampler.training_bank().await.map(Arc::new);
        let model = Arc::new(SimulatedModel::new(world));
        let setup = Setup {
            format_version: FORMAT_VERSION,
            loop_version: LOOP_VERSION,
            host_version: String::new(),
            host_commit: None,
            hardware: None,
            model: model.identity().clone(),
            improver_model: model.identity().clone(),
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
            baseline: Artifact::new("Answer."),
            plan: self.plan(sampler.row_counts()).expect("a design's budget suffices"),
            settings,
            skill_card: None,
            policy: None,
            redacted_from: None,
        };
        let models = Models::of_one(model);
        let mut observer =
            FindingObserver { world, skills: HashMap::new(), finding: Finding::default() };
        let client = ModelClient::new(
            Recorder::discarding(&mut observer),
            models,
            setup.settings.budget,
            Default::default(),
            seed,
        );
        Run::new(setup, client, sampler, Default::default())
            .execute(None)
            .await
            .expect("a simulated run cannot fail");
        observer.finding
    }

    /// Simulates `runs` runs, with consecutive seeds from `first_seed`.
    pub fn tally(&self, world: World, first_seed: u64, runs: u64) -> Tally {
        Tally(many(runs, |run| self.run(world, first_seed + run)))
    }
}

/// Calls `work` for each of `0..count`, using every core. The results are in no particular order.
pub fn many<T: Send>(count: u64, work: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let share = |first: usize| (first as u64..count).step_by(cores).map(&work).collect::<Vec<T>>();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|core| scope.spawn(move || share(core))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no run panics")).collect()
    })
}

/// What one run claimed, together with the true gains.
#[derive(Debug, Clone, Default)]
pub struct Finding {
    pub accepted: bool,
    pub champions_gain: f64,
    /// The true gain of the artifact of the sealed test.
    pub finalists_gain: f64,
    pub sealed: Option<SealedResult>,
    pub outcome: Option<Outcome>,
    pub calls: u64,
    pub proposed_missing_rule: bool,
    pub kept_missing_rule: bool,
    pub operators: Vec<OperatorAccount>,
    /// The score difference on each sealed instance.
    pub differences: Vec<f64>,
    /// Every improver prompt that was adopted, in order.
    pub improvers: Vec<String>,
}

struct FindingObserver {
    world: World,
    skills: HashMap<Digest, Skill>,
    finding: Finding,
}

impl Observer for FindingObserver {
    fn observe(&mut self, entry: &Entry) -> Result<(), WriteError> {
        let Self { world, skills, finding } = self;
        let gain = |id: &Digest| skills.get(id).map_or(0.0, |skill| world.gain(skill));
        match &entry.event {
            Event::Call { .. } | Event::SealedCall { .. } => finding.calls += 1,
            Event::Proposed { proposal } => {
                if let Some(candidate) = &proposal.candidate {
                    let skill = Skill::from(candidate);
                    finding.proposed_missing_rule |= skill.has_missing_rule();
                    skills.insert(candidate.id(), skill);
                }
            }
            Event::Accounted { operators } => finding.operators.clone_from(operators),
            Event::ChampionReplaced { champion } => {
                (finding.accepted, finding.champions_gain) = (true, gain(champion));
            }
            Event::SealOpened { artifact, .. } => {
                finding.finalists_gain = gain(artifact);
                finding.kept_missing_rule =
                    skills.get(artifact).is_some_and(Skill::has_missing_rule);
            }
            Event::ImproverAdopted { improver } => finding.improvers.push(improver.prompt.clone()),
            Event::Finished { outcome, result, pairs, .. } => {
                finding.differences = pairs.iter().map(|pair| pair.scores.difference()).collect();
                (finding.outcome, finding.sealed) = (Some(*outcome), *result);
            }
            _ => {}
        }
        Ok(())
    }
}

pub struct Tally(pub Vec<Finding>);

impl Tally {
    pub fn mean(&self, value: impl Fn(&Finding) -> f64) -> f64 {
        mean(self.0.iter().map(value)).unwrap_or(f64::NAN)
    }

    pub fn accepted(&self) -> f64 {
        self.mean(|run| run.accepted.into())
    }

    pub fn improved(&self) -> f64 {
        self.mean(|run| (run.outcome == Some(Outcome::Improved)).into())
    }

    /// The share of the runs that proposed the missing rule, whose result has it.
    pub fn kept_missing_rule(&self) -> f64 {
        self.mean(|run| run.kept_missing_rule.into())
            / self.mean(|run| run.proposed_missing_rule.into())
    }

    /// How often the sealed interval holds the true gain.
    pub fn covered(&self) -> f64 {
        const ROUNDING: f64 = 1e-9;
        self.mean(|run| {
            let holds = |s: SealedResult| {
                (s.low - ROUNDING..=s.high + ROUNDING).contains(&run.finalists_gain)
            };
            run.sealed.is_some_and(holds).into()
        })
    }
}
