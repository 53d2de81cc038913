//! Runs a skill module or a harness again, on the replies that the journal has.

use std::collections::HashMap;

use rase_core::{Artifact, Digest, Finish, Limit, Reply, Role, text::counted};
use rase_engine::Guests;
use rase_plugins::Loader;
use rase_record::{Event, Executor, Pipeline, ProposerKind, RunFolder, Settings, Setup, Stage};

use crate::{host::Host, job::pipeline::LoadedPipeline};

pub(super) struct AnswerCheck {
    settings: Settings,
    /// The error says why they cannot be run.
    guests: Result<Guests, String>,
    artifacts: HashMap<Digest, Artifact>,
    /// Maps a call's key to the hash of its messages and its reply.
    exchanges: HashMap<Digest, (Digest, Reply)>,
    pub confirmed: u64,
    unchecked: u64,
}

impl AnswerCheck {
    /// Returns `None` if every answer is a model's reply, or the artifact itself.
    pub async fn load(
        host: &Host,
        loader: &Loader,
        folder: &RunFolder,
        setup: &Setup,
    ) -> Option<Self> {
        let solving = setup.settings.machinery.solving.clone();
        if !matches!(solving, Executor::Module { .. } | Executor::Harness { .. }) {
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
            settings: setup.settings.clone(),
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
                self.exchanges.insert(*key, (Digest::of(&call.request.messages), reply.clone()));
            }
            Event::Proposed { proposal } => {
                self.artifacts.extend(proposal.candidate.iter().map(|new| (new.id(), new.clone())));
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
                let exchanges = calls.iter().filter_map(|key| self.exchanges.get(key).cloned());
                let artifact = &self.artifacts[&trial.artifact];
                let again =
                    guests.answer_again(&self.settings, artifact, instance, exchanges.collect());
                self.confirmed += 1;
                return again.await == Some(Reply::unpaid(&trial.answer, trial.finish));
            }
            _ => {}
        }
        true
    }

    pub fn left_out(&self) -> Option<String> {
        let reason = self.guests.as_ref().err().map_or("they ran out of time", String::as_str);
        let answers = counted(self.unchecked, "answer");
        (self.unchecked > 0).then(|| format!("how {answers} came from their calls, as {reason}"))
    }
}
