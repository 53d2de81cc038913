//! What a strategy implements, and the helpers that several of them use.

use async_trait::async_trait;
use rase_core::{Artifact, Role};
use rase_record::{Rejection, Remark};

use crate::{
    calls::guests::CallPolicy,
    error::StageError,
    search::{
        prompts::TEMPERATURE,
        propose::ProposalContext,
        race::{Entrant, race_score},
    },
};

#[async_trait(?Send)]
pub(crate) trait Strategy {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError>;

    /// Learns from a race. It makes no call, so a spent budget cannot come between a race and its
    /// record.
    fn learn(&mut self, _race: &Race) -> Vec<Remark> {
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

/// A generation's result.
pub(crate) struct Race<'r> {
    pub incumbent: &'r Artifact,
    /// The entrants, best first. They ran the same instances in order, each until it was dropped.
    pub ranked: &'r [Entrant],
}

/// A candidate, and how far it was ahead of the incumbent on the instances that it ran.
pub(crate) struct Attempt<'r> {
    pub candidate: &'r Artifact,
    pub gain: f64,
    pub instances: usize,
}

impl<'r> Race<'r> {
    /// The result of each candidate against the incumbent, best first.
    pub fn attempts(&self) -> Vec<Attempt<'r>> {
        let (incumbents, others): (Vec<_>, Vec<_>) =
            self.ranked.iter().partition(|entrant| entrant.artifact == *self.incumbent);
        let attempt =
            |Entrant { artifact: candidate, trajectories: trials }: &'r Entrant| Attempt {
                candidate,
                gain: race_score(trials) - race_score(&incumbents[0].trajectories[..trials.len()]),
                instances: trials.len(),
            };
        others.into_iter().map(attempt).collect()
    }

    /// The new leader's gain, if there is one.
    pub fn acceptance(&self) -> Option<f64> {
        let best = self.attempts().into_iter().next();
        best.filter(|best| *best.candidate == self.ranked[0].artifact).map(|best| best.gain)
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
        first_sample: context.sample(0),
        subject: None,
        schema: None,
    }
}

/// The similarity of two texts, from 0 to 1, by the words that they share in order.
pub(crate) fn likeness(a: &str, b: &str) -> f32 {
    let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_lowercase));
    let (a, b) = (words(a), words(b));
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &a, &b);
    similar::get_diff_ratio(&steps, a.len(), b.len())
}
