//! One generation: proposals, their trials, and a new ranking.

use rase_core::{
    Artifact,
    split::{Case, Training},
};
use rase_record::{Event, GateRule, Method, Operator, OperatorAccount, Proposal, Setup, Stage};

use super::{
    counterfactual::Counterfactual,
    house_rules,
    improver::{Child, Improver},
    meta::PendingTrial,
    operator::{self, Accounts, merge::merge},
    population::Population,
    selection::Origin,
    slots::{ReadyChild, SlotInput, Slots},
    strategy::Results,
    trials::SearchContext,
};
use crate::{
    calls::ModelClient,
    error::{RunError, StageError},
    evaluate::Guests,
    plan::cost,
};

pub(crate) struct Search {
    pub population: Population,
    pub improver: Improver,
    accounts: Accounts,
    counterfactual: Option<Counterfactual>,
}

impl Search {
    pub fn new(setup: &Setup, guests: &Guests) -> Self {
        Self {
            population: Population::of(&setup.baseline, &setup.settings),
            improver: Improver::new(setup, guests),
            accounts: Accounts::default(),
            counterfactual: Counterfactual::of(setup),
        }
    }

    pub fn account(&self) -> Vec<OperatorAccount> {
        self.accounts.statement(&self.population)
    }

    /// Runs the baseline on the first `cases`.
    pub async fn open(
        &mut self,
        context: &mut SearchContext<'_, '_>,
        cases: &[Case<Training>],
    ) -> Result<(), StageError> {
        let trials = Vec::from_iter(cases.iter().map(|case| (0, case.clone())));
        context.run_trials(&mut self.population.table, &trials).await?;
        Ok(self.rank(context, &[])?)
    }

    /// Runs a generation, and returns the number of candidates that it made.
    pub async fn run_generation(
        &mut self,
        context: &mut SearchContext<'_, '_>,
        generation: u32,
    ) -> Result<usize, StageError> {
        let (incumbent, first_new) = (self.population.leader_index(), self.entry_count());
        let setup = context.setup;
        self.improver.choose_part(context.client, &self.population)?;
        let may_merge = operator::are_used(&setup.settings)
            && setup.plan.candidates > 1
            && merge(&self.population, incumbent, self.improver.rules()).is_some();
        let input = SlotInput {
            setup,
            population: &self.population,
            accounts: &self.accounts,
            rules: self.improver.rules(),
            generation,
        };
        let mut slots = Slots::share_out(&input, setup.plan.candidates - usize::from(may_merge));
        slots.has_meta &=
            context.client.ledger.calls_left() >= cost::meta_generation_calls(&setup.plan);

        let follow_up = context.queue_follow_up(&mut self.population).await?;
        for child in std::mem::take(&mut slots.ready) {
            self.add_ready(context.client, child)?;
        }
        let written = self.write(context.client, &slots, generation).await;
        context.client.queue(Vec::new());
        let meta_trial = written?;
        context.run_trials(&mut self.population.table, &follow_up).await?;
        if may_merge {
            self.add_merge(context.client)?;
        }

        let new = Vec::from_iter(first_new..self.entry_count());
        context.try_new(&mut self.population.table, &new, generation).await?;
        if let Some(trial) = meta_trial {
            self.improver.conclude(context.client, trial.conclude(&self.population, incumbent))?;
        }
        self.rank(context, &new)?;
        let results = Results { population: &self.population, incumbent, candidates: &new };
        self.improver.learn(context.client, &results)?;
        Ok(new.len())
    }

    fn entry_count(&self) -> usize {
        self.population.table.entries().len()
    }

    /// Has the strategy write its candidates, and charges their cost to the operator behind them.
    async fn write(
        &mut self,
        client: &mut ModelClient<'_>,
        slots: &Slots,
        generation: u32,
    ) -> Result<Option<PendingTrial>, StageError> {
        let Self { population, improver, accounts, .. } = self;
        let writer = if slots.has_debate { Operator::Debate } else { Operator::Writing };
        let mut charge = |client: &mut ModelClient<'_>, operator| {
            accounts.charge(operator, std::mem::take(&mut client.improver_cost), population);
        };
        let brief =
            improver.prepare_brief(client, population, generation, slots.has_debate).await?;
        if slots.written == 0 {
            return Ok(None);
        }
        charge(client, writer);
        let (mut trial, mut rivals, mut count) = (None, Vec::new(), slots.written);
        if slots.has_meta {
            let (reply, rewritten) = improver.rewrite_self(client, &brief).await?;
            if let Ok(challenger) = &rewritten {
                count = (count / 2).max(1);
                rivals = improver.propose_with(client, challenger.clone(), &brief, count).await?;
            }
            let incumbent = improver.current().version;
            trial =
                Some(PendingTrial { incumbent, reply, rewritten, candidates: Default::default() });
            charge(client, Operator::Meta);
        }
        let own = improver.propose(client, &brief, count, &rivals).await?;
        charge(client, writer);

        let mut add = |children: Vec<Child>, operator| {
            let add =
                |Child { parent, artifact }| population.add_child(artifact, &parent, operator);
            children.into_iter().map(add).collect()
        };
        let candidates = [add(own, writer), add(rivals, Operator::Meta)];
        Ok(trial.map(|trial| PendingTrial { candidates, ..trial }))
    }

    fn add_ready(
        &mut self,
        client: &mut ModelClient<'_>,
        ReadyChild { operator, method, artifact }: ReadyChild,
    ) -> Result<(), RunError> {
        let parent = Some(self.population.leader_index());
        let origin = Origin { parent, operator: Some(operator), donors: Vec::new() };
        self.add_unwritten(client, method, artifact, origin)
    }

    fn add_merge(&mut self, client: &mut ModelClient<'_>) -> Result<(), RunError> {
        let best = self.population.table.ranking()[0];
        let Some(merge) = merge(&self.population, best, self.improver.rules()) else {
            return Ok(());
        };
        let origin = Origin { parent: Some(best), operator: None, donors: merge.donors };
        self.add_unwritten(client, Method::Merge, merge.child, origin)
    }

    fn add_unwritten(
        &mut self,
        client: &mut ModelClient<'_>,
        method: Method,
        artifact: Artifact,
        origin: Origin,
    ) -> Result<(), RunError> {
        let proposal = Proposal {
            stage: Stage::Race,
            method,
            improver: self.improver.current().version,
            parent: self.population.table.entries()[origin.parent.unwrap_or(0)].id,
            reply: None,
            candidate: Some(artifact.clone()),
            rejection: None,
            copied_answers: Vec::new(),
        };
        self.population.add(artifact, origin);
        client.record(Event::Proposed { proposal })
    }

    /// Records the placings of the best candidates and the `new` ones, and keeps the best.
    fn rank(&mut self, context: &mut SearchContext<'_, '_>, new: &[usize]) -> Result<(), RunError> {
        let (settings, population) = (&context.setup.settings, &mut self.population);
        let (table, incumbent) = (&population.table, population.leader_index());
        let mut ranking = table.ranking();
        let is_house = settings.gate == GateRule::House;
        if is_house {
            table.sort_exactly(&mut ranking, incumbent, |draft| draft.scores.values().sum());
        } else if settings.problem.is_some() {
            table.sort_exactly(&mut ranking, incumbent, |program| {
                program.value().unwrap_or(f64::NEG_INFINITY)
            });
        } else if let Some(best) =
            ranking.iter().position(|&index| table.may_replace(index, incumbent))
        {
            ranking[..=best].rotate_right(1);
        }
        let is_shown = |&(place, index): &(usize, &usize)| {
            place < settings.population || new.contains(index) || *index == incumbent
        };
        let shown = ranking.iter().enumerate().filter(is_shown);
        let placings = shown.map(|(_, &index)| table.placing(index)).collect();
        context.client.record(Event::Raced { placings })?;
        if is_house {
            let counterfactual = self.counterfactual.as_mut();
            house_rules::apply(
                context.client,
                table,
                incumbent,
                new,
                &mut ranking,
                counterfactual,
            )?;
        }
        population.keep(&ranking, settings.population, context.setup.plan.candidates);
        Ok(())
    }
}
