//! The default strategy. It applies the debate's advice to the leader and to those close behind it.

use async_trait::async_trait;
use rase_record::Method;

use super::interface::Strategy;
use crate::{
    error::StageError,
    search::propose::{DraftRequest, ProposalContext, UNGUARDED},
};

pub(crate) struct Debate;

#[async_trait(?Send)]
impl Strategy for Debate {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let (config, parents) = (context.config, context.population().parents());
        // Each parent in turn gets two slots, starting with the leader.
        let draft_request = |slot: usize| {
            // Small models copy a skill when asked to rewrite it, so half are asked only to add.
            let adds = slot.is_multiple_of(2) && context.format().accepts_amendments();
            let method = if adds { Method::Amendment } else { Method::Rewrite };
            let Some(parent) = config.blind_parent.clone() else {
                return context.draft_request(
                    parents[slot / 2 % parents.len()],
                    method,
                    String::new(),
                );
            };
            let evidence = context.format().evidence_without_results(
                &parent,
                context.population(),
                &config.prompts,
            );
            DraftRequest { parent, method, evidence, guidance: String::new() }
        };
        let draft_requests = Vec::from_iter((0..context.wanted).map(draft_request));
        context.write(&draft_requests, UNGUARDED).await.map(drop)
    }
}
