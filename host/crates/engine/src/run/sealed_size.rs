//! How many sealed pairs the rest of the budget pays for.

use rase_core::{Artifact, Cost, ModelRole, stats::mean};

use super::Run;
use crate::{evaluate::JUDGE_REPLY_TOKENS, plan::cost::PROBE_REPLY_TOKENS};

/// A safety factor for sealed instances that cost more than the training ones did.
const COST_MARGIN: f64 = 1.3;
/// The largest call of the sealed test is guessed from this many training instances.
const CASES_FOR_CALL_BOUND: usize = 64;

impl Run<'_> {
    /// How many of the planned pairs the tokens, the money and the time that are left should pay for.
    pub(super) fn affordable_pairs(&self, finalist: &Artifact) -> usize {
        let left = self.client.ledger.left(self.client.now());
        let prices = &self.setup.settings.prices;
        let by_tokens = left.tokens.map(|left| {
            self.pairs_within(left as f64, finalist, |_, prompt, reply| prompt + reply)
        });
        let by_money = left.money.map(|left| {
            self.pairs_within(left, finalist, |role, prompt, reply| {
                prices.of(role).of(prompt, reply)
            })
        });
        let seconds_per_pair = COST_MARGIN * 2.0 * self.solver.seconds_per_trial();
        let by_time = left.time.map(|left| left.as_secs_f64() / seconds_per_pair);
        let limits = [by_tokens, by_money, by_time].into_iter().flatten();
        limits.fold(self.setup.plan.sealed_pairs, |pairs, limit| pairs.min(limit as usize))
    }

    /// The pairs that `left` pays for, where `charge` prices a model's prompt and reply tokens.
    fn pairs_within(
        &self,
        left: f64,
        finalist: &Artifact,
        charge: impl Fn(ModelRole, f64, f64) -> f64,
    ) -> f64 {
        let (population, setup) = (&self.search.population, &self.setup);
        if setup.plan.rates.trial == 0 {
            return f64::INFINITY;
        }
        let of_solver = |cost: Cost| {
            charge(ModelRole::Solver, cost.prompt_tokens as f64, cost.reply_tokens as f64)
        };
        // A trial's cost excludes the judge, which reads about as many tokens again, plus its prompt.
        let of_trial = |cost: Cost| {
            let of_judge = setup.settings.judging.as_ref().map_or(0.0, |judging| {
                let prompt = cost.tokens() as f64 + judging.prompt.len() as f64 / 3.0;
                let reply = f64::from(JUDGE_REPLY_TOKENS) / 2.0;
                f64::from(judging.samples) * charge(ModelRole::Judge, prompt, reply)
            });
            // A probe holds the answer, and gets a short reply.
            let of_probes = setup.settings.probing.map_or(0.0, |probing| {
                let each = charge(ModelRole::Judge, cost.tokens() as f64, PROBE_REPLY_TOKENS);
                f64::from(probing.calls_per_trial) * each
            });
            of_solver(cost) + of_judge + of_probes
        };
        let cases = population.table.cases().iter().take(CASES_FOR_CALL_BOUND);
        let bounds = cases.map(|case| self.solver.max_cost(finalist, case));
        let bound = bounds.max_by_key(Cost::tokens).unwrap_or_default();
        let of_side = |artifact| {
            mean(population.trajectories_of(artifact).iter().map(|trial| of_trial(trial.cost)))
                // The population may have dropped the baseline's trajectories long ago.
                .or_else(|| mean(population.trajectories().map(|trial| of_trial(trial.cost))))
                .unwrap_or(
                    of_trial(bound) * setup.plan.rates.trial as f64 / bound.calls.max(1) as f64,
                )
        };
        let of_pair = COST_MARGIN * (of_side(&setup.baseline) + of_side(finalist));
        // The ledger admits a call only if its maximum cost still fits the budget.
        if of_pair > 0.0 { (left - of_trial(bound)) / of_pair } else { f64::INFINITY }
    }
}
