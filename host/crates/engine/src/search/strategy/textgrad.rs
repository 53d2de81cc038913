//! A critic says which words are to blame, which is the gradient. The step is a few small edits,
//! each aimed at a quoted span.

use async_trait::async_trait;
use minijinja::context;
use rase_record::{Method, RemarkKind};

use super::interface::Strategy;
use crate::{
    error::StageError,
    search::propose::{ProposalContext, UNGUARDED},
};

pub(crate) struct TextGrad;

#[async_trait(?Send)]
impl Strategy for TextGrad {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let leader = context.population().leader();
        let asked = context! { evidence => context.evidence(leader) };
        let mut draft_requests = Vec::new();
        for gradient in context.reflect("textgrad/gradient", vec![asked; context.wanted]).await? {
            let guidance = context.render("textgrad/step", context! { gradient });
            context.remark(RemarkKind::Critique, gradient)?;
            draft_requests.push(context.draft_request(leader, Method::Edit, guidance));
        }
        context.write(&draft_requests, UNGUARDED).await.map(drop)
    }
}
