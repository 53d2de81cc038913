//! One run, from the baseline to the verdict.

mod checkpoint;
mod closing;
mod opening;

use rase_core::{
    Artifact, Budget,
    split::{Case, Training, Transfer},
};
use rase_record::{Chain, Event, GateRule, Job, Setup, Stage, StopReason, WriteError};

pub use self::checkpoint::Checkpoint;
use crate::{
    calls::ModelClient,
    error::{RunError, StageError, split_budget_error},
    evaluate::{Guests, Solver},
    plan::cost,
    proof::{Evaluator, Gate, GateState},
    sample::Sampler,
    search::{
        counterfactual::Counterfactual,
        house_rules,
        improver::Improver,
        meta,
        population::Population,
        race::{Entrant, race},
    },
};

pub struct Run<'a> {
    setup: Setup,
    client: ModelClient<'a>,
    sampler: Sampler,
    solver: Solver,
    improver: Improver,
    population: Population,
    gate: Gate,
    counterfactual: Option<Counterfactual>,
    /// The current phase, counted from 1.
    phase: u32,
    /// The latest generation that began. `None` until the baseline is measured.
    generation: Option<u32>,
    /// The cases of the transfer probe. Every probe uses the same ones, so that results compare.
    transfer_cases: Vec<Case<Transfer>>,
    /// The largest token bound of any solver call so far.
    call_bound: u64,
}

impl<'a> Run<'a> {
    pub fn new(setup: Setup, client: ModelClient<'a>, sampler: Sampler, guests: Guests) -> Self {
        Self {
            improver: Improver::new(&setup, &guests),
            solver: Solver::new(sampler.all_tasks(), &setup.settings, guests),
            population: Population::of(&setup.baseline),
            gate: Gate::new(&setup, GateState::of(&setup.baseline)),
            phase: 1,
            counterfactual: Counterfactual::of(&setup),
            generation: None,
            transfer_cases: Vec::new(),
            call_bound: 0,
            setup,
            client,
            sampler,
        }
    }

    /// Takes the run to its verdict, from its start or from the `checkpoint` of an older loop.
    pub async fn execute(&mut self, checkpoint: Option<Checkpoint>) -> Result<(), RunError> {
        match checkpoint {
            Some(checkpoint) => self.restore(checkpoint).await?,
            None => self.client.record(self.setup.started())?,
        }
        match self.setup.settings.clone().job() {
            Job::Search => self.run_phases(async |run, _| run.conclude().await).await,
            Job::Improve(document) => {
                self.run_phases(async |run, reason| run.compare_blindly(document, reason).await)
                    .await
            }
            Job::Challenge(challenger) => self.test_challenger(challenger).await,
            Job::Evaluate(evaluation) => self.evaluate(evaluation.rival.clone()).await,
        }?;
        self.client.recorder.check_caught_up(Chain::Main)
    }

    /// Runs phases, each a search and then its `tests`. Another follows only if the budget has been
    /// raised enough to pay for it.
    async fn run_phases(
        &mut self,
        tests: impl AsyncFn(&mut Self, StopReason) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        loop {
            self.reserve_for_proof();
            let reason = split_budget_error(self.search().await)?.unwrap_or_else(StopReason::from);
            let budget = self.client.ledger.budget;
            self.client.record(Event::SearchEnded { reason })?;
            tests(self, reason).await?;
            if !self.is_extended(budget) {
                return Ok(());
            }
            self.begin_phase()?;
        }
    }

    fn begin_phase(&mut self) -> Result<(), RunError> {
        self.phase += 1;
        self.client.record(Event::PhaseBegan { number: self.phase })?;
        self.client.ledger.begin_phase(self.client.now());
        self.gate.begin_phase(&self.setup);
        Ok(())
    }

    /// Restores the state that an older loop left, and begins a new phase.
    async fn restore(&mut self, checkpoint: Checkpoint) -> Result<(), RunError> {
        self.client.ledger.budget = checkpoint.budget;
        self.client.ledger.book(checkpoint.spent);
        checkpoint.replies.iter().for_each(|(key, reply)| self.client.remember(*key, reply));
        self.sampler.continue_after(checkpoint.used, checkpoint.training_drawn);
        self.sampler.level = checkpoint.level.unwrap_or(self.sampler.level);
        if let Some(versions) = checkpoint.improver {
            self.improver.restore(versions);
        }
        self.population = checkpoint.population;
        self.gate = Gate::new(&self.setup, checkpoint.gate);
        (self.generation, self.phase) = (checkpoint.generation, checkpoint.phase);
        if self.generation.is_some() {
            self.transfer_cases = self.sampler.fresh(self.setup.plan.transfer_instances).await?;
        }
        self.begin_phase()
    }

    /// Marks the journal of a run that failed or was interrupted.
    pub fn abort(&mut self, cause: String) -> Result<(), WriteError> {
        self.client.recorder.abort(cause)
    }

    async fn search(&mut self) -> Result<StopReason, StageError> {
        let mut number = match self.generation {
            Some(number) => number,
            None => self.measure_baseline().await.map(|()| *self.generation.insert(0))?,
        };
        let mut stalled_for = 0;
        loop {
            if let Some(reason) = self.reason_to_stop(number, stalled_for) {
                return Ok(reason);
            }
            number += 1;
            self.generation = Some(number);
            self.client.record(Event::GenerationBegan { number })?;
            let last_leader = self.population.leader().clone();
            let score = self.run_generation(number).await?;
            self.gate.record_race(
                &mut self.client,
                &last_leader,
                score,
                self.population.leader(),
            )?;
            stalled_for += 1;
            if *self.population.leader() != last_leader {
                stalled_for = 0;
                self.probe_transfer().await?;
            }
            // The last leader waits for the final test, which has more of the error budget.
            if self.gate.merits_interim_test(&self.setup)
                && self.reason_to_stop(number, stalled_for).is_none()
            {
                self.run_interim_test().await?;
            }
            self.reserve_for_proof();
            self.end_generation()?;
        }
    }

    /// Runs one generation: analysis, debate, proposals and race. Returns the race score of the
    /// leader that entered it.
    async fn run_generation(&mut self, generation: u32) -> Result<f64, StageError> {
        let cases = self.draw_race().await?;
        let Self { client, solver, improver, population, setup, counterfactual, .. } = self;
        let Setup { settings, plan, .. } = &*setup;
        let brief = improver.prepare_brief(client, population, generation).await?;
        if cost::is_meta_due(settings, generation) {
            if client.ledger.calls_left() >= cost::meta_calls(plan) + cost::generation_calls(plan) {
                meta::evolve(client, solver, improver, &brief, &cases, plan).await?;
            } else {
                client.note("The budget cannot afford meta-evolution, so it is skipped.")?;
            }
        }
        let candidates = improver.propose(client, &brief, &cases).await?;
        let mut ranked =
            race(client, solver, population.leader(), candidates, &cases, &plan.rungs).await?;
        if settings.gate == GateRule::House {
            house_rules::apply(client, population.leader(), &mut ranked, counterfactual.as_mut())?;
        }
        let incumbent = ranked.iter().find(|entrant| entrant.artifact == *population.leader());
        let score = incumbent.map_or(0.0, Entrant::score);
        improver.learn(client, population.leader(), &ranked)?;
        population.replace(ranked, settings.population);
        self.note_call_bound(&cases);
        Ok(score)
    }

    fn reason_to_stop(&self, generation: u32, stalled_for: u32) -> Option<StopReason> {
        if let Some(reason) = self.reason_to_stop_document() {
            Some(reason)
        } else if generation >= self.client.ledger.budget.generations {
            Some(StopReason::Generations)
        } else if stalled_for >= self.setup.settings.patience {
            Some(StopReason::Plateau)
        } else {
            let is_spent = !self.affords(cost::generation_calls(&self.setup.plan));
            is_spent.then_some(StopReason::CallBudget)
        }
    }

    fn reason_to_stop_document(&self) -> Option<StopReason> {
        let until = self.setup.settings.document.as_ref()?.until;
        let trials = self.population.trajectories_of(self.population.leader());
        match trials.iter().find_map(|trial| trial.assessment.as_ref()) {
            None => Some(StopReason::Broken),
            Some(best) => until.filter(|target| best.total >= *target).map(|_| StopReason::Target),
        }
    }

    async fn draw_race(&mut self) -> Result<Vec<Case<Training>>, RunError> {
        let length = cost::race_length(&self.setup.plan);
        self.sampler.training(length, &self.population.example_prompts()).await
    }

    async fn run_interim_test(&mut self) -> Result<(), RunError> {
        self.reserve(self.trials_besides_gate());
        let Self { client, solver, sampler, gate, population, .. } = self;
        gate.interim_test(Evaluator { client, solver, sampler }, population.leader()).await
    }

    /// Runs the leader on the transfer cases. The results go to the journal and nowhere else.
    async fn probe_transfer(&mut self) -> Result<(), RunError> {
        let affordable = self.affords(self.setup.plan.calls_for(self.transfer_cases.len()));
        let Self { client, solver, population, transfer_cases, .. } = self;
        let leader = population.leader();
        let probed = affordable
            && split_budget_error(
                solver.attempt(client, leader, transfer_cases, Stage::Transfer).await,
            )?
            .is_ok();
        if !probed {
            client.note("The budget cannot afford this transfer probe, so it is skipped.")?;
        }
        Ok(())
    }

    fn end_generation(&mut self) -> Result<(), RunError> {
        let leader = self.population.leader().id();
        let population = self.population.members().iter().map(Artifact::id).collect();
        self.client.record(Event::GenerationEnded { leader, population })
    }

    fn is_extended(&self, earlier: Budget) -> bool {
        let (ledger, generations) = (&self.client.ledger, self.generation.unwrap_or(0));
        let (budget, spent) = (ledger.budget, ledger.spent());
        budget != earlier
            && cost::flags_for_another_phase(
                &self.setup.plan,
                budget,
                generations,
                spent,
                self.client.now(),
            )
            .is_empty()
    }

    fn note_call_bound(&mut self, cases: &[Case<Training>]) {
        let bound = |case| self.solver.call(self.population.leader(), case).request.token_bound();
        self.call_bound = cases.iter().map(bound).fold(self.call_bound, u64::max);
    }

    fn affords(&self, calls: u64) -> bool {
        self.client.ledger.calls_left() >= calls
    }

    fn reserve_for_proof(&mut self) {
        self.reserve(self.trials_besides_gate() + 2 * self.gate.pairs_to_reserve());
    }

    fn trials_besides_gate(&self) -> usize {
        self.setup.plan.proof_trials() - 2 * self.setup.plan.gate_pairs
    }

    /// Reserves the calls of `trials` for later stages, with a proportional share of tokens and
    /// time.
    fn reserve(&mut self, trials: usize) {
        /// The share of the time that is reserved for a whole proof whose trials call no model.
        const PROGRAM_PROOF_SHARE: f64 = 0.25;
        let plan = &self.setup.plan;
        let calls = plan.calls_for(trials) + plan.comparison_calls;
        let share = match plan.rates.trial {
            0 => PROGRAM_PROOF_SHARE * trials as f64 / plan.proof_trials() as f64,
            _ => calls as f64 / plan.expected_calls as f64,
        };
        self.client.ledger.hold_back(calls, share.min(0.6));
    }
}
