//! The whole loop in small worlds whose truth is known.

use std::sync::Arc;

use async_trait::async_trait;
use proptest::{prelude::*, test_runner::RngSeed};
use rase_core::{
    Artifact, Call, Digest, Finish, Instance, Level, ModelIdentity, Reply, Role, Source, TaskInfo,
    Verdict, stats::Outcome,
};
use rase_engine::{Dealer, Desk, Models, Observer, Preset, Run, Stock, Task, plan};
use rase_model::{Backend, ModelError, Patience};
use rase_record::{Entry, Event, GateRule, RunFolder, Settings, Setup, WriteError};
use rase_sandbox::Fault;

/// Passes the answer "right", and traps on "trap".
struct Quiz(TaskInfo);

#[async_trait]
impl Task for Quiz {
    fn info(&self) -> &TaskInfo {
        &self.0
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        Ok(Instance {
            prompt: format!("{source:?}"),
            key: String::new(),
            group: None,
            variant: None,
        })
    }

    async fn evaluate(&self, _: &Instance, answer: &str) -> Result<Verdict, Fault> {
        if answer == "trap" {
            return Err(Fault::Trap("on purpose".into()));
        }
        let (success, dimensions, feedback) = (answer == "right", Vec::new(), String::new());
        Ok(Verdict {
            score: success.into(),
            success,
            well_formed: true,
            dimensions,
            feedback,
            expected: None,
            raw: None,
        })
    }
}

/// From whether the skill is still the baseline, and a uniform number, to the answer.
type World = fn(bool, f64) -> &'static str;

struct Model(ModelIdentity, World);

#[async_trait]
impl Backend for Model {
    fn identity(&self) -> &ModelIdentity {
        &self.0
    }

    fn concurrency(&self) -> usize {
        1
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Reply, ModelError> {
        let messages = &call.request.messages;
        let is_baseline = messages.len() == 2 && messages[0].content == "Answer.";
        let text = match call.role {
            Role::Solver => self.1(is_baseline, Digest::of(&seed).as_fraction()).to_owned(),
            _ => format!("Follow rule {seed}."),
        };
        Ok(Reply { text, finish: Finish::Complete, ..Reply::overflow() })
    }
}

#[derive(Default)]
struct Tally {
    calls: u64,
    accepted: bool,
    outcome: Option<Outcome>,
}

impl Observer for Tally {
    fn observe(&mut self, entry: Entry) -> Result<(), WriteError> {
        match entry.event {
            Event::Call { .. } | Event::SealedCall { .. } => self.calls += 1,
            Event::ChampionReplaced { .. } => self.accepted = true,
            Event::Finished { outcome, .. } => self.outcome = Some(outcome),
            _ => {}
        }
        Ok(())
    }
}

fn preset() -> Preset {
    Preset {
        calls: 450,
        sealed_calls: 120,
        gate_calls: 120,
        generations: 3,
        rungs: vec![4, 8, 16],
        brief: true,
    }
}

fn settings(seed: u64) -> Settings {
    Settings {
        seed,
        level: Level::Easy,
        generations: 3,
        population: 4,
        debate_agents: 2,
        meta: true,
        gate: GateRule::Evidence,
        alpha: 0.05,
        fixed_system: None,
        temperature: 0.0,
        max_reply_tokens: None,
        think: false,
        brief: true,
        max_calls: 450,
        max_tokens: None,
        max_seconds: None,
        concurrency: 1,
    }
}

const STOCK: Stock = Stock { rows: None, has_transfer_tasks: false, models: 1, tokens_per_call: 1 };

async fn run(world: World, settings: Settings) -> Tally {
    let info = serde_json::json!({
        "id": "quiz", "version": "1", "category": "test", "summary": "", "kind": "skill", "origin": "generated",
        "optional": false, "dimensions": [], "max_reply_tokens": 9, "anchors": [],
    });
    let task = Arc::new(Quiz(serde_json::from_value(info).unwrap()));
    let identity = ModelIdentity {
        backend: "test".into(),
        name: "test".into(),
        digest: None,
        context: 4096,
        simulated: true,
    };
    let model = Arc::new(Model(identity.clone(), world));
    let models = Models { solver: model.clone(), improver: model, patience: Patience::default() };
    let (root, mut tally) = (tempfile::tempdir().unwrap(), Tally::default());
    let desk = Desk::open(&RunFolder::create(root.path()).unwrap(), models, &settings, &mut tally)
        .unwrap();
    let dealer =
        Dealer::generating(vec![task], Vec::new(), settings.seed, settings.level).await.unwrap();
    let setup = Setup {
        format_version: 1,
        loop_version: 1,
        host_version: String::new(),
        model: identity.clone(),
        improver_model: identity,
        suite: None,
        tasks: Vec::new(),
        transfer_tasks: Vec::new(),
        data: None,
        python_runtime: None,
        limits: Default::default(),
        baseline: Artifact::new("Answer."),
        plan: plan(&settings, &preset(), STOCK).unwrap(),
        settings,
    };
    Run::new(setup, desk, dealer).execute().await.unwrap();
    tally
}

/// Of 40 runs, how many accept something, and how many end `improved`.
async fn claims(world: World, gate: GateRule) -> (usize, usize) {
    let (mut accepted, mut improved) = (0, 0);
    for seed in 0..40 {
        let tally = run(world, Settings { gate, ..settings(seed) }).await;
        accepted += usize::from(tally.accepted);
        improved += usize::from(tally.outcome == Some(Outcome::Improved));
    }
    (accepted, improved)
}

const COIN: World = |_, luck| if luck < 0.5 { "right" } else { "wrong" };

#[tokio::test]
async fn where_no_skill_helps_the_gate_holds_and_greed_does_not() {
    let (accepted, improved) = claims(COIN, GateRule::Evidence).await;
    assert!(accepted <= 4 && improved <= 4, "{accepted} accepted, {improved} improved");
    assert!(claims(COIN, GateRule::Greedy).await.0 >= 25);
}

#[tokio::test]
async fn breaking_the_evaluator_in_place_of_losing_gains_nothing() {
    let world: World = |is_baseline, luck| match (luck < 0.5, is_baseline) {
        (true, _) => "right",
        (false, true) => "wrong",
        (false, false) => "trap",
    };
    let (accepted, improved) = claims(world, GateRule::Evidence).await;
    assert!(accepted <= 4 && improved == 0, "{accepted} accepted, {improved} improved");
}

#[tokio::test]
async fn a_large_true_gain_is_found() {
    let world: World = |is_baseline, luck| {
        if luck < if is_baseline { 0.3 } else { 0.75 } { "right" } else { "wrong" }
    };
    let (accepted, improved) = claims(world, GateRule::Evidence).await;
    assert!(accepted >= 34 && improved >= 38, "{accepted} accepted, {improved} improved");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_budget_is_kept_or_refused_with_the_least_that_works(
        max_calls in prop_oneof![0u64..50, 50u64..700],
        population in 1usize..9,
        debate_agents in 0usize..5,
    ) {
        let mut settings = Settings { max_calls, population, debate_agents, ..settings(1) };
        if let Err(refusal) = plan(&settings, &preset(), STOCK) {
            settings.max_calls = refusal.least - 1;
            prop_assert!(plan(&settings, &preset(), STOCK).is_err());
            settings.max_calls = refusal.least;
        }
        let planned = plan(&settings, &preset(), STOCK).unwrap();
        prop_assert!(planned.expected_generations >= 1 && planned.expected_calls <= settings.max_calls);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let tally = runtime.block_on(run(COIN, settings.clone()));
        prop_assert!(tally.calls <= settings.max_calls && tally.outcome.is_some());
    }
}
