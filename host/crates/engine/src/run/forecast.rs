//! What a run would take, measured with a few calls in place of the run.

use std::collections::{BTreeMap, btree_map::Entry};

use rase_core::{Call, Cost, Message, ModelRole, Request, split::SplitName};
use rase_model::is_on_this_machine;
use rase_record::Executor;

use super::Run;
use crate::{
    calls::first_probe,
    error::{RunError, StageError, split_budget_error},
    plan::{InstanceSize, Usage, UsageInputs, cost},
};

/// This many calls are timed together, to see whether a server gains by serving several.
const TIMED_CALLS: usize = 4;
/// Writing a token takes about as long as reading this many.
const REPLY_WEIGHT: f64 = 6.0;
const FILLER_WORDS: usize = 60;
const FILLER_REPLY_TOKENS: u32 = 24;

/// What one model is expected to be asked for, and how long it will take.
#[derive(Debug, Clone, Copy)]
pub struct ModelForecast {
    pub cost: Cost,
    pub seconds: f64,
}

/// How fast a model answered.
struct Timing {
    /// The time of a call that has next to no tokens.
    latency: f64,
    /// The time of all the timed calls, and their cost.
    seconds: f64,
    cost: Cost,
}

impl Run<'_> {
    /// Forecasts the run, from a `guess` at the size of an instance. No instance leaves this machine.
    pub async fn forecast(
        &mut self,
        guess: InstanceSize,
    ) -> Result<BTreeMap<ModelRole, ModelForecast>, RunError> {
        let measured = split_budget_error(self.measure(guess).await)?;
        measured.map_err(RunError::CannotForecast)
    }

    async fn measure(
        &mut self,
        mut instance: InstanceSize,
    ) -> Result<BTreeMap<ModelRole, ModelForecast>, StageError> {
        self.check_models().await?;
        let mut timings = BTreeMap::new();
        let is_local = self.client.models.solver.origin().is_none_or(|at| is_on_this_machine(&at));
        if is_local && self.setup.settings.machinery.solving == Executor::Model {
            let cases = self.sampler.for_training().draw(TIMED_CALLS).await?;
            let calls = cases.iter().map(|case| self.solver.call(&self.setup.baseline, case));
            let timing = self.time(ModelRole::Solver, Vec::from_iter(calls)).await?;
            instance.reply = timing.cost.reply_tokens as f64 / timing.cost.calls.max(1) as f64;
            timings.insert(ModelRole::Solver, timing);
        }
        let setup = &self.setup;
        let (settings, plan, baseline) = (&setup.settings, &setup.plan, &setup.baseline);
        let usages = UsageInputs {
            settings,
            plan,
            baseline,
            solver: &setup.model,
            improver: &setup.improver_model,
            instance,
        };
        let mut forecasts = BTreeMap::new();
        for (role, usage) in usages.forecast() {
            let owner = self.client.models.owner(role);
            if let Entry::Vacant(entry) = timings.entry(owner) {
                let calls = (0..TIMED_CALLS).map(|number| filler(owner, number));
                entry.insert(self.time(owner, calls.collect()).await?);
            }
            let seconds = self.seconds_for(role, usage, &timings[&owner]);
            forecasts.insert(role, ModelForecast { cost: usage.total(), seconds });
        }
        Ok(forecasts)
    }

    async fn time(&mut self, role: ModelRole, mut calls: Vec<Call>) -> Result<Timing, StageError> {
        let gap = self.client.models.of(role).min_gap();
        calls.truncate(if gap.is_zero() { TIMED_CALLS } else { 1 });
        let mut time = async |calls: &[Call]| {
            // The wait for a rate limit must not be timed.
            tokio::time::sleep(gap).await;
            let started = self.client.now();
            let replies = self.client.ask(calls, SplitName::Training).await?;
            let cost: Cost = replies.iter().map(|(_, reply)| reply.cost()).sum();
            Ok::<_, StageError>((self.client.now().saturating_sub(started).as_secs_f64(), cost))
        };
        let (latency, _) = time(&[Call { reask: 1, ..first_probe(role) }]).await?;
        let (seconds, cost) = time(&calls).await?;
        Ok(Timing { latency, seconds, cost })
    }

    fn seconds_for(&self, role: ModelRole, usage: Usage, timing: &Timing) -> f64 {
        let (models, plan) = (&self.client.models, &self.setup.plan);
        let (timed, slots) = (timing.cost.calls.max(1) as f64, models.slots(role) as f64);
        let rounds = (timed / slots).ceil();
        let round_seconds = timing.seconds / rounds;
        let latency = timing.latency.min(round_seconds);
        let timed_work =
            timing.cost.prompt_tokens as f64 + REPLY_WEIGHT * timing.cost.reply_tokens as f64;
        let scale = (usage.fresh_prompt + REPLY_WEIGHT * usage.reply) * timed / timed_work.max(1.0);
        let at_once = match role {
            ModelRole::Improver => plan.candidates,
            _ if self.setup.settings.searches() => cost::width(plan),
            _ => usize::MAX,
        };
        let each = (latency + (round_seconds - latency) * scale) / slots.min(at_once.max(1) as f64);
        usage.calls * each.max(models.of(role).min_gap().as_secs_f64())
    }
}

/// A call with none of the user's text, whose prompt no server has in its cache.
fn filler(role: ModelRole, number: usize) -> Call {
    let words = ["river", "stone", "cloud", "apple", "horse"].iter().cycle().skip(number);
    let list = Vec::from_iter(words.take(FILLER_WORDS).copied()).join(" ");
    let messages =
        vec![Message::system("Be thorough."), Message::user(format!("{list}\nWrite a story."))];
    Call::probe(role, Request::plain(messages, FILLER_REPLY_TOKENS))
}
