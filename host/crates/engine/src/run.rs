//! One run, from the baseline to the verdict.

use std::time::Instant;

use rase_core::{
    Artifact, Call, Message, Request, Role,
    split::{Case, SplitName, Training, Transfer},
    stats::mean,
};
use rase_model::Resource;
use rase_record::{Event, Setup, Stage, StopReason};

use crate::{
    Dealer, Desk, Failure,
    error::{Halt, budgeted},
    gate::{Court, Gate},
    improve::{self, Improver},
    meta, plan,
    population::Population,
    race::race,
    seal::Seal,
    solver::Solver,
};

/// Generations without a new leader that make a plateau.
const PATIENCE: u32 = 4;

pub struct Run<'a> {
    setup: Setup,
    desk: Desk<'a>,
    dealer: Dealer,
    solver: Solver,
    improver: Improver,
    population: Population,
    gate: Gate,
    /// The same in every probe, so that probes compare.
    transfer_cases: Vec<Case<Transfer>>,
    /// The dearest solver call so far, by its bound.
    call_bound: u64,
}

impl<'a> Run<'a> {
    pub fn new(setup: Setup, desk: Desk<'a>, dealer: Dealer) -> Self {
        Self {
            solver: Solver::new(dealer.all_tasks(), &setup.settings),
            improver: Improver::new(&setup),
            population: Population::of(&setup.baseline),
            gate: Gate::new(&setup.baseline, &setup.settings, &setup.plan),
            transfer_cases: Vec::new(),
            call_bound: 0,
            setup,
            desk,
            dealer,
        }
    }

    pub async fn execute(&mut self) -> Result<(), Failure> {
        let (setup, judge) = (Box::new(self.setup.clone()), self.setup.judge());
        self.desk.record(Event::Started { setup, judge })?;
        self.reserve(self.gate.calls_left());
        let reason = budgeted(self.search().await)?.unwrap_or_else(|resource| match resource {
            Resource::Calls => StopReason::CallBudget,
            Resource::Tokens => StopReason::TokenBudget,
            Resource::Time => StopReason::TimeBudget,
        });
        self.desk.record(Event::SearchEnded { reason })?;
        self.reserve(0);
        let court =
            Court { desk: &mut self.desk, solver: &mut self.solver, dealer: &mut self.dealer };
        self.gate.final_test(court, self.population.leader()).await?;
        self.seal().await
    }

    /// Ends the journal of a run that failed or was interrupted.
    pub fn abort(&mut self, cause: String) -> Result<(), Failure> {
        Ok(self.desk.record(Event::Aborted { cause })?)
    }

    async fn search(&mut self) -> Result<StopReason, Halt> {
        self.measure_baseline().await?;
        let mut idle = 0;
        for number in 1..=self.setup.settings.generations {
            if idle == PATIENCE {
                return Ok(StopReason::Plateau);
            }
            if !self.affords(plan::generation_calls(&self.setup.plan)) {
                return Ok(StopReason::CallBudget);
            }
            self.desk.record(Event::GenerationBegan { number })?;
            let last_leader = self.population.leader().clone();
            self.breed(number).await?;
            idle += 1;
            if *self.population.leader() != last_leader {
                idle = 0;
                self.challenge(&last_leader, number).await?;
                self.probe_transfer().await?;
            }
            self.end_generation()?;
        }
        Ok(StopReason::Generations)
    }

    /// Trajectories, debate, proposals, race.
    async fn breed(&mut self, generation: u32) -> Result<(), Halt> {
        let cases = self.deal_race().await?;
        let Self { desk, solver, improver, population, setup, .. } = self;
        let Setup { settings, plan, .. } = &*setup;
        let brief = improver.study(desk, population, generation).await?;
        if meta::is_due(settings, generation) {
            if desk.ledger.left().calls >= meta::most_calls(plan) + plan::generation_calls(plan) {
                meta::evolve(desk, solver, improver, &brief, &cases, plan).await?;
            } else {
                desk.note("The budget cannot afford meta-evolution, so it is skipped.")?;
            }
        }
        let candidates = improver.propose(desk, &brief, &cases).await?;
        let ranked =
            race(desk, solver, population.leader(), candidates, &cases, &plan.rungs).await?;
        population.replace(ranked, settings.population);
        self.note_call_bound(&cases);
        Ok(())
    }

    async fn measure_baseline(&mut self) -> Result<(), Halt> {
        let cases = self.deal_race().await?;
        self.note_call_bound(&cases);
        self.forecast(&cases).await?;
        self.improver.announce(&mut self.desk)?;
        self.desk.record(Event::GenerationBegan { number: 0 })?;
        let Self { desk, solver, setup, .. } = self;
        let ranked =
            race(desk, solver, &setup.baseline, Vec::new(), &cases, &[cases.len()]).await?;
        self.population.replace(ranked, 1);
        self.transfer_cases = self.dealer.fresh(self.setup.plan.transfer_instances).await?;
        self.probe_transfer().await?;
        Ok(self.end_generation()?)
    }

    /// Checks that each model answers, which also loads it. Then times one of the baseline's own
    /// calls, which the race gets back from memory.
    async fn forecast(&mut self, cases: &[Case<Training>]) -> Result<(), Halt> {
        let messages = vec![Message::system("Be brief."), Message::user("Say OK.")];
        let request = Request { messages, temperature: 0.0, max_reply_tokens: 16, think: false };
        let probe = [Call::new(Role::Probe, request)];
        let solver = self.desk.models.solver.clone();
        self.desk.consult(&probe).await?;
        self.desk.ask(solver.clone(), &probe, SplitName::Training).await?;
        let timed = cases.iter().take(self.setup.settings.concurrency);
        let timed: Vec<Call> =
            timed.map(|case| self.solver.call(&self.setup.baseline, case)).collect();
        let started = Instant::now();
        self.desk.ask(solver, &timed, SplitName::Training).await?;
        let each = started.elapsed().as_secs_f64() / timed.len().max(1) as f64;
        let plan = &self.setup.plan;
        // A debate turn or a proposal takes about as long as this many answers.
        const LONG_CALL: u64 = 4;
        let long_calls = improve::most_calls(plan.debate_agents, plan.candidates);
        let work = plan.expected_calls
            + (LONG_CALL - 1) * long_calls * u64::from(plan.expected_generations);
        let seconds = (each * work as f64).min(self.setup.settings.max_seconds.unwrap_or(f64::MAX));
        Ok(self.desk.record(Event::Forecast { seconds })?)
    }

    async fn deal_race(&mut self) -> Result<Vec<Case<Training>>, Failure> {
        let length = plan::race_length(&self.setup.plan);
        self.dealer.training(length, &self.population.example_prompts()).await
    }

    /// The last generation's leader waits for the final test, which has more of the error budget.
    async fn challenge(&mut self, last_leader: &Artifact, generation: u32) -> Result<(), Failure> {
        let leader = self.population.leader().clone();
        let lead = self.population.lead(&leader, last_leader).unwrap_or(0.0);
        let is_last = generation == self.setup.settings.generations
            || !self.affords(plan::generation_calls(&self.setup.plan));
        if self.gate.consider(&mut self.desk, &leader, lead)? && !is_last {
            self.reserve(0);
            let court =
                Court { desk: &mut self.desk, solver: &mut self.solver, dealer: &mut self.dealer };
            self.gate.interim_test(court, &leader).await?;
            self.reserve(self.gate.calls_left());
        }
        Ok(())
    }

    /// Its results go to the journal and nowhere else.
    async fn probe_transfer(&mut self) -> Result<(), Failure> {
        let affordable = self.affords(self.transfer_cases.len() as u64);
        let Self { desk, solver, population, transfer_cases, .. } = self;
        let leader = population.leader();
        let probed = affordable
            && budgeted(solver.attempt(desk, leader, transfer_cases, Stage::Transfer).await)?
                .is_ok();
        if !probed {
            desk.note("The budget cannot afford this transfer probe, so it is skipped.")?;
        }
        Ok(())
    }

    fn end_generation(&mut self) -> Result<(), Failure> {
        let leader = self.population.leader().id();
        let population = self.population.members().iter().map(Artifact::id).collect();
        Ok(self.desk.record(Event::GenerationEnded { leader, population })?)
    }

    async fn seal(&mut self) -> Result<(), Failure> {
        self.desk.ledger.hold_back(0, 0.0);
        let (baseline, confirmed) = (&self.setup.baseline, self.gate.confirmed);
        let artifact = if confirmed { &self.gate.champion } else { self.population.leader() };
        let tokens = |artifact| {
            let trials = self.population.trajectories_of(artifact);
            mean(trials.iter().map(|trial| trial.cost.tokens() as f64))
        };
        let tokens = |artifact| tokens(artifact).unwrap_or(self.call_bound as f64);
        let seal = Seal {
            baseline,
            artifact,
            confirmed,
            planned_pairs: self.setup.plan.sealed_pairs,
            tokens_per_pair: tokens(baseline) + tokens(artifact),
            call_bound: self.call_bound,
        };
        seal.open(Court {
            desk: &mut self.desk,
            solver: &mut self.solver,
            dealer: &mut self.dealer,
        })
        .await
    }

    fn note_call_bound(&mut self, cases: &[Case<Training>]) {
        let bound = |case| self.solver.call(self.population.leader(), case).request.token_bound();
        self.call_bound = cases.iter().map(bound).fold(self.call_bound, u64::max);
    }

    fn affords(&self, calls: u64) -> bool {
        self.desk.ledger.left().calls >= calls
    }

    /// Keeps the sealed test's calls and `gate_calls`, with a like share of tokens and time.
    fn reserve(&mut self, gate_calls: u64) {
        let calls = 2 * self.setup.plan.sealed_pairs as u64 + gate_calls;
        let share = calls as f64 / self.setup.plan.expected_calls as f64;
        self.desk.ledger.hold_back(calls, share.min(0.6));
    }
}
