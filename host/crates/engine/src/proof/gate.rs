//! The gate: the test that a leader must pass to become the champion.

use rase_core::{
    Artifact,
    split::HeldOut,
    stats::{AlphaBudget, BettingTest, Standing},
};
use rase_record::{Event, GateRule, GateTest, Setup, Stage};

use super::lead::LeadTracker;
use crate::{
    calls::ModelClient,
    error::{RunError, split_budget_error},
    evaluate::Solver,
    sample::Sampler,
};

/// The number of pairs run at once. It is fixed, so that concurrency cannot change what is spent.
const PAIRS_PER_BATCH: usize = 8;
/// The minimum lead on training instances for an interim test. It makes an early win likely.
const MIN_INTERIM_LEAD: f64 = 0.2;
/// The number of races that a leader must survive before an interim test. A leader that is soon
/// replaced would waste its test, and raise the bar for its successor.
const RACES_BEFORE_INTERIM_TEST: usize = 4;
const INTERIM_PAIRS: usize = 40;
/// An interim test must leave this many pairs to the final one.
const FINAL_PAIRS: usize = 110;
/// Confirming a gain g takes about this / g² pairs.
const CONFIRMATION_PAIRS_FACTOR: f64 = 12.0;
const MIN_RESERVED_PAIRS: usize = 60;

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
    lead: LeadTracker,
    rule: GateRule,
    phase: PhaseBudget,
}

/// The gate's budget, which is reset at the start of each phase.
struct PhaseBudget {
    alpha: AlphaBudget,
    pairs_left: usize,
    has_accepted: bool,
}

impl PhaseBudget {
    fn new(setup: &Setup) -> Self {
        let alpha = AlphaBudget::new(setup.settings.alpha);
        Self { alpha, pairs_left: setup.plan.gate_pairs, has_accepted: false }
    }
}

/// What a test needs besides its two artifacts.
pub(crate) struct Evaluator<'r, 'a> {
    pub client: &'r mut ModelClient<'a>,
    pub solver: &'r mut Solver,
    pub sampler: &'r mut Sampler,
}

struct TestPlan<'t> {
    alpha: f64,
    max_pairs: usize,
    is_final: bool,
    /// The protected task, in a test for harm. It is `None` in a test for a gain.
    protects: Option<&'t str>,
    /// The loss that the challenger must be shown to stay within.
    margin: f64,
}

struct TestResult {
    standing: Standing,
    /// How many instances the test used up.
    drawn: usize,
}

impl Gate {
    pub fn new(setup: &Setup, state: GateState) -> Self {
        Self {
            state,
            lead: LeadTracker::default(),
            rule: setup.settings.gate,
            phase: PhaseBudget::new(setup),
        }
    }

    pub fn begin_phase(&mut self, setup: &Setup) {
        self.phase = PhaseBudget::new(setup);
    }

    /// The number of pairs that the search must leave to the final test. A wide lead needs few.
    pub fn pairs_to_reserve(&self) -> usize {
        let needed = CONFIRMATION_PAIRS_FACTOR / self.lead.lead().max(0.0).powi(2);
        (needed as usize).max(MIN_RESERVED_PAIRS).min(self.phase.pairs_left)
    }

    /// Records a race. `incumbent` entered it as leader and scored `score`, and `leader` won it.
    pub fn record_race(
        &mut self,
        client: &mut ModelClient<'_>,
        incumbent: &Artifact,
        score: f64,
        leader: &Artifact,
    ) -> Result<(), RunError> {
        self.lead.record_race(
            score,
            *incumbent == self.state.champion.artifact,
            leader != incumbent,
        );
        if self.rule != GateRule::Evidence && leader != incumbent {
            self.promote(client, leader)?;
        }
        Ok(())
    }

    /// Whether an interim test is due. A run with protected tasks has none: checking them is
    /// costly, so it is done once, and nothing is accepted before that.
    pub fn merits_interim_test(&self, setup: &Setup) -> bool {
        self.lead.races_held == RACES_BEFORE_INTERIM_TEST
            && self.lead.lead() >= MIN_INTERIM_LEAD
            && self.phase.pairs_left >= INTERIM_PAIRS + FINAL_PAIRS
            && setup.protected_tasks.is_empty()
    }

    pub async fn interim_test(
        &mut self,
        evaluator: Evaluator<'_, '_>,
        leader: &Artifact,
    ) -> Result<(), RunError> {
        let alpha = self.phase.alpha.spend_interim();
        let plan = TestPlan {
            alpha,
            max_pairs: INTERIM_PAIRS,
            is_final: false,
            protects: None,
            margin: 0.0,
        };
        self.challenge(evaluator, leader, plan).await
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
                alpha: setup.settings.alpha,
                max_pairs: setup.plan.protected_pairs / setup.protected_tasks.len(),
                is_final: true,
                protects: Some(&task.id),
                margin: setup.settings.protect_margin,
            };
            // Compare with the baseline, so that harm cannot add up over phases.
            if evaluator.run_test([&setup.baseline, leader], plan).await?.standing
                != Standing::Accepted
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn final_test(
        &mut self,
        evaluator: Evaluator<'_, '_>,
        leader: &Artifact,
    ) -> Result<(), RunError> {
        if *leader == self.state.champion.artifact || self.phase.pairs_left == 0 {
            return Ok(());
        }
        let affordable = evaluator.solver.affordable_trials(evaluator.client) / 2;
        let (alpha, max_pairs) =
            (self.phase.alpha.spend_rest(), self.phase.pairs_left.min(affordable));
        self.challenge(
            evaluator,
            leader,
            TestPlan { alpha, max_pairs, is_final: true, protects: None, margin: 0.0 },
        )
        .await
    }

    /// Chooses the artifact for the sealed test: the champion or, if nothing passed in this phase,
    /// the unconfirmed leader. `cleared_leader` is `None` if the leader was not cleared of harm,
    /// and then the previous phase's finalist is kept.
    pub fn finalist(&mut self, cleared_leader: Option<&Artifact>) -> Finalist {
        if let Some(leader) = cleared_leader {
            self.state.finalist =
                match self.phase.has_accepted || *leader == self.state.champion.artifact {
                    true => self.state.champion.clone(),
                    false => Finalist { artifact: leader.clone(), confirmed: false },
                };
        }
        self.state.finalist.clone()
    }

    async fn challenge(
        &mut self,
        mut evaluator: Evaluator<'_, '_>,
        leader: &Artifact,
        plan: TestPlan<'_>,
    ) -> Result<(), RunError> {
        let TestResult { standing, drawn } =
            evaluator.run_test([&self.state.champion.artifact, leader], plan).await?;
        self.phase.pairs_left -= drawn;
        if standing == Standing::Accepted {
            (self.state.champion.confirmed, self.phase.has_accepted) = (true, true);
            self.promote(evaluator.client, leader)?;
        }
        Ok(())
    }

    fn promote(&mut self, client: &mut ModelClient<'_>, leader: &Artifact) -> Result<(), RunError> {
        self.state.champion.artifact = leader.clone();
        self.lead.promote();
        client.record(Event::ChampionReplaced { champion: leader.id() })
    }
}

impl Evaluator<'_, '_> {
    /// Runs one sequential betting test, and records it.
    async fn run_test(
        &mut self,
        sides: [&Artifact; 2],
        TestPlan { alpha, max_pairs, is_final, protects, margin }: TestPlan<'_>,
    ) -> Result<TestResult, RunError> {
        let Self { client, solver, sampler } = self;
        let mut betting = BettingTest::not_worse_by(margin, alpha);
        let (mut pairs, mut drawn) = (Vec::new(), 0);
        while betting.standing() == Standing::Undecided && pairs.len() < max_pairs {
            let count = PAIRS_PER_BATCH.min(max_pairs - pairs.len());
            let (cases, stage) = match protects {
                Some(task) => (sampler.protected(task, count).await?, Stage::Protection),
                None => (sampler.fresh::<HeldOut>(count).await?, Stage::Gate),
            };
            if cases.is_empty() {
                client.note(
                    "The held-out instances have run out, so the leader stays unconfirmed.",
                )?;
                break;
            }
            drawn += cases.len();
            let batch =
                match split_budget_error(solver.compare(client, sides, &cases, stage).await)? {
                    Ok(batch) => batch,
                    Err(resource) => {
                        client.note(format!("The gate's test was cut short by {resource}."))?;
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
        Ok(TestResult { standing, drawn })
    }
}
