//! What a strategy implements, and the helpers that several of them use.

use async_trait::async_trait;
use rase_core::{Artifact, Role};
use rase_record::{Rejection, Remark};

use crate::{
    calls::guests::CallPolicy,
    error::StageError,
    search::{population::Population, prompts::TEMPERATURE, propose::ProposalContext},
};

#[async_trait(?Send)]
pub(crate) trait Strategy {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError>;

    /// Learns from a generation. It makes no call, so a spent budget cannot come between the trials
    /// and their record.
    fn learn(&mut self, _results: &Results) -> Vec<Remark> {
        Vec::new()
    }

    /// Whether the strategy rewrites its own text as it goes, with no trial.
    fn revises_itself(&self) -> bool {
        false
    }

    /// Writes a challenger for meta-evolution's matched trial. Returns the reply, and the new text
    /// or its rejection.
    async fn rewrite_self(
        &self,
        context: &mut ProposalContext<'_, '_>,
        history: &[String],
    ) -> Result<(String, Result<String, Rejection>), StageError> {
        let text = context.version().prompt.clone();
        context.rewrite_text("meta", &text, history).await
    }
}

/// A generation's results.
pub(crate) struct Results<'r> {
    pub population: &'r Population,
    /// The index of the leader when the generation began.
    pub incumbent: usize,
    /// The indices of the generation's candidates.
    pub candidates: &'r [usize],
}

/// A candidate, and how far it was ahead of the incumbent on the instances that both ran.
pub(crate) struct Attempt<'r> {
    pub candidate: &'r Artifact,
    pub gain: f64,
    pub instances: usize,
}

impl<'r> Results<'r> {
    /// The result of each candidate against the incumbent, best first. A candidate whose every trial
    /// broke is left out, so that no strategy takes it for a bad one.
    pub fn attempts(&self) -> Vec<Attempt<'r>> {
        let table = &self.population.table;
        let attempt = |index: usize| {
            let entry = &table.entries()[index];
            entry.trajectories.iter().find_map(|trial| trial.verdict())?;
            let (gain, instances) = table.paired_lead(index, self.incumbent)?;
            Some(Attempt { candidate: &entry.artifact, gain, instances })
        };
        let new = table.ranking().into_iter().filter(|index| self.candidates.contains(index));
        new.filter_map(attempt).collect()
    }

    /// The gain of the new leader, if it is one of this generation's candidates.
    pub fn acceptance(&self) -> Option<f64> {
        let mut attempts = self.attempts().into_iter();
        attempts.find(|tried| tried.candidate == self.population.leader()).map(|tried| tried.gain)
    }
}

/// The call policy for an improver that is a guest.
pub(crate) fn guest_call_policy(
    context: &ProposalContext,
    role: Role,
    allowance: u32,
) -> CallPolicy {
    CallPolicy {
        role,
        allowance,
        temperature: TEMPERATURE,
        reply_tokens: (1024, 4096),
        think: context.config.prompts.thinks(),
        fixed_reply_tokens: context.config.prompts.fixed_reply_tokens(),
        first_sample: context.sample(0),
        subject: None,
    }
}

/// The similarity of two texts, from 0 to 1, by the words that they share in order.
pub(crate) fn likeness(a: &str, b: &str) -> f32 {
    let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_lowercase));
    let (a, b) = (words(a), words(b));
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &a, &b);
    similar::get_diff_ratio(&steps, a.len(), b.len())
}
