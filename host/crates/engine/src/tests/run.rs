use std::collections::HashSet;

use rase_core::{Budget, Role, stats::Outcome};
use rase_record::{Chain, Event, Setup, Stage, StopReason};

use super::support::{FakeModel, TestRun, prompts_in, select, setup, skill, trial_prompts};

fn stop_reasons(events: &[Event]) -> Vec<StopReason> {
    select!(events, Event::SearchEnded { reason } => *reason)
}

fn generations(events: &[Event]) -> Vec<u32> {
    select!(events, Event::GenerationBegan { number } => *number)
}

/// A run with a debate, worked examples and a trial of improvers.
fn full_setup() -> Setup {
    let mut setup = setup();
    setup.settings.budget.generations = 3;
    (setup.settings.meta, setup.settings.examples, setup.settings.debate_agents) = (true, true, 2);
    (setup.plan.examples, setup.plan.debate_agents) = (true, 2);
    (setup.plan.gate_pairs, setup.plan.sealed_pairs) = (12, 12);
    setup
}

#[tokio::test]
async fn the_search_stops_at_the_generation_cap() {
    let events = TestRun::finished(&setup(), &FakeModel::new(30)).await.events(Chain::Main);
    assert_eq!(stop_reasons(&events), [StopReason::Generations]);
    assert_eq!(generations(&events), [0, 1, 2]);
}

#[tokio::test]
async fn a_plateau_is_counted_from_the_last_new_leader() {
    let mut setup = setup();
    (setup.settings.budget.generations, setup.settings.patience) = (20, 3);
    // The first generation's winner is perfect, and with no deletions no shorter skill can tie it.
    setup.settings.feedback = false;
    let events = TestRun::finished(&setup, &FakeModel::new(100)).await.events(Chain::Main);
    assert_eq!(stop_reasons(&events), [StopReason::Plateau]);
    assert_eq!(generations(&events), [0, 1, 2, 3, 4]);
}

#[tokio::test]
async fn the_search_stops_while_the_calls_still_pay_for_the_tests() {
    let (mut setup, model) = (setup(), FakeModel::new(30));
    // This pays for 9 opening calls, two generations of 22, most of a third, and 124 test calls.
    (setup.settings.budget.generations, setup.settings.budget.calls) = (20, 9 + 44 + 21 + 124);
    let events = TestRun::finished(&setup, &model).await.events(Chain::Main);
    assert_eq!(stop_reasons(&events), [StopReason::CallBudget]);
    assert_eq!(generations(&events), [0, 1, 2]);
    assert_eq!(select!(events, Event::Finished { pairs, .. } => pairs.len()), [30]);
    assert!(model.calls().len() as u64 <= setup.settings.budget.calls);
}

#[tokio::test]
async fn decisions_depend_on_the_seed_and_not_on_concurrency() {
    let decisions = async |seed, concurrency| {
        let (mut setup, model) = (full_setup(), FakeModel::new(20));
        (setup.settings.seed, setup.settings.concurrency) = (seed, concurrency);
        let run = TestRun::finished(&setup, &model).await;
        assert_eq!(model.peak_in_flight(), concurrency);
        run.decisions()
    };
    let serial = decisions(1, 1).await;
    assert_eq!(decisions(1, 8).await, serial);
    assert_ne!(decisions(2, 1).await, serial);
}

#[tokio::test]
async fn the_improver_sees_only_training_prompts() {
    let (setup, model) = (full_setup(), FakeModel::new(20));
    let run = TestRun::finished(&setup, &model).await;
    // Only in a second phase does the improver run after the tests.
    let budget = Budget { generations: 6, ..setup.settings.budget };
    run.execute(&model, None, vec![Event::Resumed { budget, policy: None }]).await.unwrap();
    let events = run.events(Chain::Main);
    assert_eq!(generations(&events), [0, 1, 2, 3, 4, 5, 6]);

    let held_out = trial_prompts(&events, Stage::Gate);
    let sealed = trial_prompts(&run.events(Chain::Sealed), Stage::Seal);
    assert_ne!(held_out.len(), 0);
    assert_eq!(sealed.len(), 24);
    let mut calls = model.calls();
    calls.retain(|call| call.role != Role::Solver);
    for role in [Role::Debate, Role::Improver, Role::Meta] {
        assert!(calls.iter().any(|call| call.role == role), "no call has the role {role:?}");
    }
    let shown: HashSet<String> = calls.iter().flat_map(prompts_in).collect();
    assert_ne!(shown.len(), 0);
    assert_eq!(&shown & &held_out, HashSet::new());
    assert_eq!(&shown & &sealed, HashSet::new());
    assert_eq!(&shown - &trial_prompts(&events, Stage::Race), HashSet::new());
    let journal = run.text(Chain::Main);
    assert_eq!(sealed.iter().find(|prompt| journal.contains(*prompt)), None);
}

#[tokio::test]
async fn a_real_gain_is_confirmed_and_reported_as_improved() {
    let events = TestRun::finished(&setup(), &FakeModel::new(70)).await.events(Chain::Main);
    assert_eq!(select!(events, Event::SealOpened { confirmed, .. } => *confirmed), [true]);
    assert_eq!(select!(events, Event::Finished { outcome, .. } => *outcome), [Outcome::Improved]);
}

#[tokio::test]
async fn a_lucky_leader_is_not_reported_as_improved() {
    let mut lucky_runs = 0;
    for seed in 1..=6 {
        let mut setup = Setup { baseline: skill(50, 0), ..setup() };
        (setup.settings.seed, setup.settings.sealed_seed) = (seed, seed);
        setup.settings.budget.generations = 5;
        let events = TestRun::finished(&setup, &FakeModel::new(0)).await.events(Chain::Main);
        let finalist = select!(events, Event::SealOpened { artifact, .. } => *artifact)[0];
        lucky_runs += u32::from(finalist != setup.baseline.id());
        assert_eq!(select!(events, Event::SealOpened { confirmed, .. } => *confirmed), [false]);
        let outcome = select!(events, Event::Finished { outcome, .. } => *outcome)[0];
        assert_ne!(outcome, Outcome::Improved, "seed {seed}");
    }
    assert!(lucky_runs >= 3, "only {lucky_runs} runs had a lucky leader");
}
