//! Calls into components of the `improver` and `skill` worlds.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use rase_core::{
    Digest, FailureMode, Finish, Message, Reply, Trial, Verdict,
    guest::{Draft, ImproverInput, ImproverModule, Parent, Proposals, SkillModule},
    text::clip,
};
use wasmtime::{Store, component::InstancePre};

use crate::{
    Fault, Limits, Step, Transcript,
    guest::{Grants, Guest, finish_call, fresh_store},
    limits::Stopwatch,
    python::Python,
    wit::{
        self,
        improver::{Improver, exports::rase::plugin::proposer},
        rase::plugin::types,
        skill::{Skill, exports::rase::plugin::solver},
    },
};

/// An improver is shown at most this many trajectories of each parent.
const MAX_TRAJECTORIES: usize = 64;
/// Each text of a trajectory is cut to about this many bytes.
const MAX_TEXT_LEN: usize = 16_000;
const MAX_STATE_LEN: usize = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct About {
    pub id: String,
    pub version: String,
    pub summary: String,
    /// The number of model calls that the module asks for: per generation for an improver, and per
    /// instance for a skill module.
    pub calls: u32,
}

/// A loaded improver or skill module. Each method runs in an instance of its own.
#[derive(Clone)]
pub struct Module {
    pub(crate) linked: InstancePre<Guest>,
    pub(crate) limits: Limits,
    /// `Some` if the component imports `exec`.
    pub(crate) python: Option<Arc<OnceLock<Python>>>,
    pub(crate) shows_logs: bool,
    pub digest: Digest,
    pub about: About,
}

impl Module {
    /// Whether the module runs Python. If it does, call
    /// [`Sandbox::load_python`](crate::Sandbox::load_python) first.
    pub fn needs_python(&self) -> bool {
        self.python.is_some()
    }

    pub(crate) async fn describe(&self, is_improver: bool) -> Result<About, Fault> {
        let (mut store, mut clock) = self.fresh_store_for(None);
        let described = clock.time(async {
            let instance = self.linked.instantiate_async(&mut store).await?;
            if is_improver {
                let world = Improver::new(&mut store, &instance)?;
                return world.rase_plugin_proposer().call_describe(&mut store).await;
            }
            Skill::new(&mut store, &instance)?.rase_plugin_solver().call_describe(&mut store).await
        });
        let about = described.await.map_err(|error| store.data().to_fault(&error))?;
        wit::check_name(&about.id).map_err(Fault::Invalid)?;
        let (version, summary) = (clip(&about.version, 64), clip(&about.summary, 500));
        Ok(About { id: about.id, version, summary, calls: about.calls })
    }

    fn fresh_store_for(&self, transcript: Option<Transcript>) -> (Store<Guest>, Stopwatch) {
        let limits = self.limits.for_transcript(transcript.as_ref());
        let python = self.python.as_ref().and_then(|python| python.get().cloned());
        let clock = Stopwatch::of_caller(limits, python.is_some());
        let grants =
            Grants { python, transcript, shows_logs: self.shows_logs, ..Grants::default() };
        (fresh_store(self.linked.engine(), limits, grants), clock)
    }
}

#[async_trait]
impl SkillModule for Module {
    async fn solve(
        &self,
        skill: &str,
        prompt: &str,
        conversation: &[Message],
        transcript: Transcript,
    ) -> Step<String> {
        let problem = solver::Problem {
            skill: skill.to_owned(),
            prompt: prompt.to_owned(),
            conversation: conversation.iter().map(Into::into).collect(),
        };
        let (mut store, mut clock) = self.fresh_store_for(Some(transcript));
        let returned = clock.time(async {
            let instance = self.linked.instantiate_async(&mut store).await?;
            let world = Skill::new(&mut store, &instance)?;
            world.rase_plugin_solver().call_solve(&mut store, &problem).await
        });
        let returned = returned.await;
        into_step(&mut store, returned)
    }
}

#[async_trait]
impl ImproverModule for Module {
    async fn propose(&self, input: &ImproverInput, transcript: Transcript) -> Step<Proposals> {
        let brief = &proposer::Brief::from(input);
        let (mut store, mut clock) = self.fresh_store_for(Some(transcript));
        let returned = clock.time(async {
            let instance = self.linked.instantiate_async(&mut store).await?;
            let world = Improver::new(&mut store, &instance)?;
            world.rase_plugin_proposer().call_propose(&mut store, brief).await
        });
        let returned = returned.await;
        match into_step(&mut store, returned) {
            Step::Asks(questions) => Step::Asks(questions),
            Step::Ended(ended) => {
                Step::Ended(ended.and_then(|proposals| checked(proposals, brief)))
            }
        }
    }
}

fn into_step<T>(
    store: &mut Store<Guest>,
    returned: wasmtime::Result<Result<T, String>>,
) -> Step<T> {
    match store.data_mut().model.step(Ok(())) {
        Step::Asks(questions) => Step::Asks(questions),
        Step::Ended(_) => Step::Ended(finish_call(store, returned)),
    }
}

fn checked(proposals: proposer::Proposals, brief: &proposer::Brief) -> Result<Proposals, Fault> {
    if proposals.state.len() > MAX_STATE_LEN {
        return Err(Fault::Invalid("a state of over 64 KiB".to_owned()));
    }
    let draft = |proposer::Candidate { parent, draft }| {
        if parent as usize >= brief.parents.len() {
            return Err(Fault::Invalid(format!("a candidate of parent {parent}, which is none")));
        }
        let draft = match draft {
            proposer::Draft::Text(text) => Draft::Text(text),
            proposer::Draft::Reply(reply) => {
                let finish = if reply.complete { Finish::Complete } else { Finish::Truncated };
                Draft::Reply(Reply::unpaid(reply.text, finish))
            }
        };
        Ok((parent as usize, draft))
    };
    let drafts = proposals.candidates.into_iter().take(brief.wanted as usize).map(draft);
    Ok(Proposals { drafts: drafts.collect::<Result<_, _>>()?, state: proposals.state })
}

impl From<&ImproverInput> for proposer::Brief {
    fn from(input: &ImproverInput) -> Self {
        let ImproverInput { is_code, generation, wanted, parents, failure_modes, debate, state } =
            input.clone();
        let parent = |Parent { text, score, trials, evidence }| {
            let trajectories = trials.iter().filter_map(proposer::Trajectory::of);
            let trajectories = trajectories.take(MAX_TRAJECTORIES).collect();
            proposer::Parent { text, score, trajectories, evidence }
        };
        let mode = |FailureMode { task, kind, count, attempts, recurring_feedback }| {
            let [count, attempts] = [count, attempts].map(|number| number as u32);
            proposer::FailureMode { task, kind, count, attempts, recurring_feedback }
        };
        let parents = parents.into_iter().map(parent).collect();
        let failure_modes = failure_modes.into_iter().map(mode).collect();
        Self { is_code, generation, wanted, parents, failure_modes, debate, state }
    }
}

impl proposer::Trajectory {
    /// Returns `None` for a broken trial, which has no verdict.
    fn of(trial: &Trial) -> Option<Self> {
        let Verdict { score, success, well_formed, dimensions, feedback, expected, raw } =
            trial.verdict()?.clone();
        let dimensions = dimensions.into_iter();
        let dimensions = dimensions.map(|d| types::Dimension { name: d.name, score: d.score });
        Some(Self {
            task: trial.task.clone(),
            prompt: clip(&trial.prompt, MAX_TEXT_LEN),
            answer: clip(&trial.answer, MAX_TEXT_LEN),
            verdict: types::Verdict {
                score,
                success,
                well_formed,
                dimensions: dimensions.collect(),
                feedback,
                expected: expected.map(|text| clip(&text, MAX_TEXT_LEN)),
                raw,
            },
        })
    }
}
