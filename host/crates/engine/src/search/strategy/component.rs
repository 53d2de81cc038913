//! An improver that is a component of the `improver` world.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use rase_core::{
    Artifact, Role, Trial,
    guest::{Draft, ImproverInput, ImproverModule, Parent},
    stats::mean,
};
use rase_record::{Method, RemarkKind};

use super::interface::{Strategy, guest_call_policy};
use crate::{
    calls::guests::GuestSession,
    error::StageError,
    search::propose::{ProposalContext, UNGUARDED},
};

const MAX_PARENTS: usize = 8;

pub(crate) struct Component {
    pub module: Arc<dyn ImproverModule>,
    pub calls: u32,
    pub state: String,
}

#[async_trait(?Send)]
impl Strategy for Component {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let mut parents = context.population().parents();
        parents.truncate(MAX_PARENTS);
        let (module, input) = (self.module.clone(), Arc::new(self.input(context, &parents)));
        let run = move |transcript| {
            let (module, input) = (module.clone(), input.clone());
            async move { module.propose(&input, transcript).await }.boxed()
        };
        let policy = guest_call_policy(context, Role::Improver, self.calls);
        let output = match context.run_guest(GuestSession { policy, run: Box::new(run) }).await? {
            Ok(output) => output,
            Err(cause) => return Ok(context.remark(RemarkKind::ImproverFailed, cause)?),
        };
        for (index, draft) in output.drafts {
            let (parent, method) = (parents[index], Method::Custom);
            match draft {
                Draft::Text(text) => context.submit(parent, method, None, Ok(text), UNGUARDED),
                Draft::Reply(reply) => context.submit_reply(parent, method, &reply, UNGUARDED),
            }?;
        }
        self.state = output.state;
        Ok(context.remark(RemarkKind::State, &self.state)?)
    }
}

impl Component {
    fn input(&self, context: &ProposalContext, parents: &[&Artifact]) -> ImproverInput {
        let parent = |artifact: &&Artifact| {
            let trials = context.population().trajectories_of(artifact);
            Parent {
                text: artifact.text.clone(),
                score: mean(trials.iter().filter_map(|trial| trial.score())).unwrap_or(0.0),
                trials: trials.iter().map(|trial| Trial::clone(trial)).collect(),
                evidence: context.evidence(artifact),
            }
        };
        ImproverInput {
            is_code: context.format().vocabulary().code,
            generation: context.brief.generation,
            wanted: context.wanted as u32,
            parents: parents.iter().map(parent).collect(),
            failure_modes: context.brief.failure_modes.clone(),
            debate: context.brief.advice.clone(),
            state: self.state.clone(),
        }
    }
}
