//! One run, from the baseline to the verdict.

mod checkpoint;
mod closing;
mod forecast;
mod opening;
mod sealed_size;

use rase_core::{
    Budget,
    split::{Case, Transfer},
};
use rase_record::{Chain, Event, Job, Setup, Stage, StopReason, WriteError};

pub use self::{checkpoint::Checkpoint, forecast::ModelForecast};
use crate::{
    DEFAULT_PATIENCE,
    calls::ModelClient,
    error::{RunError, StageError, split_budget_error},
    evaluate::{Guests, Solver},
    plan::cost,
    proof::{Gate, GateState},
    sample::Sampler,
    search::{Search, SearchContext},
};

const TRIALS_TO_CALL_PERFECT: usize = 100;

/// The numbers of generations since the last new leader, and since the last new candidate.
#[derive(Debug, Clone, Copy, Default)]
struct Stall {
    without_leader: u32,
    without_candidate: u32,
}

pub struct Run<'a> {
    setup: Setup,
    client: ModelClient<'a>,
    sampler: Sampler,
    solver: Solver,
    search: Search,
    gate: Gate,
    /// The current phase, counted from 1.
    phase: u32,
    /// The latest generation that began. `None` until the baseline is measured.
    generation: Option<u32>,
    /// The cases of the transfer probe. Every probe uses the same ones, so that results compare.
    transfer_cases: Vec<Case<Transfer>>,
    /// The first generation in which the next transfer probe may run.
    next_probe: u32,
}

impl<'a> Run<'a> {
    pub fn new(setup: Setup, client: ModelClient<'a>, sampler: Sampler, guests: Guests) -> Self {
        Self {
            search: Search::new(&setup, &guests),
            solver: Solver::new(sampler.all_tasks(), &setup.settings, guests),
            gate: Gate::new(&setup, GateState::of(&setup.baseline)),
            phase: 1,
            generation: None,
            transfer_cases: Vec::new(),
            next_probe: 0,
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
            Job::Solve(_) => self.run_phases(async |run, _| run.recheck().await).await,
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
            self.reserve(self.setup.plan.proof_trials());
            let reason = split_budget_error(self.search().await)?.unwrap_or_else(StopReason::from);
            let budget = self.client.ledger.budget;
            self.client.record(Event::Accounted { operators: self.search.account() })?;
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
        Ok(())
    }

    /// Restores the state that an older loop left, and begins a new phase.
    async fn restore(&mut self, checkpoint: Checkpoint) -> Result<(), RunError> {
        self.client.ledger.budget = checkpoint.budget;
        checkpoint.spent.iter().for_each(|(role, cost)| self.client.ledger.book(*role, *cost));
        checkpoint.replies.iter().for_each(|(key, reply)| self.client.remember(*key, reply));
        self.sampler.continue_after(checkpoint.used, checkpoint.training_drawn);
        self.sampler.level = checkpoint.level.unwrap_or(self.sampler.level);
        if let Some(versions) = checkpoint.improver {
            self.search.improver.restore(versions);
        }
        self.search.population = checkpoint.population;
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
            // The probes' replies are in the cache, and show a run of an older loop which models think.
            Some(number) => self.check_models().await.map(|()| number)?,
            None => self.measure_baseline().await.map(|()| *self.generation.insert(0))?,
        };
        let mut stall = Stall::default();
        loop {
            if let Some(reason) = self.reason_to_stop(number, stall) {
                return Ok(reason);
            }
            number += 1;
            self.generation = Some(number);
            self.client.record(Event::GenerationBegan { number })?;
            let last_leader = self.search.population.leader_index();
            let (search, mut context) = self.search_context();
            let made = search.run_generation(&mut context, number).await?;
            stall.without_candidate = if made == 0 { stall.without_candidate + 1 } else { 0 };
            stall.without_leader += 1;
            if self.search.population.leader_index() != last_leader {
                stall.without_leader = 0;
                self.gate.follow(&mut self.client, self.search.population.leader())?;
                self.probe_transfer(number).await?;
            }
            self.end_generation()?;
        }
    }

    fn search_context(&mut self) -> (&mut Search, SearchContext<'_, 'a>) {
        let Self { client, solver, sampler, setup, search, .. } = self;
        (search, SearchContext { client, solver, sampler: sampler.for_training(), setup })
    }

    fn reason_to_stop(&self, generation: u32, stall: Stall) -> Option<StopReason> {
        let is_stalled = stall.without_leader >= self.setup.settings.patience
            || stall.without_candidate >= DEFAULT_PATIENCE;
        let lacks_value = self.search.population.leader_value().is_none();
        if let Some(reason) = self.reason_to_stop_document() {
            Some(reason)
        } else if self.setup.settings.problem.is_some() && lacks_value {
            Some(StopReason::Broken)
        } else if generation >= self.client.ledger.budget.generations {
            Some(StopReason::Generations)
        } else if is_stalled || self.has_nothing_to_fix() {
            Some(StopReason::Plateau)
        } else {
            let is_spent = !self.affords(cost::generation_calls(&self.setup.plan));
            is_spent.then_some(StopReason::CallBudget)
        }
    }

    /// Whether the leader has full marks on so many instances that no gain could be shown.
    fn has_nothing_to_fix(&self) -> bool {
        let population = &self.search.population;
        let scores = &population.table.entries()[population.leader_index()].scores;
        scores.len() >= TRIALS_TO_CALL_PERFECT && scores.values().all(|score| *score >= 1.0)
    }

    fn reason_to_stop_document(&self) -> Option<StopReason> {
        let until = self.setup.settings.document.as_ref()?.until;
        let trials = self.search.population.trajectories_of(self.search.population.leader());
        match trials.iter().find_map(|trial| trial.assessment.as_ref()) {
            None => Some(StopReason::Broken),
            Some(best) => until.filter(|target| best.total >= *target).map(|_| StopReason::Target),
        }
    }

    /// Runs the leader on the transfer cases. The results go to the journal and nowhere else.
    /// The probes get further apart, so that a long search spends little on them.
    async fn probe_transfer(&mut self, generation: u32) -> Result<(), RunError> {
        if generation < self.next_probe {
            return Ok(());
        }
        self.next_probe = generation + generation / 2 + 1;
        let affordable = self.affords(self.setup.plan.calls_for(self.transfer_cases.len()));
        let Self { client, solver, search, transfer_cases, .. } = self;
        let leader = search.population.leader();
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
        let leader = self.search.population.leader().id();
        let population =
            self.search.population.members().iter().map(|member| member.id()).collect();
        self.client.record(Event::GenerationEnded { leader, population })
    }

    fn is_extended(&self, earlier: Budget) -> bool {
        let ledger = &self.client.ledger;
        let progress = cost::Progress {
            generations: self.generation.unwrap_or(0),
            spent: ledger.spent(),
            money: ledger.money_spent(),
            elapsed: self.client.now(),
        };
        ledger.budget != earlier
            && cost::flags_for_another_phase(&self.setup.plan, ledger.budget, progress).is_empty()
    }

    fn affords(&self, calls: u64) -> bool {
        self.client.ledger.calls_left() >= calls
    }

    /// Reserves the calls of `trials` for later stages, with a proportional share of tokens,
    /// money and time.
    fn reserve(&mut self, trials: usize) {
        /// The share of the time that is reserved for a whole proof whose trials call no model.
        const PROGRAM_PROOF_SHARE: f64 = 0.25;
        let plan = &self.setup.plan;
        let calls = plan.reserved_calls(trials);
        let share = match plan.rates.trial {
            0 => PROGRAM_PROOF_SHARE * trials as f64 / plan.proof_trials() as f64,
            _ => calls as f64 / plan.expected_calls as f64,
        };
        self.client.ledger.hold_back(calls, share.min(0.6));
    }
}
