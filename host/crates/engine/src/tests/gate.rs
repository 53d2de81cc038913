use rase_core::{Artifact, Digest, stats::Standing};
use rase_record::{Event, GateRule, GateTest, Setup, Stage};

use super::support::{FakeModel, client, sampler, select, setup, skill, trial_prompts};
use crate::{
    Guests, Recorder,
    evaluate::Solver,
    proof::{Evaluator, Finalist, Gate, GateState},
};

const GATE_PAIRS: usize = 80;

enum Step {
    Lead(Artifact),
    Test(Artifact),
}

struct GateResult {
    events: Vec<Event>,
    finalist: Finalist,
}

impl GateResult {
    fn tests(&self) -> Vec<&GateTest> {
        select!(self.events, Event::GateTested { test } => test)
    }

    fn promotions(&self) -> Vec<Digest> {
        select!(self.events, Event::ChampionReplaced { champion } => *champion)
    }
}

fn gate_setup() -> Setup {
    let mut setup = Setup { baseline: skill(50, 0), ..setup() };
    setup.plan.gate_pairs = GATE_PAIRS;
    setup
}

async fn run_gate(setup: &Setup, steps: &[Step]) -> GateResult {
    let (mut sampler, mut events) = (sampler(setup).await, Vec::new());
    let mut solver = Solver::new(sampler.all_tasks(), &setup.settings, Guests::default());
    let mut client = client(setup, &FakeModel::new(0), Recorder::discarding(&mut events));
    let mut gate = Gate::new(setup, GateState::of(&setup.baseline));
    let mut leader = &setup.baseline;
    for step in steps {
        let evaluator =
            Evaluator { client: &mut client, solver: &mut solver, sampler: &mut sampler };
        match step {
            Step::Lead(winner) => {
                gate.follow(evaluator.client, winner).unwrap();
                leader = winner;
            }
            Step::Test(challenger) => {
                gate.test(evaluator, challenger, setup).await.unwrap();
                leader = challenger;
            }
        }
    }
    GateResult { finalist: gate.finalist(Some(leader)), events }
}

#[tokio::test]
async fn a_better_leader_is_accepted_before_the_pairs_run_out() {
    let result = run_gate(&gate_setup(), &[Step::Test(skill(100, 1))]).await;
    let test = result.tests()[0];
    assert_eq!(test.standing, Standing::Accepted);
    assert!(test.wealth >= 1.0 / test.alpha, "{test:?}");
    assert!(test.pairs.len() < GATE_PAIRS, "{test:?}");
    assert_eq!(result.promotions(), [skill(100, 1).id()]);
    assert_eq!(result.finalist, Finalist { artifact: skill(100, 1), confirmed: true });
}

#[tokio::test]
async fn an_equal_or_worse_leader_stays_unconfirmed() {
    for leader in [skill(50, 1), skill(50, 2), skill(50, 3), skill(10, 4)] {
        let result = run_gate(&gate_setup(), &[Step::Test(leader.clone())]).await;
        assert_ne!(result.tests()[0].standing, Standing::Accepted);
        assert_eq!(result.promotions(), []);
        assert_eq!(result.finalist, Finalist { artifact: leader, confirmed: false });
    }
}

#[tokio::test]
async fn a_later_leader_is_tested_against_the_champion_and_stays_unconfirmed() {
    let result =
        run_gate(&gate_setup(), &[Step::Test(skill(100, 1)), Step::Test(skill(100, 2))]).await;
    assert_eq!(result.tests()[1].champion, skill(100, 1).id());
    assert_eq!(result.finalist, Finalist { artifact: skill(100, 2), confirmed: false });
}

#[tokio::test]
async fn a_test_has_the_whole_alpha_and_no_more_than_its_pairs() {
    let result = run_gate(&gate_setup(), &[Step::Test(skill(55, 1))]).await;
    assert_eq!(result.tests()[0].alpha, 0.05);
    let pairs = trial_prompts(&result.events, Stage::Gate).len();
    assert!(pairs <= GATE_PAIRS, "{pairs}");
}

#[tokio::test]
async fn leading_does_not_pass_the_evidence_gate() {
    let result = run_gate(&gate_setup(), &[Step::Lead(skill(100, 1))]).await;
    assert_eq!(result.promotions(), []);
}

#[tokio::test]
async fn the_greedy_gate_promotes_every_new_leader_without_a_test() {
    let mut setup = gate_setup();
    setup.settings.gate = GateRule::Greedy;
    let steps = [
        Step::Lead(skill(90, 1)),
        Step::Lead(skill(90, 1)),
        Step::Lead(skill(10, 2)),
        Step::Test(skill(10, 2)),
    ];
    let result = run_gate(&setup, &steps).await;
    assert_eq!(result.promotions(), [skill(90, 1).id(), skill(10, 2).id()]);
    assert_eq!(result.tests().len(), 0);
    assert_eq!(result.finalist, Finalist { artifact: skill(10, 2), confirmed: false });
}

#[tokio::test]
async fn no_held_out_instance_is_used_twice() {
    let steps = [Step::Test(skill(50, 1)), Step::Test(skill(50, 2)), Step::Test(skill(100, 3))];
    let result = run_gate(&gate_setup(), &steps).await;
    assert_eq!(result.tests().len(), 3);
    let trials = select!(result.events, Event::Trial { .. } => ()).len();
    assert_eq!(trials, 2 * trial_prompts(&result.events, Stage::Gate).len());
}
