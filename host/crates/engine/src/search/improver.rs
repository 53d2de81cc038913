//! The improver: it runs a strategy each generation, and keeps the versions of its own text.

use rase_core::{
    Artifact,
    text::{clip, one_line},
};
use rase_record::{
    Event, ImproverVersion, MetaTrial, ProposerKind, Rejection, Remark, RemarkKind, Setup,
};

use super::{
    failures, notebook,
    population::Population,
    propose::{Brief, ProposalContext, Proposed, ProposerConfig, Rules, Versions, debate},
    strategy::{self, Results, Strategy},
};
use crate::{
    calls::ModelClient,
    error::{RunError, StageError},
    evaluate::Guests,
};

/// How many proposals meta-evolution learns from.
const REMEMBERED_PROPOSALS: usize = 6;

pub(crate) struct Improver {
    strategy: Box<dyn Strategy>,
    config: ProposerConfig,
    versions: Versions,
    debate_agents: usize,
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
            debate_agents: setup.plan.debate_agents,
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

    pub fn rules(&self) -> &Rules {
        &self.config.rules
    }

    /// Chooses the part of the artifact that this generation changes, if it has parts.
    pub fn choose_part(
        &mut self,
        client: &mut ModelClient<'_>,
        population: &Population,
    ) -> Result<(), RunError> {
        let format = &mut self.config.rules.format;
        format.choose_part(population);
        let prompt = format.open_part().map(|name| (RemarkKind::Prompt, name));
        let reference = format.open_reference().map(|path| (RemarkKind::Reference, path));
        let Some((kind, name)) = prompt.or(reference) else { return Ok(()) };
        client.record(Event::Remarked { remark: Remark { kind, text: name.to_owned() } })
    }

    /// Records a trial of improvers, and adopts its challenger if that won.
    pub fn conclude(
        &mut self,
        client: &mut ModelClient<'_>,
        trial: MetaTrial,
    ) -> Result<(), RunError> {
        let adopted = trial.challenger.clone().filter(|_| trial.adopted);
        client.record(Event::MetaTried { trial })?;
        let Some(version) = adopted else { return Ok(()) };
        self.versions.current = version;
        self.announce(client)
    }

    /// Finds the leader's failure modes, and may have them debated.
    pub async fn prepare_brief<'p>(
        &self,
        client: &mut ModelClient<'_>,
        population: &'p Population,
        generation: u32,
        has_debate: bool,
    ) -> Result<Brief<'p>, StageError> {
        let (leader, prompts) = (population.leader(), &self.config.prompts);
        let failure_modes = failures::analyse(&population.trajectories_of(leader));
        client.record(Event::Analysed {
            artifact: leader.id(),
            failure_modes: failure_modes.clone(),
        })?;
        let mut advice = Vec::new();
        if has_debate {
            let evidence = self.config.rules.format.evidence(leader, population, prompts);
            advice =
                debate::hold(client, prompts, &evidence, self.debate_agents, generation).await?;
        }
        let notebook = notebook::entries(population, self.config.notebook_bytes);
        Ok(Brief { generation, population, failure_modes, advice, notebook })
    }

    /// Writes up to `count` candidates that differ from their `siblings`.
    pub async fn propose(
        &mut self,
        client: &mut ModelClient<'_>,
        brief: &Brief<'_>,
        count: usize,
        siblings: &[Child],
    ) -> Result<Vec<Child>, StageError> {
        let mut context =
            ProposalContext::open(client, &self.config, &mut self.versions, brief, count);
        context.siblings.extend(siblings.iter().map(|child| child.artifact.clone()));
        self.strategy.propose(&mut context).await?;
        let proposals = context.close();
        let children = children(&proposals);
        self.history.extend(proposals);
        self.history.drain(..self.history.len().saturating_sub(REMEMBERED_PROPOSALS));
        Ok(children)
    }

    /// The candidates that `version` writes, for a trial of improvers.
    pub async fn propose_with(
        &mut self,
        client: &mut ModelClient<'_>,
        version: ImproverVersion,
        brief: &Brief<'_>,
        count: usize,
    ) -> Result<Vec<Child>, StageError> {
        let mut versions = Versions { current: version, made: 0 };
        let mut context = ProposalContext::open(client, &self.config, &mut versions, brief, count);
        self.strategy.propose(&mut context).await?;
        Ok(children(&context.close()))
    }

    /// Gives the strategy the results of a generation.
    pub fn learn(
        &mut self,
        client: &mut ModelClient<'_>,
        results: &Results,
    ) -> Result<(), RunError> {
        let remarks = self.strategy.learn(results);
        remarks.into_iter().try_for_each(|remark| client.record(Event::Remarked { remark }))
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
        let mut context = ProposalContext::open(client, &self.config, &mut self.versions, brief, 1);
        let (reply, text) = self.strategy.rewrite_self(&mut context, &history).await?;
        Ok((reply, text.map(|text| self.versions.next(text))))
    }
}

/// A written candidate.
pub(crate) struct Child {
    pub parent: Artifact,
    pub artifact: Artifact,
}

fn children(proposals: &[Proposed]) -> Vec<Child> {
    let child = |Proposed { parent, proposal }: &Proposed| {
        Some(Child { parent: parent.clone(), artifact: proposal.candidate.clone()? })
    };
    proposals.iter().filter_map(child).collect()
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
