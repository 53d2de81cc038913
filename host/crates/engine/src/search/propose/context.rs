//! All that a strategy can do: read training evidence, ask the improver's model, and submit drafts.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::Value;
use rand_chacha::ChaCha8Rng;
use rase_core::{
    Artifact, Call, Reply, seeded_rng,
    split::SplitName,
    template::Template,
    text::{clip, one_line},
};
use rase_record::{Event, ImproverVersion, Method, Proposal, Rejection, Remark, RemarkKind, Stage};

use super::brief::{Brief, ProposerConfig};
use crate::{
    calls::{
        ModelClient,
        guests::{GuestSession, drive_guests},
    },
    error::{RunError, StageError},
    search::{
        artifact::{ArtifactFormat, text_reply},
        population::Population,
        prompts::ProposalRequest,
    },
};

/// A reply that gives no candidate is asked for once more.
const ASKS_PER_PROPOSAL: u32 = 2;
/// The minimum size of an answer that counts as copied. A shorter one may occur in a text by
/// chance.
const MIN_COPIED_ANSWER_BYTES: usize = 6;
const MAX_STORED_REPLY_LEN: usize = 64 << 10;

/// The versions of the strategy's text, or of a self-rewriting improver's source.
#[derive(Debug, Clone)]
pub(crate) struct Versions {
    pub current: ImproverVersion,
    /// The highest version number so far, adopted or not.
    pub made: u32,
}

impl Versions {
    pub fn next(&mut self, prompt: String) -> ImproverVersion {
        self.made += 1;
        ImproverVersion { version: self.made, prompt }
    }
}

/// A proposal, with the artifact that it was made from.
pub(crate) struct Proposed {
    pub parent: Artifact,
    pub proposal: Proposal,
}

/// One draft for the model to write.
pub(crate) struct DraftRequest {
    pub parent: Artifact,
    pub method: Method,
    pub evidence: String,
    /// The strategy's instructions to the model that writes the draft.
    pub guidance: String,
}

/// A strategy's own check of a candidate, given its parent and its siblings.
pub(crate) type Guard<'g> = &'g dyn Fn(&Artifact, &Artifact, &[Artifact]) -> Option<Rejection>;
pub(crate) const UNGUARDED: Guard = &|_, _, _| None;

pub(crate) struct ProposalContext<'s, 'a> {
    pub brief: &'s Brief<'s>,
    pub config: &'s ProposerConfig,
    /// The number of candidates to propose.
    pub wanted: usize,
    client: &'s mut ModelClient<'a>,
    versions: &'s mut Versions,
    /// The candidates of this generation that the population does not have yet.
    pub siblings: Vec<Artifact>,
    /// Every proposal, rejected ones too, each with its parent.
    proposals: Vec<Proposed>,
}

impl<'s, 'a> ProposalContext<'s, 'a> {
    pub fn open(
        client: &'s mut ModelClient<'a>,
        config: &'s ProposerConfig,
        versions: &'s mut Versions,
        brief: &'s Brief<'s>,
        wanted: usize,
    ) -> Self {
        Self {
            brief,
            config,
            wanted,
            client,
            versions,
            siblings: Vec::new(),
            proposals: Vec::new(),
        }
    }

    pub fn close(self) -> Vec<Proposed> {
        self.proposals
    }

    pub fn population(&self) -> &'s Population {
        self.brief.population
    }

    pub fn version(&self) -> &ImproverVersion {
        &self.versions.current
    }

    pub fn rng(&self) -> ChaCha8Rng {
        seeded_rng(&("strategy", self.config.seed, self.brief.generation))
    }

    /// The sample number for a `slot` of this generation. It keeps otherwise equal calls distinct.
    pub fn sample(&self, slot: usize) -> u32 {
        self.brief.generation.wrapping_mul(1000).wrapping_add(slot as u32)
    }

    /// Shows the improver's model the artifact's text and its results.
    pub fn evidence(&self, artifact: &Artifact) -> String {
        self.format().evidence(artifact, self.population(), &self.config.prompts)
    }

    pub fn format(&self) -> &'s dyn ArtifactFormat {
        self.config.rules.format.as_ref()
    }

    pub fn render(&self, template: &str, values: Value) -> String {
        self.config.prompts.render(template, values)
    }

    pub fn draft_request(
        &self,
        parent: &Artifact,
        method: Method,
        guidance: String,
    ) -> DraftRequest {
        DraftRequest { parent: parent.clone(), method, evidence: self.evidence(parent), guidance }
    }

    pub fn remark(&mut self, kind: RemarkKind, text: impl Into<String>) -> Result<(), RunError> {
        self.client.record(Event::Remarked { remark: Remark { kind, text: text.into() } })
    }

    /// Gets one short reply for each of `values`. A critic is never shown the strategy's text.
    pub async fn reflect(
        &mut self,
        template: &str,
        values: Vec<Value>,
    ) -> Result<Vec<String>, StageError> {
        let prompts = &self.config.prompts;
        let call = |(slot, values)| prompts.reflection(template, values, self.sample(slot));
        let calls: Vec<Call> = values.into_iter().enumerate().map(call).collect();
        let replies = self.client.ask_improver(&calls).await?;
        Ok(replies.iter().map(|reply| clip(reply.text.trim(), prompts.turn_bytes(2))).collect())
    }

    /// Runs a guest whose calls go to the improver's model.
    pub async fn run_guest<T: Send + 'static>(
        &mut self,
        session: GuestSession<T>,
    ) -> Result<Result<T, String>, StageError> {
        Ok(drive_guests(self.client, SplitName::Training, &[session]).await?.swap_remove(0).ended)
    }

    /// Has the model write each draft. Returns each request's candidate, or `None` if it was
    /// rejected.
    pub async fn write(
        &mut self,
        draft_requests: &[DraftRequest],
        guard: Guard<'_>,
    ) -> Result<Vec<Option<Artifact>>, StageError> {
        let mut written = vec![None; draft_requests.len()];
        for reask in 0..ASKS_PER_PROPOSAL {
            let pending =
                Vec::from_iter((0..written.len()).filter(|&slot| written[slot].is_none()));
            let call = |&slot: &usize| Call { reask, ..self.request(&draft_requests[slot], slot) };
            let calls: Vec<Call> = pending.iter().map(call).collect();
            for (slot, reply) in pending.into_iter().zip(self.client.ask_improver(&calls).await?) {
                let DraftRequest { parent, method, .. } = &draft_requests[slot];
                written[slot] = self.submit_reply(parent, *method, &reply, guard)?;
            }
        }
        Ok(written)
    }

    pub fn submit_reply(
        &mut self,
        parent: &Artifact,
        method: Method,
        reply: &Reply,
        guard: Guard<'_>,
    ) -> Result<Option<Artifact>, RunError> {
        let parsed = self.config.rules.read(reply, self.format().drafted_text(parent), method);
        for (span, fault) in parsed.dropped.iter().take(10) {
            self.remark(RemarkKind::DroppedEdit, format!("{:?} {fault}", clip(span, 200)))?;
        }
        self.submit(parent, parsed.method, Some(&reply.text), parsed.text, guard)
    }

    pub fn submit(
        &mut self,
        parent: &Artifact,
        method: Method,
        reply: Option<&str>,
        text: Result<String, Rejection>,
        guard: Guard<'_>,
    ) -> Result<Option<Artifact>, RunError> {
        let (population, rules) = (self.population(), &self.config.rules);
        let siblings = &self.siblings;
        let checked = text
            .and_then(|text| rules.format.with_draft(parent, text))
            .and_then(|new| rules.check_candidate(new, parent, population, siblings))
            .and_then(|new| guard(&new, parent, siblings).map_or(Ok(new), Err));
        let copied = checked.as_ref().map(|new| copied_answers(new, parent, population));
        let proposal = Proposal {
            stage: Stage::Race,
            method,
            improver: self.version().version,
            parent: parent.id(),
            reply: reply.map(|reply| clip(reply, MAX_STORED_REPLY_LEN)),
            copied_answers: copied.unwrap_or_default(),
            rejection: checked.as_ref().err().copied(),
            candidate: checked.clone().ok(),
        };
        self.client.record(Event::Proposed { proposal: proposal.clone() })?;
        self.siblings.extend(proposal.candidate.clone());
        self.proposals.push(Proposed { parent: parent.clone(), proposal });
        Ok(checked.ok())
    }

    /// Asks for a rewrite of the strategy's `text`. Returns the reply, and the new text or its
    /// rejection.
    pub async fn rewrite_text(
        &mut self,
        template: &str,
        text: &str,
        history: &[String],
    ) -> Result<(String, Result<String, Rejection>), StageError> {
        let prompts = &self.config.prompts;
        let call = prompts.meta(template, text, history, self.brief.generation);
        let reply = self.client.ask_improver(&[call]).await?.swap_remove(0);
        let new = text_reply::read_text(&reply).and_then(|new| match () {
            () if text_reply::says_the_same(&new, text) => Err(Rejection::Unchanged),
            () if new.len() > prompts.max_improver_bytes() => Err(Rejection::TooLong),
            () => Ok(new),
        });
        Ok((reply.text, new))
    }

    /// Rewrites `base` and adopts the result with no trial, unless the improver may not evolve.
    pub async fn revise_text(
        &mut self,
        template: &str,
        base: &ImproverVersion,
        history: &[String],
    ) -> Result<(), StageError> {
        if !self.config.may_evolve {
            return Ok(());
        }
        let old = base.version;
        let (_, rewritten) = self.rewrite_text(template, &base.prompt, history).await?;
        let message = match rewritten {
            Err(rejection) => format!("A rewrite of version {old} was dropped as {rejection}."),
            Ok(text) => {
                self.versions.current = self.versions.next(text);
                let improver = self.version().clone();
                let text = one_line(&improver.prompt);
                let message = format!("Version {}, from version {old}: {text}", improver.version);
                self.client.record(Event::ImproverAdopted { improver })?;
                message
            }
        };
        Ok(self.remark(RemarkKind::StrategyText, message)?)
    }

    fn request(&self, draft_request: &DraftRequest, slot: usize) -> Call {
        let DraftRequest { parent, method, evidence, guidance } = draft_request;
        let is_blind = self.config.blind_parent.is_some();
        let (text, no_template) = (self.format().drafted_text(parent), Template::default());
        let is_reference = self.format().open_reference().is_some();
        let request = ProposalRequest {
            evidence,
            advice: &self.brief.advice,
            notebook: &self.brief.notebook,
            guidance,
            improver: if is_blind { "" } else { &self.version().prompt },
            template: if is_reference { &no_template } else { &self.config.rules.template },
            method: *method,
            parent: text,
            size: self.config.prompts.draft_size(self.format(), text, *method),
        };
        self.config.prompts.proposal(&request, self.sample(slot))
    }
}

/// The training answers that the candidate spells out and its parent does not. An answer that
/// several instances share is a label, so it does not count as copied.
fn copied_answers(candidate: &Artifact, parent: &Artifact, population: &Population) -> Vec<String> {
    let mut prompts: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for trial in population.trajectories() {
        if let Some(expected) = trial.verdict().and_then(|verdict| verdict.expected.as_deref()) {
            prompts.entry(expected).or_default().insert(&trial.prompt);
        }
    }
    prompts.retain(|answer, prompts| {
        let is_new = candidate.text.contains(answer) && !parent.text.contains(answer);
        prompts.len() == 1 && answer.len() >= MIN_COPIED_ANSWER_BYTES && is_new
    });
    prompts.into_keys().map(str::to_owned).collect()
}
