//! Plays one episode: the model, with a skill, in an environment.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use rase_core::{
    Artifact, Chat, Digest, Fault, Finish, Instance, Judgement, Limit, Reply, Task, Tool,
    environment::{Action, Environment, Episode, ParsedAction},
    episode::{self, Turn},
    guest::{Question, Step, Transcript},
};
use rase_record::Settings;
use tokio::sync::Mutex;

use super::{guests::Guests, scoring::score_reply, skill_tools::SkillTools};
use crate::calls::guests::replay;

/// A skill with references or scripts may make this many calls beyond the environment's turns.
pub const SKILL_TOOL_CALLS: u32 = 4;

const CUT_OFF: &str = "Your reply ended before it held a whole call. Reply with the call alone.";

/// How an episode ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Played {
    /// Its text is the transcript.
    pub reply: Reply,
    pub judgement: Judgement,
}

impl Played {
    /// An episode whose environment failed, with no turn to show.
    pub(super) fn broken(cause: String) -> Self {
        Self { reply: Reply::unpaid("", Finish::Complete), judgement: Judgement::Broken(cause) }
    }
}

pub struct Agent {
    settings: Arc<Settings>,
    task: Arc<dyn Task>,
    environment: Arc<dyn Environment>,
    max_turns: u32,
    skill: Artifact,
    skill_tools: Option<SkillTools>,
    instance: Instance,
    /// It is `None` until the first turn.
    episode: Option<Episode>,
}

impl Agent {
    /// Returns `None` if `task` is no environment.
    pub fn new(
        settings: &Arc<Settings>,
        guests: &Guests,
        task: Arc<dyn Task>,
        skill: &Artifact,
        instance: &Instance,
    ) -> Option<Self> {
        let tools = |folder| SkillTools::new(Arc::clone(folder), skill, guests.python.clone());
        Some(Self {
            environment: task.environment()?,
            max_turns: task.info().max_turns?,
            task,
            skill_tools: settings.folder_of(skill).map(tools),
            settings: settings.clone(),
            skill: skill.clone(),
            instance: instance.clone(),
            episode: None,
        })
    }

    pub(super) fn max_calls(&self) -> u32 {
        let extra = if self.skill_tools.is_some() { SKILL_TOOL_CALLS } else { 0 };
        (self.max_turns + extra).min(self.settings.machinery.solving.calls()).max(1)
    }

    pub(super) fn chat(&self, tools: &[Tool], turns: &[Turn]) -> Chat {
        self.settings.episode_chat(
            &self.skill,
            (&self.task.info().id, &self.instance),
            tools,
            turns,
        )
    }

    /// Plays every step again on recorded `exchanges`, each the hash of a request's chat and its
    /// reply. Returns `None` if the episode leads to any other requests.
    pub async fn replay(self, exchanges: Vec<(Digest, Reply)>) -> Option<Played> {
        let calls = self.max_calls();
        Some(replay(self.into_session(), calls, exchanges).await?.unwrap_or_else(Played::broken))
    }

    /// The session keeps the episode between rounds, so that each step runs only once.
    pub(super) fn into_session(
        self,
    ) -> Box<dyn Fn(Transcript) -> BoxFuture<'static, Step<Played>> + Send + Sync> {
        let shared = Arc::new(Mutex::new(self));
        Box::new(move |transcript| {
            let shared = shared.clone();
            async move {
                let mut agent = shared.lock().await;
                match agent.advance(&transcript).await {
                    Ok(step) => step,
                    // The loop records a timeout, because it may not repeat.
                    Err(fault @ Fault::Limit(Limit::Time(_))) => Step::Ended(Err(fault)),
                    Err(fault) => agent.end(Finish::Complete, Judgement::Broken(fault.to_string())),
                }
            }
            .boxed()
        })
    }

    /// Acts on the newest reply, or else starts the episode. Then it asks for a reply, or ends.
    async fn advance(&mut self, transcript: &Transcript) -> Result<Step<Played>, Fault> {
        match transcript.replies.last() {
            None => self.start().await?,
            Some(reply @ Reply { finish: Finish::Overflow | Finish::Refused, .. }) => {
                let judgement = score_reply(&*self.task, &self.instance, reply).await;
                return Ok(self.end(reply.finish, judgement));
            }
            Some(reply) => self.act(reply, transcript.is_replay).await?,
        }
        let episode = self.episode.as_ref().expect("the episode has started");
        if episode.is_over() || episode.turns.len() >= self.max_calls() as usize {
            return Ok(self.end(Finish::Complete, Judgement::Verdict(episode.verdict().await?)));
        }
        let Chat { messages, tools } = self.chat(&episode.tools, &episode.turns);
        let turn = Some(episode.turns.len());
        Ok(Step::Asks(vec![Question { messages, tools, turn, ..Question::default() }]))
    }

    async fn start(&mut self) -> Result<(), Fault> {
        let mut episode =
            Episode::start(self.environment.clone(), &self.instance, self.max_turns).await?;
        episode.tools.extend(self.skill_tools.iter().flat_map(SkillTools::tools));
        self.episode = Some(episode);
        Ok(())
    }

    async fn act(&mut self, reply: &Reply, is_replay: bool) -> Result<(), Fault> {
        let episode = self.episode.as_mut().expect("the episode has started");
        let mut parsed = ParsedAction::of(&reply.text, &episode.tools);
        if reply.finish == Finish::Truncated && !matches!(parsed.action, Ok(Action::Call(_))) {
            parsed = ParsedAction::malformed(&reply.text, CUT_OFF.to_owned());
        }
        if let (Ok(Action::Call(call)), Some(tools)) = (&parsed.action, &self.skill_tools)
            && let Some(observation) = tools.call(call, is_replay).await
        {
            episode.record(&parsed, &observation);
            return Ok(());
        }
        let played = episode.play(&parsed).await;
        played.inspect_err(|_| episode.record(&parsed, "(the environment failed)"))
    }

    fn end(&self, finish: Finish, judgement: Judgement) -> Step<Played> {
        let turns = self.episode.as_ref().map_or(&[][..], |episode| &episode.turns);
        Step::Ended(Ok(Played { reply: Reply::unpaid(episode::write(turns), finish), judgement }))
    }
}
