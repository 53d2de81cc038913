//! The improver: it runs a strategy each generation, and keeps the versions of its own text.

use std::collections::HashSet;

use rase_core::{
    Artifact, seeded_rng,
    split::{Case, Training},
    text::{clip, one_line},
};
use rase_record::{
    Event, ImproverVersion, Method, Plan, Proposal, ProposerKind, Rejection, Setup, Stage,
};

use super::{
    failures,
    population::Population,
    propose::{Brief, ProposalContext, Proposed, ProposerConfig, Versions, debate, examples},
    race::Entrant,
    strategy::{self, Race, Strategy},
};
use crate::{
    calls::ModelClient,
    error::{RunError, StageError},
    evaluate::Guests,
    plan::cost::written_share,
};

/// How many proposals meta-evolution learns from.
const REMEMBERED_PROPOSALS: usize = 6;

pub(crate) struct Improver {
    strategy: Box<dyn Strategy>,
    config: ProposerConfig,
    versions: Versions,
    plan: Plan,
    /// The latest written proposals, with their parents.
    history: Vec<Proposed>,
}

impl Improver {
    pub fn new(setup: &Setup, guests: &Guests) -> Self {
        let (settings, config) = (&setup.settings, ProposerConfig::new(setup));
        let prompt = match &settings.machinery.proposing {
            ProposerKind::Script { source, .. } => source.clone(),
            ProposerKind::Component { .. } => String::new(),
            _ => settings.improver_text.clone().unwrap_or_else(|| config.prompts.first_improver()),
        };
        Self {
            strategy: strategy::new(&settings.machinery.proposing, guests),
            config,
            versions: Versions { current: ImproverVersion { version: 0, prompt }, made: 0 },
            plan: setup.plan.clone(),
            history: Vec::new(),
        }
    }

    /// Continues from the versions that an older loop left.
    pub fn restore(&mut self, versions: Versions) {
        self.versions = versions;
    }

    pub fn current(&self) -> &ImproverVersion {
        &self.versions.current
    }

    pub fn announce(&self, client: &mut ModelClient<'_>) -> Result<(), RunError> {
        client.record(Event::ImproverAdopted { improver: self.current().clone() })
    }

    pub fn adopt(
        &mut self,
        client: &mut ModelClient<'_>,
        version: ImproverVersion,
    ) -> Result<(), RunError> {
        self.versions.current = version;
        self.announce(client)
    }

    /// Finds the leader's failure modes, and has them debated.
    pub async fn prepare_brief<'p>(
        &self,
        client: &mut ModelClient<'_>,
        population: &'p Population,
        generation: u32,
    ) -> Result<Brief<'p>, StageError> {
        let (leader, prompts) = (population.leader(), &self.config.prompts);
        let failure_modes = failures::analyse(&population.trajectories_of(leader));
        client.record(Event::Analysed {
            artifact: leader.id(),
            failure_modes: failure_modes.clone(),
        })?;
        let evidence = self.config.rules.format.evidence(leader, population, prompts);
        let advice =
            debate::hold(client, prompts, &evidence, self.plan.debate_agents, generation).await?;
        Ok(Brief { generation, population, failure_modes, advice })
    }

    /// Proposes candidates for the race on `cases`. None of those cases becomes a worked example.
    pub async fn propose(
        &mut self,
        client: &mut ModelClient<'_>,
        brief: &Brief<'_>,
        cases: &[Case<Training>],
    ) -> Result<Vec<Artifact>, StageError> {
        let wanted = written_share(&self.plan);
        let mut context = ProposalContext::open(
            client,
            &self.config,
            &mut self.versions,
            brief,
            Stage::Race,
            wanted,
        );
        self.strategy.propose(&mut context).await?;
        let proposals = context.close();
        let written = Vec::from_iter(
            proposals.iter().filter_map(|proposed| proposed.proposal.candidate.clone()),
        );
        self.history.extend(proposals);
        self.history.drain(..self.history.len().saturating_sub(REMEMBERED_PROPOSALS));
        // Worked examples also fill the slots of proposals that gave no candidate.
        let slots = if self.plan.examples { self.plan.candidates - written.len() } else { 0 };
        Ok([self.add_examples(client, brief, cases, slots)?, written].concat())
    }

    /// Gives the strategy the result of the race that `incumbent` entered as leader.
    pub fn learn(
        &mut self,
        client: &mut ModelClient<'_>,
        incumbent: &Artifact,
        ranked: &[Entrant],
    ) -> Result<(), RunError> {
        let remarks = self.strategy.learn(&Race { incumbent, ranked });
        remarks.into_iter().try_for_each(|remark| client.record(Event::Remarked { remark }))
    }

    /// The candidates that `version` proposes, for a trial of improvers.
    pub async fn propose_with(
        &mut self,
        client: &mut ModelClient<'_>,
        version: ImproverVersion,
        brief: &Brief<'_>,
        count: usize,
    ) -> Result<Vec<Artifact>, StageError> {
        let mut versions = Versions { current: version, made: 0 };
        let mut context = ProposalContext::open(
            client,
            &self.config,
            &mut versions,
            brief,
            Stage::MetaTrial,
            count,
        );
        self.strategy.propose(&mut context).await?;
        Ok(context.close().into_iter().filter_map(|proposed| proposed.proposal.candidate).collect())
    }

    /// Asks for a rewrite of the improver. Returns the reply, and the new version or its rejection.
    pub async fn rewrite_self(
        &mut self,
        client: &mut ModelClient<'_>,
        brief: &Brief<'_>,
    ) -> Result<(String, Result<ImproverVersion, Rejection>), StageError> {
        let latest = self.history.iter().rev();
        let history =
            Vec::from_iter(latest.map(|proposed| describe_outcome(proposed, brief.population)));
        let mut context = ProposalContext::open(
            client,
            &self.config,
            &mut self.versions,
            brief,
            Stage::MetaTrial,
            1,
        );
        let (reply, text) = self.strategy.rewrite_self(&mut context, &history).await?;
        Ok((reply, text.map(|text| self.versions.next(text))))
    }

    fn add_examples(
        &self,
        client: &mut ModelClient<'_>,
        Brief { population, generation, .. }: &Brief<'_>,
        cases: &[Case<Training>],
        slots: usize,
    ) -> Result<Vec<Artifact>, RunError> {
        let ProposerConfig { rules, seed, .. } = &self.config;
        let raced: HashSet<&str> = cases.iter().map(|case| case.instance.prompt.as_str()).collect();
        let mut candidates = Vec::new();
        for (slot, parent) in population.parents().into_iter().cycle().take(slots).enumerate() {
            let mut rng = seeded_rng(&("examples", seed, generation, slot));
            let with_examples = examples::add_examples(
                parent,
                population,
                &raced,
                rules.format.max_bytes(),
                slot,
                &mut rng,
            );
            let checked = rules.check_candidate(with_examples, parent, population, &candidates);
            let proposal = Proposal {
                stage: Stage::Race,
                method: Method::Examples,
                improver: self.current().version,
                parent: parent.id(),
                reply: None,
                rejection: checked.as_ref().err().copied(),
                candidate: checked.clone().ok(),
                copied_answers: Vec::new(),
            };
            client.record(Event::Proposed { proposal })?;
            candidates.extend(checked);
        }
        Ok(candidates)
    }
}

/// A line on what became of a written proposal, for meta-evolution.
fn describe_outcome(Proposed { parent, proposal }: &Proposed, population: &Population) -> String {
    let text = one_line(&clip(proposal.reply.as_deref().unwrap_or_default(), 200));
    let lead = proposal.candidate.as_ref().and_then(|candidate| population.lead(candidate, parent));
    match (proposal.rejection, lead) {
        (Some(rejection), _) => format!("Dropped as {rejection}: {text}"),
        (None, lead) => format!("Changed the score by {:+.2}: {text}", lead.unwrap_or(0.0)),
    }
}
