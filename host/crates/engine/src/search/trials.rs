//! Runs the trials that selection asks for, and puts their results in the table.

use rase_core::split::{Case, Training};
use rase_record::{Operator, Setup, Stage};

use super::{
    population::Population,
    selection::{Table, Wave, WaveRequest},
};
use crate::{
    calls::ModelClient,
    error::{RunError, StageError},
    evaluate::{Solver, Work},
    plan::cost::{self, NARROW_WIDTH, TRIALS_PER_STEP},
    sample::TrainingSampler,
};

/// A candidate's index, and a case that it is to run.
pub(super) type PlannedTrial = (usize, Case<Training>);

/// What the search works with, and does not own.
pub(crate) struct SearchContext<'c, 'a> {
    pub client: &'c mut ModelClient<'a>,
    pub solver: &'c mut Solver,
    pub sampler: TrainingSampler<'c>,
    pub setup: &'c Setup,
}

impl SearchContext<'_, '_> {
    /// Chooses the trials of earlier candidates that run while the improver writes, and queues their
    /// calls. The leader always gets some, which keeps its failures fresh.
    pub(super) async fn queue_follow_up(
        &mut self,
        population: &mut Population,
    ) -> Result<Vec<PlannedTrial>, RunError> {
        let plan = &self.setup.plan;
        let reserved = cost::meta_generation_calls(plan) - plan.calls_for(TRIALS_PER_STEP);
        let spare = self.client.ledger.calls_left().saturating_sub(reserved);
        let size = cost::width(plan).min(cost::trials_for(plan, spare));
        // A contender must offer more than another child of the best would.
        let min_bound = population.table.typical_step(Operator::Writing).upper_bound().max(0.0);
        let (min_size, required) = (size.saturating_sub(NARROW_WIDTH), [population.leader_index()]);
        let request = WaveRequest { size, min_size, required: &required, min_bound };
        let trials = self.plan_wave(&mut population.table, &request).await?;
        self.client.queue(self.solver.known_calls(&work(&population.table, &trials)));
        Ok(trials)
    }

    /// Gives the `new` candidates their first trials. If no later candidate needs the calls, it goes
    /// on with whichever candidates may be the best.
    pub(super) async fn try_new(
        &mut self,
        table: &mut Table,
        new: &[usize],
        generation: u32,
    ) -> Result<(), StageError> {
        table.refit();
        let (plan, ledger) = (&self.setup.plan, &self.client.ledger);
        let generations_left = ledger.budget.generations.saturating_sub(generation);
        let mut left =
            cost::trial_allowance(plan, new.len(), ledger.calls_left(), generations_left);
        let steps = cost::first_trials(plan) / TRIALS_PER_STEP;
        let first_steps = new.repeat(steps);
        let mut required = &first_steps[..];
        while left > 0 {
            let size = cost::width(plan).max(TRIALS_PER_STEP * required.len()).min(left);
            let request = WaveRequest { size, min_size: 0, required, min_bound: 0.0 };
            let trials = self.plan_wave(table, &request).await?;
            if trials.is_empty() {
                break;
            }
            (left, required) = (left - trials.len(), &[]);
            self.run_trials(table, &trials).await?;
        }
        Ok(())
    }

    pub(super) async fn run_trials(
        &mut self,
        table: &mut Table,
        trials: &[PlannedTrial],
    ) -> Result<(), StageError> {
        let results = self.solver.run(self.client, &work(table, trials), Stage::Race).await?;
        for ((index, case), trajectory) in trials.iter().zip(results) {
            table.record(*index, case, trajectory);
        }
        table.refit();
        Ok(())
    }

    /// Plans a wave, after topping up the pool so that it has fresh instances to offer.
    async fn plan_wave(
        &mut self,
        table: &mut Table,
        request: &WaveRequest<'_>,
    ) -> Result<Vec<PlannedTrial>, RunError> {
        let wanted = request.size.div_ceil(2).max(TRIALS_PER_STEP);
        let fresh = self.sampler.draw(wanted.saturating_sub(table.untried_cases())).await?;
        table.add_cases(&fresh);
        let trials = Wave::plan(table, request).trials(table);
        Ok(trials.into_iter().map(|(index, case)| (index, case.clone())).collect())
    }
}

fn work<'w>(table: &'w Table, trials: &'w [PlannedTrial]) -> Vec<Work<'w, Training>> {
    trials.iter().map(|(index, case)| (&table.entries()[*index].artifact, case)).collect()
}
