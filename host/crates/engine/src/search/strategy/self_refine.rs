//! Critique the latest draft, then rewrite it. The chain goes on from a draft that lost, so its
//! quality need not rise, and the search keeps the best so far.

use async_trait::async_trait;
use minijinja::context;
use rase_core::Artifact;
use rase_record::{Method, Remark, RemarkKind};

use super::interface::{Results, Strategy};
use crate::{
    error::StageError,
    search::propose::{ProposalContext, UNGUARDED},
};

/// A chain whose score falls more than this below the leader's restarts from the leader.
const MAX_LOSS: f64 = 0.15;
const REMEMBERED_CRITIQUES: usize = 2;

#[derive(Default)]
pub(crate) struct SelfRefine {
    latest: Option<Artifact>,
    /// The critiques that led to `latest`, shown so that the writer does not undo them.
    earlier: Vec<String>,
    /// This generation's drafts, each with its critique.
    drafts: Vec<(Artifact, String)>,
}

#[async_trait(?Send)]
impl Strategy for SelfRefine {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let parent = self.latest.as_ref().unwrap_or(context.population().leader());
        let asked = context! { evidence => context.evidence(parent) };
        let critiques =
            context.reflect("self-refine/critique", vec![asked; context.wanted]).await?;
        let mut draft_requests = Vec::new();
        for critique in &critiques {
            context.remark(RemarkKind::Critique, critique)?;
            let values = context! { critique, earlier => self.earlier };
            let guidance = context.render("self-refine/rewrite", values);
            draft_requests.push(context.draft_request(parent, Method::Rewrite, guidance));
        }
        let written = context.write(&draft_requests, UNGUARDED).await?.into_iter().zip(critiques);
        self.drafts = written.filter_map(|(draft, critique)| Some((draft?, critique))).collect();
        Ok(())
    }

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        let best = results.attempts().into_iter().next().filter(|best| best.gain >= -MAX_LOSS);
        self.latest = best.map(|best| best.candidate.clone());
        match self.drafts.drain(..).find(|(draft, _)| self.latest.as_ref() == Some(draft)) {
            Some((_, critique)) => self.earlier.push(critique),
            None => self.earlier.clear(),
        }
        self.earlier.drain(..self.earlier.len().saturating_sub(REMEMBERED_CRITIQUES));
        Vec::new()
    }
}
