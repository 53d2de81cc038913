//! An improver in Python that is also applied to its own source, as in STOP. Unlike in STOP, it
//! cannot score anything: a new version counts only after meta-evolution's matched trial.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use minijinja::context;
use rase_core::{
    Artifact, Finish, Reply, Role, guest::PythonRuntime, template::Template, text::clip,
};
use rase_record::{Executor, Method, Rejection, RemarkKind};
use serde_json::json;

use super::interface::{Strategy, guest_call_policy};
use crate::{
    calls::guests::GuestSession,
    error::StageError,
    search::{
        artifact::Code,
        population::Sizes,
        propose::{ProposalContext, Rules, UNGUARDED},
    },
};

const MAX_SOURCE_LEN: usize = 12_000;

pub(crate) struct Script {
    pub python: Arc<dyn PythonRuntime>,
    pub calls: u32,
}

/// What `improve` is applied to.
struct Subject<'s> {
    role: Role,
    is_code: bool,
    text: &'s str,
    evidence: String,
    debate: &'s [String],
}

#[async_trait(?Send)]
impl Strategy for Script {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let leader = context.population().leader();
        let subject = Subject {
            role: Role::Improver,
            is_code: context.format().vocabulary().code,
            text: &leader.text,
            evidence: context.evidence(leader),
            debate: &context.brief.advice,
        };
        for draft in self.apply(context, subject).await? {
            context.submit_reply(leader, Method::Custom, &draft, UNGUARDED)?;
        }
        Ok(())
    }

    async fn rewrite_self(
        &self,
        context: &mut ProposalContext<'_, '_>,
        history: &[String],
    ) -> Result<(String, Result<String, Rejection>), StageError> {
        let current = Artifact::new(&context.version().prompt);
        let evidence = context.render("itself", context! { source => current.text, history });
        let subject =
            Subject { role: Role::Meta, is_code: true, text: &current.text, evidence, debate: &[] };
        let Some(draft) = self.apply(context, subject).await?.pop() else {
            return Ok((String::new(), Err(Rejection::Empty)));
        };
        let max_bytes = MAX_SOURCE_LEN.max(current.size());
        let format = Box::new(Code::new(Executor::Program, max_bytes));
        let rules = Rules { format, template: Template::default(), sizes: Sizes::default() };
        let source = rules.read(&draft, &current.text, Method::Custom).text;
        let new = source.and_then(|source| rules.admit(Artifact::new(source), &current));
        Ok((clip(&draft.text, 2 * max_bytes), new.map(|new| new.text)))
    }
}

impl Script {
    /// Runs the script's `improve` on `subject`. If that fails, it records why and returns no
    /// drafts.
    async fn apply(
        &self,
        context: &mut ProposalContext<'_, '_>,
        subject: Subject<'_>,
    ) -> Result<Vec<Reply>, StageError> {
        let Subject { role, is_code, text, evidence, debate } = subject;
        let brief = json!([
            ["is_code", is_code],
            ["text", text],
            ["evidence", evidence],
            ["debate", debate],
            ["wanted", context.wanted]
        ]);
        let arguments = json!([{ "dict": brief }]).to_string();
        let captured = (self.python.clone(), context.version().prompt.clone(), arguments);
        let run = move |transcript| {
            let (python, source, arguments) = captured.clone();
            async move { python.call(&source, "improve", &arguments, transcript).await }.boxed()
        };
        let policy = guest_call_policy(context, role, self.calls);
        let drafts = context
            .run_guest(GuestSession { policy, run: Box::new(run) })
            .await?
            .and_then(|data| {
                let no_list = |_| "it returned something other than a list of str".to_owned();
                serde_json::from_str::<Vec<String>>(&data).map_err(no_list)
            });
        let drafts = match drafts {
            Ok(drafts) => drafts,
            Err(cause) => context.remark(RemarkKind::ImproverFailed, cause).map(|()| Vec::new())?,
        };
        let reply = |text| Reply::unpaid(text, Finish::Complete);
        Ok(drafts.into_iter().take(context.wanted).map(reply).collect())
    }
}
