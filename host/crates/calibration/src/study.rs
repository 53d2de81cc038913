//! Runs the loop many times, and compares its claims with the truth.

use std::{collections::HashMap, sync::Arc, thread};

use rase_core::{
    Artifact, Budget, Digest, Level, Role, RowSet, Task, TaskSet,
    stats::{Outcome, SealedResult, mean},
};
use rase_engine::{
    DEFAULT_PATIENCE, LOOP_VERSION, ModelClient, Models, Observer, PlanInputs, Preset, Recorder,
    RowCounts, Run, Sampler, TooSmallBudget, plan, prompts_digest,
};
use rase_model::Backend;
use rase_record::{Entry, Event, FORMAT_VERSION, GateRule, Plan, Settings, Setup, WriteError};

use crate::{
    World,
    actors::{SimulatedModel, SimulatedTask, instance, rules_in},
};

/// The flags of a simulated run.
#[derive(Debug, Clone)]
pub struct Design {
    pub settings: Settings,
    pub preset: Preset,
    /// The number of data rows, or `None` for an unlimited supply of generated instances.
    pub rows: Option<u64>,
}

impl Design {
    /// The default settings of `rase-host run`, with the given `--gate`.
    pub fn with_defaults(gate: GateRule) -> Self {
        let preset = Preset::default();
        let (generations, calls) = (preset.generations, preset.calls);
        let settings = Settings {
            seed: 0,
            sealed_seed: 0,
            level: Some(Level::Medium),
            budget: Budget { generations, calls, tokens: None, seconds: None },
            patience: DEFAULT_PATIENCE,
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
            brief: preset.brief,
            concurrency: 1,
            template: Default::default(),
            evaluation: None,
            challenger: None,
            improver_text: None,
            machinery: Default::default(),
            judging: None,
            document: None,
        };
        Self { settings, preset, rows: None }
    }

    /// The design with the largest budget whose races and gate make at most `task_calls` calls. To
    /// match the GEPA-style search, every candidate is written by the model, there is no debate or
    /// meta-evolution, and only the budget stops the search.
    pub fn of_task_calls(gate: GateRule, task_calls: u64) -> Self {
        let mut design = Self::with_defaults(gate);
        let settings = &mut design.settings;
        (settings.examples, settings.meta, settings.debate_agents) = (false, false, 0);
        (settings.budget.generations, settings.patience) = (u32::MAX, u32::MAX);
        for calls in (0..2 * task_calls).rev() {
            design.settings.budget.calls = calls;
            let Ok(plan) = design.plan(None) else { continue };
            // Races that end early leave room for more proposals than this, and fewer task calls.
            let proposals = plan.candidates as u64 * u64::from(plan.expected_generations);
            if calls <= task_calls + 1 + proposals + 2 * plan.sealed_pairs as u64 {
                break;
            }
        }
        design
    }

    pub fn plan(&self, rows: Option<RowCounts>) -> Result<Plan, TooSmallBudget> {
        let inputs = PlanInputs {
            rows,
            has_transfer_tasks: false,
            protected_tasks: 0,
            models: 1,
            calls_of_baseline: 1,
            tokens_per_call: 1,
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
        let settings = Settings { seed, sealed_seed, ..self.settings.clone() };
        let task = |number| Arc::new(SimulatedTask::new(number)) as Arc<dyn Task>;
        let tasks = TaskSet::trained_on((0..world.tasks()).map(task).collect());
        let row = |number: u64| instance(0, Digest::of(&(seed, number)).as_u64());
        let rows = self
            .rows
            .map(|count| RowSet { rows: (0..count).map(row).collect(), ..RowSet::default() });
        let sampler = Sampler::new(tasks, rows, &settings).await.expect("a quiz never runs out");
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
            FindingObserver { world, gains: HashMap::new(), finding: Finding::default() };
        let client = ModelClient::new(
            Recorder::discarding(&mut observer),
            models,
            setup.settings.budget,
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
    /// The number of solver calls in the races and the gate.
    pub task_calls: u64,
    /// The score difference on each sealed instance.
    pub differences: Vec<f64>,
    /// Every improver prompt that was adopted, in order.
    pub improvers: Vec<String>,
}

struct FindingObserver {
    world: World,
    gains: HashMap<Digest, f64>,
    finding: Finding,
}

impl Observer for FindingObserver {
    fn observe(&mut self, entry: &Entry) -> Result<(), WriteError> {
        let Self { world, gains, finding } = self;
        let gain = |id: &Digest| gains.get(id).copied().unwrap_or(0.0);
        match &entry.event {
            Event::Call { call, .. } => {
                finding.calls += 1;
                finding.task_calls += u64::from(call.role == Role::Solver);
            }
            Event::SealedCall { .. } => finding.calls += 1,
            Event::Proposed { proposal } => {
                let made = proposal.candidate.iter();
                gains.extend(made.map(|skill| (skill.id(), world.gain(&rules_in(&skill.text)))));
            }
            Event::ChampionReplaced { champion } => {
                (finding.accepted, finding.champions_gain) = (true, gain(champion));
            }
            Event::SealOpened { artifact, .. } => finding.finalists_gain = gain(artifact),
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
