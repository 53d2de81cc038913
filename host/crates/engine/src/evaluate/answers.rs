//! Gets an artifact's answers, in the way that its executor gives them.

use rase_core::{
    Artifact, Cost, Digest, Finish, InnerCall, Instance, Judgement, ModelRole, Reply, Role,
    application::ApplicationReply,
    split::{Case, Split},
};
use rase_record::{Executor, Settings};

use super::{
    agent::{Agent, Played},
    guests::as_reply,
    order::{Work, sending_order},
    solver::Solver,
};
use crate::{
    calls::{
        ModelClient,
        guests::{CallPolicy, Conversation, GuestSession, drive_guests},
    },
    error::StageError,
};

/// A guest may ask for a reply of this many tokens, even if its task's maximum is lower.
const GUEST_REPLY_TOKENS: u32 = 1024;

/// An answer, and the calls behind it.
pub(super) struct Answered {
    pub reply: Reply,
    pub cost: Cost,
    pub call: Digest,
    pub calls: Vec<Digest>,
    pub inner_calls: Vec<InnerCall>,
    /// The judgement that came with the answer, from an application or an environment.
    pub judgement: Option<Judgement>,
}

impl Answered {
    fn by_call(call: Digest, reply: Reply) -> Self {
        Self { cost: reply.cost(), call, reply, ..Self::without_calls("") }
    }

    pub fn without_calls(answer: &str) -> Self {
        Self {
            reply: Reply::unpaid(answer, Finish::Complete),
            cost: Cost::default(),
            call: Digest::default(),
            calls: Vec::new(),
            inner_calls: Vec::new(),
            judgement: None,
        }
    }
}

impl Solver {
    /// Returns the answers to `work`, in order.
    pub(super) async fn ask<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        work: &[Work<'_, S>],
    ) -> Result<Vec<Answered>, StageError> {
        let order = sending_order(work);
        let sorted = Vec::from_iter(order.iter().map(|&index| work[index]));
        let solving = |work: &Work<S>| self.executor(work);
        let mut answers = Vec::new();
        for batch in Vec::from_iter(sorted.chunk_by(|a, b| solving(a) == solving(b))) {
            answers.extend(self.answer(client, batch).await?);
        }
        let mut answers: Vec<_> = order.into_iter().zip(answers).collect();
        answers.sort_by_key(|(place, _)| *place);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// Gets the answers to `work`, whose artifacts must all have the same executor.
    async fn answer<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        work: &[Work<'_, S>],
    ) -> Result<Vec<Answered>, StageError> {
        let no_call = Digest::default();
        let (started, calls_before) = (client.now(), client.ledger.spent().calls);
        match self.executor(&work[0]) {
            Executor::Program | Executor::Document => Ok(work
                .iter()
                .map(|(artifact, _)| Answered::without_calls(&artifact.text))
                .collect()),
            Executor::Model | Executor::Application => {
                let calls = Vec::from_iter(work.iter().map(|(skill, case)| self.call(skill, case)));
                let replies = client.ask(&calls, S::NAME).await;
                self.update_pace(
                    client,
                    started,
                    (client.ledger.spent().calls - calls_before) as usize,
                );
                let answered = replies?.into_iter().zip(work);
                let read = |((key, reply), (_, case)): ((Digest, Reply), &Work<S>)| {
                    self.read_reply(key, reply, &case.instance)
                };
                Ok(answered.map(read).collect())
            }
            Executor::Module { .. } | Executor::Harness { .. } => {
                let sessions =
                    Vec::from_iter(work.iter().map(|(one, case)| self.session(one, case)));
                let conversations = drive_guests(client, S::NAME, &sessions).await?;
                self.update_pace(client, started, work.len());
                let answered = |Conversation { ended, keys, cost, inner_calls }| Answered {
                    reply: as_reply(ended),
                    cost,
                    call: no_call,
                    calls: keys,
                    inner_calls,
                    judgement: None,
                };
                Ok(conversations.into_iter().map(answered).collect())
            }
            Executor::Agent { .. } => {
                let answers = self.play(client, work).await?;
                self.update_pace(client, started, work.len());
                Ok(answers)
            }
        }
    }

    fn executor<S>(&self, (artifact, case): &Work<S>) -> &Executor {
        match self.settings.solving(artifact) {
            Executor::Agent { .. } if self.tasks[&case.task].info().max_turns.is_none() => {
                &Executor::Model
            }
            executor => executor,
        }
    }

    /// Plays only as many episodes at once as the server has slots, so that each can keep its turns
    /// in the server's cache. An episode starts only if the budget has room for all its turns.
    async fn play<S: Split>(
        &self,
        client: &mut ModelClient<'_>,
        mut work: &[Work<'_, S>],
    ) -> Result<Vec<Answered>, StageError> {
        let mut answers = Vec::new();
        while !work.is_empty() {
            let next = work.iter().take(self.settings.concurrency.max(1));
            let costs = next.map(|(skill, case)| self.max_cost(skill, case));
            let (group, rest) = work.split_at(client.admit_whole(ModelRole::Solver, costs)?);
            let sessions =
                Vec::from_iter(group.iter().map(|(skill, case)| self.episode(skill, case)));
            for Conversation { ended, keys, cost, .. } in
                drive_guests(client, S::NAME, &sessions).await?
            {
                let Played { reply, judgement } = ended.unwrap_or_else(Played::broken);
                let (judgement, nothing) = (Some(judgement), Answered::without_calls(""));
                answers.push(Answered { reply, cost, calls: keys, judgement, ..nothing });
            }
            work = rest;
        }
        Ok(answers)
    }

    /// The most that the solver's model can be expected to cost in one trial. For a single call it is
    /// a bound. In an episode it counts a token for each byte of the opening, which leaves ample
    /// room for observations of the usual size.
    pub fn max_cost<S>(&self, skill: &Artifact, case: &Case<S>) -> Cost {
        /// An episode's tools are known only once it has started.
        const TOOLS_TOKENS: u64 = 1000;
        let mut request = self.call(skill, case).request;
        let Some(agent) = self.agent(skill, case) else { return request.max_cost() };
        request.messages = agent.chat(&[], &[]).messages;
        let (calls, first) = (u64::from(agent.max_calls()), request.max_cost());
        let earlier_replies = first.reply_tokens * calls * (calls - 1) / 2;
        let prompt_tokens = calls * (first.prompt_tokens + TOOLS_TOKENS) + earlier_replies;
        Cost { calls, prompt_tokens, reply_tokens: calls * first.reply_tokens }
    }

    fn agent<S>(&self, skill: &Artifact, case: &Case<S>) -> Option<Agent> {
        Agent::new(
            &self.settings,
            &self.guests,
            self.tasks[&case.task].clone(),
            skill,
            &case.instance,
        )
    }

    fn episode<S>(&self, skill: &Artifact, case: &Case<S>) -> GuestSession<Played> {
        let agent = self.agent(skill, case).expect("the task is an environment");
        GuestSession { policy: self.policy(case), run: agent.into_session() }
    }

    fn read_reply(&self, call: Digest, reply: Reply, instance: &Instance) -> Answered {
        if !self.settings.application_answers() {
            return Answered::by_call(call, reply);
        }
        let reply = ApplicationReply::from_recorded(&reply);
        let answered = Answered::by_call(call, reply.answer());
        let is_scored =
            self.settings.application_scores && answered.reply.finish == Finish::Complete;
        Answered { judgement: is_scored.then(|| reply.judgement(&instance.key)), ..answered }
    }

    fn session<S>(&self, artifact: &Artifact, case: &Case<S>) -> GuestSession<String> {
        let run = self.guests.answering(&self.settings, artifact, &case.instance);
        GuestSession { policy: self.policy(case), run }
    }

    fn policy<S>(&self, case: &Case<S>) -> CallPolicy {
        let Settings { temperature, max_reply_tokens, think, machinery, .. } = &*self.settings;
        let task_tokens = self.tasks[&case.task].info().max_reply_tokens;
        CallPolicy {
            role: Role::Solver,
            allowance: machinery.solving.calls(),
            temperature: *temperature,
            reply_tokens: max_reply_tokens
                .map_or((task_tokens, task_tokens.max(GUEST_REPLY_TOKENS)), |cap| (cap, cap)),
            think: *think,
            fixed_reply_tokens: max_reply_tokens.filter(|_| machinery.solving.is_agent()),
            first_sample: 0,
            subject: Some(case.instance.prompt.clone()),
        }
    }
}
