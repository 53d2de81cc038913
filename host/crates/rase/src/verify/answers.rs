//! Runs a skill module, a harness or an episode again, on the replies that the journal has.

use std::{collections::HashMap, sync::Arc};

use rase_core::{Artifact, Digest, Finish, Instance, Limit, Reply, Role, Trial, text::counted};
use rase_engine::{Agent, Guests, Played};
use rase_plugins::Loader;
use rase_record::{Event, Executor, Pipeline, ProposerKind, RunFolder, Settings, Setup, Stage};

use super::verdicts::{StoredTasks, is_timeout};
use crate::{host::Host, job::pipeline::LoadedPipeline};

pub(super) struct AnswerCheck {
    settings: Arc<Settings>,
    tasks: StoredTasks,
    /// The error says why they cannot be run.
    guests: Result<Guests, String>,
    artifacts: HashMap<Digest, Artifact>,
    /// Maps a call's key to the hash of its chat and its reply.
    exchanges: HashMap<Digest, (Digest, Reply)>,
    pub confirmed: u64,
    /// The episodes among those, whose verdicts were given again too.
    pub episodes: u64,
    unchecked: u64,
}

impl AnswerCheck {
    /// Returns `None` if every answer is a model's reply, or the artifact itself.
    pub async fn load(
        host: &Host,
        loader: &Loader,
        folder: &RunFolder,
        setup: &Setup,
        tasks: &StoredTasks,
    ) -> Option<Self> {
        let solving = setup.settings.machinery.solving.clone();
        if !matches!(
            solving,
            Executor::Module { .. } | Executor::Harness { .. } | Executor::Agent { .. }
        ) {
            return None;
        }
        let guests = async {
            if setup.redacted_from.is_some() {
                return Err("this is a redacted copy".to_owned());
            }
            host.policy().check_limits(loader.limits()).map_err(|error| error.to_string())?;
            let needed = Pipeline { solving, proposing: ProposerKind::Debate };
            let pipeline = LoadedPipeline::restore(host, loader, folder, &needed).await;
            let pipeline = pipeline.map_err(|error| error.to_string())?;
            match pipeline.python() {
                Some(digest) if Some(digest) != setup.python_runtime => {
                    Err("this Python runtime is another build than the run's".to_owned())
                }
                _ => Ok(pipeline.guests),
            }
        };
        Some(Self {
            settings: Arc::new(setup.settings.clone()),
            tasks: tasks.clone(),
            episodes: 0,
            guests: guests.await,
            artifacts: setup.given_artifacts().map(|given| (given.id(), given.clone())).collect(),
            exchanges: HashMap::new(),
            confirmed: 0,
            unchecked: 0,
        })
    }

    /// Returns false for a trial whose guest now gives another answer. `event` has passed the audit.
    pub async fn agrees(&mut self, event: &Event) -> bool {
        match event {
            Event::Call { key, call, reply, .. } if call.role == Role::Solver => {
                self.exchanges.insert(*key, (call.request.chat_hash(), reply.clone()));
            }
            Event::Proposed { proposal } => {
                self.artifacts.extend(proposal.candidate.iter().map(|new| (new.id(), new.clone())));
            }
            Event::Trial { stage, call, calls, instance, trial, .. }
                if self.settings.machinery.solving.is_agent() =>
            {
                let is_one_reply = *call != Digest::default() || *stage == Stage::NearestRow;
                return self.episode_agrees(is_one_reply, calls, instance, trial).await;
            }
            Event::Trial { stage, calls, instance, trial, .. }
                if *stage != Stage::NearestRow && !self.artifacts[&trial.artifact].unaided =>
            {
                let timed_out =
                    trial.finish == Finish::Failed && Limit::is_timeout_in(&trial.answer);
                let Some(guests) = self.guests.as_ref().ok().filter(|_| !timed_out) else {
                    self.unchecked += 1;
                    return true;
                };
                let artifact = &self.artifacts[&trial.artifact];
                let again = guests.answer_again(
                    &self.settings,
                    artifact,
                    instance,
                    self.exchanges_of(calls),
                );
                self.confirmed += 1;
                return again.await == Some(Reply::unpaid(&trial.answer, trial.finish));
            }
            _ => {}
        }
        true
    }

    /// Plays every step again. A task that cannot be run is reported with its verdicts.
    async fn episode_agrees(
        &mut self,
        is_one_reply: bool,
        calls: &[Digest],
        instance: &Instance,
        trial: &Trial,
    ) -> bool {
        let Some(Ok(task)) = self.tasks.get(&trial.task) else { return true };
        if task.info().max_turns.is_none() {
            // The audit has checked an answer against its one call, if it names one.
            return is_one_reply;
        }
        let Some(guests) = self.guests.as_ref().ok().filter(|_| !is_timeout(&trial.judgement))
        else {
            self.unchecked += 1;
            return true;
        };
        let skill = &self.artifacts[&trial.artifact];
        let agent = Agent::new(&self.settings, guests, Arc::new(task.clone()), skill, instance);
        let again = agent.expect("the task has turns").replay(self.exchanges_of(calls)).await;
        (self.confirmed, self.episodes) = (self.confirmed + 1, self.episodes + 1);
        let reply = Reply::unpaid(&trial.answer, trial.finish);
        again == Some(Played { reply, judgement: trial.judgement.clone() })
    }

    fn exchanges_of(&self, calls: &[Digest]) -> Vec<(Digest, Reply)> {
        calls.iter().filter_map(|key| self.exchanges.get(key).cloned()).collect()
    }

    pub fn left_out(&self) -> Option<String> {
        let reason = self.guests.as_ref().err().map_or("they ran out of time", String::as_str);
        let answers = counted(self.unchecked, "answer");
        (self.unchecked > 0).then(|| format!("how {answers} came from their calls, as {reason}"))
    }
}
