//! The gate: the test that a leader must pass to become the champion.

use rase_core::{
    Artifact,
    split::HeldOut,
    stats::{BettingTest, Standing},
};
use rase_record::{Event, GateRule, GateTest, Setup, Stage};

use crate::{
    calls::ModelClient,
    error::{RunError, split_budget_error},
    evaluate::Solver,
    plan::cost,
    sample::Sampler,
};

/// The minimum number of pairs run at once. More are run only if the width allows, so that
/// concurrency cannot change what is spent.
const MIN_PAIRS_PER_BATCH: usize = 8;

/// What the gate carries from one phase to the next.
#[derive(Debug, Clone)]
pub(crate) struct GateState {
    pub champion: Finalist,
    /// The artifact that the latest sealed test took.
    pub finalist: Finalist,
}

/// An artifact that the sealed test may take.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Finalist {
    pub artifact: Artifact,
    /// Whether it won its place on held-out instances.
    pub confirmed: bool,
}

impl GateState {
    pub fn of(baseline: &Artifact) -> Self {
        let baseline = Finalist { artifact: baseline.clone(), confirmed: false };
        Self { champion: baseline.clone(), finalist: baseline }
    }
}

pub(crate) struct Gate {
    state: GateState,
    rule: GateRule,
}

/// What a test needs besides its two artifacts.
pub(crate) struct Evaluator<'r, 'a> {
    pub client: &'r mut ModelClient<'a>,
    pub solver: &'r mut Solver,
    pub sampler: &'r mut Sampler,
}

struct TestPlan<'t> {
    setup: &'t Setup,
    max_pairs: usize,
    /// The protected task, in a test for harm. It is `None` in a test for a gain.
    protects: Option<&'t str>,
    /// The loss that the challenger must be shown to stay within.
    margin: f64,
}

impl Gate {
    pub fn new(setup: &Setup, state: GateState) -> Self {
        Self { state, rule: setup.settings.gate }
    }

    /// Makes a new `leader` the champion at once, under a rule that asks for no evidence.
    pub fn follow(
        &mut self,
        client: &mut ModelClient<'_>,
        leader: &Artifact,
    ) -> Result<(), RunError> {
        if self.rule == GateRule::Evidence || *leader == self.state.champion.artifact {
            return Ok(());
        }
        self.promote(client, leader)
    }

    /// Whether `leader` is shown to harm no protected task. It must pass every check, so each may
    /// take the whole α: any harm is missed with no greater chance than that.
    pub async fn spares_protected_tasks(
        &self,
        mut evaluator: Evaluator<'_, '_>,
        leader: &Artifact,
        setup: &Setup,
    ) -> Result<bool, RunError> {
        for task in setup.protected_tasks.iter().filter(|_| *leader != self.state.champion.artifact)
        {
            let plan = TestPlan {
                setup,
                max_pairs: setup.plan.protected_pairs / setup.protected_tasks.len(),
                protects: Some(&task.id),
                margin: setup.settings.protect_margin,
            };
            // Compare with the baseline, so that harm cannot add up over phases.
            if evaluator.run_test([&setup.baseline, leader], plan).await? != Standing::Accepted {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Tests `leader` against the champion, once in a phase and with its whole α.
    pub async fn test(
        &mut self,
        mut evaluator: Evaluator<'_, '_>,
        leader: &Artifact,
        setup: &Setup,
    ) -> Result<(), RunError> {
        if *leader == self.state.champion.artifact || setup.plan.gate_pairs == 0 {
            return Ok(());
        }
        let affordable = evaluator.solver.affordable_trials(evaluator.client) / 2;
        let max_pairs = setup.plan.gate_pairs.min(affordable);
        let plan = TestPlan { setup, max_pairs, protects: None, margin: 0.0 };
        let sides = [&self.state.champion.artifact, leader];
        if evaluator.run_test(sides, plan).await? == Standing::Accepted {
            self.state.champion.confirmed = true;
            self.promote(evaluator.client, leader)?;
        }
        Ok(())
    }

    /// Chooses the artifact for the sealed test: the leader, whether or not it is the champion.
    /// `cleared_leader` is `None` if the leader was not cleared of harm, and then the previous
    /// phase's finalist is kept.
    pub fn finalist(&mut self, cleared_leader: Option<&Artifact>) -> Finalist {
        if let Some(leader) = cleared_leader {
            self.state.finalist = match *leader == self.state.champion.artifact {
                true => self.state.champion.clone(),
                false => Finalist { artifact: leader.clone(), confirmed: false },
            };
        }
        self.state.finalist.clone()
    }

    fn promote(&mut self, client: &mut ModelClient<'_>, leader: &Artifact) -> Result<(), RunError> {
        self.state.champion.artifact = leader.clone();
        client.record(Event::ChampionReplaced { champion: leader.id() })
    }
}

impl Evaluator<'_, '_> {
    /// Runs one sequential betting test, and records it.
    async fn run_test(
        &mut self,
        sides: [&Artifact; 2],
        TestPlan { setup, max_pairs, protects, margin }: TestPlan<'_>,
    ) -> Result<Standing, RunError> {
        let Self { client, solver, sampler } = self;
        let (alpha, is_final) = (setup.settings.alpha, true);
        let pairs_per_batch = MIN_PAIRS_PER_BATCH.max(cost::width(&setup.plan) / 2);
        let mut betting = BettingTest::not_worse_by(margin, alpha);
        let mut pairs = Vec::new();
        while betting.standing() == Standing::Undecided && pairs.len() < max_pairs {
            let count = pairs_per_batch.min(max_pairs - pairs.len());
            let (cases, stage) = match protects {
                Some(task) => (sampler.protected(task, count).await?, Stage::Protection),
                None => (sampler.fresh::<HeldOut>(count).await?, Stage::Gate),
            };
            if cases.is_empty() {
                client.note(
                    "The validation instances have run out, so the leader stays unconfirmed.",
                )?;
                break;
            }
            let batch =
                match split_budget_error(solver.compare(client, sides, &cases, stage).await)? {
                    Ok(batch) => batch,
                    Err(resource) => {
                        client.note(format!("Validation was cut short by {resource}."))?;
                        break;
                    }
                };
            for pair in batch {
                if betting.standing() == Standing::Undecided {
                    betting.observe(pair.scores);
                    pairs.push(pair.into());
                }
            }
        }
        let [champion, challenger] = sides.map(Artifact::id);
        let (wealth, standing) = (betting.wealth(), betting.standing());
        let protects = protects.map(str::to_owned);
        let test =
            GateTest { champion, challenger, is_final, protects, alpha, pairs, wealth, standing };
        client.record(Event::GateTested { test })?;
        Ok(standing)
    }
}
