//! From training trajectories to candidates. A [`strategy`] decides how, in a [`studio`] whose
//! [`rules`] decide what counts.
//!
//! Nothing here can reach a dealer, and every trajectory and case is typed [`Training`].

mod code;
mod debate;
mod edits;
mod evidence;
mod examples;
mod failures;
mod prompts;
mod reading;
mod revision;
mod rules;
mod strategy;
mod studio;

use std::collections::HashSet;

pub use prompts::{most_debate_agents, prompts_digest};
use rase_core::{
    Artifact, seeded_rng,
    split::{Case, Training},
    text::{clip, one_line},
};
use rase_record::{
    Event, FailureMode, ImproverVersion, Method, Plan, Proposal, Proposing, Rejection, Setup, Stage,
};
pub use revision::tidied;
pub use strategy::{StrategyInfo, evolves_improver, strategies};
pub(crate) use strategy::{candidates, rates};

use self::{
    prompts::Voice,
    rules::Rules,
    strategy::{Race, Strategy},
    studio::{Studio, Versions},
};
use crate::{Desk, Failure, Guests, error::Halt, population::Population, race::Entrant};

/// How many proposals meta-evolution learns from.
const REMEMBERED_PROPOSALS: usize = 6;

/// The most calls that one generation's debate and proposals make.
pub(crate) fn most_calls(plan: &Plan) -> u64 {
    debate::calls(plan.debate_agents) + writing_calls(plan, written_share(plan))
}

pub(crate) fn writing_calls(plan: &Plan, candidates: usize) -> u64 {
    plan.rates.generation + plan.rates.candidate * candidates as u64
}

/// How many of the candidates the model writes.
fn written_share(plan: &Plan) -> usize {
    if plan.examples { plan.candidates.div_ceil(2) } else { plan.candidates }
}

/// What one generation's proposals start from.
pub(crate) struct Brief<'p> {
    pub generation: u32,
    pub population: &'p Population,
    failure_modes: Vec<FailureMode>,
    /// Each debate agent's last word.
    advice: Vec<String>,
}

/// What stays the same for a whole run.
struct Workings {
    voice: Voice,
    rules: Rules,
    seed: u64,
    /// The baseline, where the improver gets no feedback and so has no other parent.
    blind_parent: Option<Artifact>,
    may_evolve: bool,
}

pub(crate) struct Improver {
    strategy: Box<dyn Strategy>,
    workings: Workings,
    versions: Versions,
    plan: Plan,
    /// The latest written proposals, with their parents.
    history: Vec<(Artifact, Proposal)>,
}

impl Improver {
    pub fn new(setup: &Setup, guests: &Guests) -> Self {
        let (settings, voice) = (&setup.settings, Voice::new(setup));
        let prompt = match &settings.machinery.proposing {
            Proposing::Script { source, .. } => source.clone(),
            Proposing::Component { .. } => String::new(),
            _ => settings.improver_text.clone().unwrap_or_else(|| voice.first_improver()),
        };
        Self {
            strategy: strategy::new(&settings.machinery.proposing, guests),
            workings: Workings {
                voice,
                rules: Rules::new(setup),
                seed: settings.seed,
                blind_parent: (!settings.feedback).then(|| setup.baseline.clone()),
                may_evolve: settings.meta,
            },
            versions: Versions { current: ImproverVersion { version: 0, prompt }, made: 0 },
            plan: setup.plan.clone(),
            history: Vec::new(),
        }
    }

    pub fn current(&self) -> &ImproverVersion {
        &self.versions.current
    }

    pub fn announce(&self, desk: &mut Desk<'_>) -> Result<(), Failure> {
        desk.record(Event::ImproverAdopted { improver: self.current().clone() })
    }

    pub fn adopt(&mut self, desk: &mut Desk<'_>, version: ImproverVersion) -> Result<(), Failure> {
        self.versions.current = version;
        self.announce(desk)
    }

    /// Finds the leader's failure modes, and has them debated.
    pub async fn study<'p>(
        &self,
        desk: &mut Desk<'_>,
        population: &'p Population,
        generation: u32,
    ) -> Result<Brief<'p>, Halt> {
        let (leader, voice) = (population.leader(), &self.workings.voice);
        let failure_modes = failures::analyse(&population.trajectories_of(leader));
        desk.record(Event::Analysed {
            artifact: leader.id(),
            failure_modes: failure_modes.clone(),
        })?;
        let evidence = evidence::present(leader, population, voice);
        let advice =
            debate::hold(desk, voice, &evidence, self.plan.debate_agents, generation).await?;
        Ok(Brief { generation, population, failure_modes, advice })
    }

    /// New artifacts for the race on `cases`, none of which they show as an example.
    pub async fn propose(
        &mut self,
        desk: &mut Desk<'_>,
        brief: &Brief<'_>,
        cases: &[Case<Training>],
    ) -> Result<Vec<Artifact>, Halt> {
        let terms = (Stage::Race, written_share(&self.plan));
        let mut studio = Studio::open(desk, (&self.workings, &mut self.versions), brief, terms);
        self.strategy.propose(&mut studio).await?;
        let proposals = studio.close();
        let written = Vec::from_iter(proposals.iter().filter_map(|p| p.1.candidate.clone()));
        self.history.extend(proposals);
        self.history.drain(..self.history.len().saturating_sub(REMEMBERED_PROPOSALS));
        // Worked examples also fill the places of proposals that came to nothing.
        let places = if self.plan.examples { self.plan.candidates - written.len() } else { 0 };
        Ok([self.teach(desk, brief, cases, places)?, written].concat())
    }

    /// Tells the strategy how the race went that `incumbent` entered as leader.
    pub fn learn(
        &mut self,
        desk: &mut Desk<'_>,
        incumbent: &Artifact,
        ranked: &[Entrant],
    ) -> Result<(), Failure> {
        let remarks = self.strategy.learn(&Race { incumbent, ranked });
        remarks.into_iter().try_for_each(|remark| desk.record(Event::Remarked { remark }))
    }

    /// What `version` makes of the leader, for a trial of improvers.
    pub async fn audition(
        &mut self,
        desk: &mut Desk<'_>,
        version: ImproverVersion,
        brief: &Brief<'_>,
        count: usize,
    ) -> Result<Vec<Artifact>, Halt> {
        let (mut versions, terms) =
            (Versions { current: version, made: 0 }, (Stage::MetaTrial, count));
        let mut studio = Studio::open(desk, (&self.workings, &mut versions), brief, terms);
        self.strategy.propose(&mut studio).await?;
        Ok(studio.close().into_iter().filter_map(|(_, proposal)| proposal.candidate).collect())
    }

    /// What was written, and the next version of the improver if that holds one.
    pub async fn rewrite_self(
        &mut self,
        desk: &mut Desk<'_>,
        brief: &Brief<'_>,
    ) -> Result<(String, Result<ImproverVersion, Rejection>), Halt> {
        let latest = self.history.iter().rev();
        let history =
            Vec::from_iter(latest.map(|(parent, made)| fate(parent, made, brief.population)));
        let terms = (Stage::MetaTrial, 1);
        let mut studio = Studio::open(desk, (&self.workings, &mut self.versions), brief, terms);
        let (reply, text) = self.strategy.rewrite_self(&mut studio, &history).await?;
        Ok((reply, text.map(|text| self.versions.next(text))))
    }

    fn teach(
        &self,
        desk: &mut Desk<'_>,
        Brief { population, generation, .. }: &Brief<'_>,
        cases: &[Case<Training>],
        places: usize,
    ) -> Result<Vec<Artifact>, Failure> {
        let Workings { rules, seed, .. } = &self.workings;
        let raced: HashSet<&str> = cases.iter().map(|case| case.instance.prompt.as_str()).collect();
        let mut candidates = Vec::new();
        for (slot, parent) in population.parents().into_iter().cycle().take(places).enumerate() {
            let mut rng = seeded_rng(&("examples", seed, generation, slot));
            let taught = examples::teach(parent, population, &raced, rules.largest, slot, &mut rng);
            let vetted = rules.vet(taught, parent, population, &candidates);
            let proposal = Proposal {
                stage: Stage::Race,
                method: Method::Examples,
                improver: self.current().version,
                parent: parent.id(),
                reply: None,
                rejection: vetted.as_ref().err().copied(),
                candidate: vetted.clone().ok(),
                copied_answers: Vec::new(),
            };
            desk.record(Event::Proposed { proposal })?;
            candidates.extend(vetted);
        }
        Ok(candidates)
    }
}

/// A line on what became of a written proposal, for meta-evolution.
fn fate(parent: &Artifact, proposal: &Proposal, population: &Population) -> String {
    let text = one_line(&clip(proposal.reply.as_deref().unwrap_or_default(), 200));
    let lead = proposal.candidate.as_ref().and_then(|candidate| population.lead(candidate, parent));
    match (proposal.rejection, lead) {
        (Some(rejection), _) => format!("Dropped as {rejection}: {text}"),
        (None, lead) => format!("Changed the score by {:+.2}: {text}", lead.unwrap_or(0.0)),
    }
}
