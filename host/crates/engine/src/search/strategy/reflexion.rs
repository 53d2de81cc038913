//! Each draft starts blank. All that carries over is a few notes on why earlier ones failed.

use async_trait::async_trait;
use minijinja::context;
use rase_core::{Artifact, text::one_line};
use rase_record::{Method, Remark, RemarkKind};

use super::interface::{Results, Strategy};
use crate::{
    error::StageError,
    search::propose::{DraftRequest, ProposalContext, UNGUARDED},
};

const MAX_NOTES: usize = 5;

#[derive(Default)]
pub(crate) struct Reflexion {
    notes: Vec<String>,
    /// The last generation's best draft, whose failures give the next note.
    latest: Option<Artifact>,
}

#[async_trait(?Send)]
impl Strategy for Reflexion {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let (population, prompts) = (context.population(), &context.config.prompts);
        let leader = population.leader();
        let tried = context.evidence(self.latest.as_ref().unwrap_or(leader));
        let asked = context! { evidence => tried, notes => self.notes };
        let note = one_line(&context.reflect("reflexion/note", vec![asked]).await?[0]);
        if !note.is_empty() && !self.notes.contains(&note) {
            self.notes.push(note);
            self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
        }
        self.notes.iter().try_for_each(|note| context.remark(RemarkKind::Note, note))?;
        let draft_request = |_| DraftRequest {
            parent: leader.clone(),
            method: Method::Blank,
            evidence: context.format().evidence_without_text(leader, population, prompts),
            guidance: context.render("reflexion/draft", context! { notes => self.notes }),
        };
        let draft_requests = Vec::from_iter((0..context.wanted).map(draft_request));
        context.write(&draft_requests, UNGUARDED).await.map(drop)
    }

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        self.latest = results.attempts().first().map(|best| best.candidate.clone());
        Vec::new()
    }
}
