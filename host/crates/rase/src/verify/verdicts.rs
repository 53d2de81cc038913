//! Scores a run's answers again, with the components that it recorded.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use rase_core::{
    Digest, Finish, Instance, Judgement, Limit, Reply, Role, Runtime, Trial,
    application::METRIC_ID, in_parallel, judging::RULES_VERSION, text::counted,
};
use rase_engine::{AnswerToJudge, Judge, Judged, score_reply};
use rase_plugins::Loader;
use rase_record::{Chain, Event, FrozenTask, RunFolder, Setup};
use rase_sandbox::WasmTask;

use crate::{
    flaw::Flaw,
    host::Host,
    stored::components::{self, Missing},
};

const BATCH_SIZE: usize = 128;
const OTHER_VERDICT: &str = "holds a verdict that its evaluator does not give";
/// Two builds of the default runtime differ in fuel by a few percent, and so may a score of speed.
const MAX_SCORE_DRIFT: f64 = 0.02;

struct QueuedTrial {
    chain: Chain,
    line: u64,
    task: WasmTask,
    instance: Instance,
    trial: Trial,
    /// Holds the hash of the chat and the reply for each call of the judge.
    exchanges: Vec<(Digest, Reply)>,
}

impl QueuedTrial {
    /// Returns `None` if the judge's calls are not those of this answer.
    async fn judge_again(&self, frozen: Option<Judge>) -> Option<Judged> {
        let Self { task, instance, trial, exchanges, .. } = self;
        match frozen.filter(|_| task.judge_use().any() && trial.finish == Finish::Complete) {
            Some(frozen) => {
                let (task, instance, answer) =
                    (Arc::new(task.clone()), instance.clone(), trial.answer.clone());
                frozen.replay(AnswerToJudge { task, instance, answer }, exchanges.clone()).await
            }
            None => Some(Judged {
                judgement: score_reply(task, instance, &trial.reply()).await,
                assessment: None,
            }),
        }
    }
}

/// Maps an id to its task, or to the reason that it cannot be run.
pub(super) type StoredTasks = HashMap<String, Result<WasmTask, String>>;

pub(super) struct VerdictCheck {
    pub tasks: StoredTasks,
    /// Whether the default runtime is another build than the run's, with another hash seed.
    is_other_build: bool,
    /// Counts the verdicts that this build gives only nearly.
    near: u64,
    plays_episodes: bool,
    judge: Option<Judge>,
    /// Maps the key of a judge's call to the hash of its chat and its reply.
    exchanges: HashMap<Digest, (Digest, Reply)>,
    queue: Vec<QueuedTrial>,
    pub confirmed: u64,
    /// Counts the verdicts that were left out, by reason.
    unchecked: BTreeMap<String, u64>,
}

impl VerdictCheck {
    pub async fn load(
        host: &Host,
        loader: &Loader,
        folder: &RunFolder,
        setup: &Setup,
    ) -> Result<Self, Flaw> {
        let is_redacted = setup.redacted_from.is_some();
        let mut is_other_build = false;
        let runtime_fault = match setup.python_runtime.filter(|_| !is_redacted) {
            None => Some("the run names no Python runtime".to_owned()),
            Some(digest) => match loader.python("their evaluator").await {
                Ok(python) if python.digest() == digest => None,
                Ok(_) if setup.runtime == Some(Runtime::Default) => {
                    is_other_build = true;
                    None
                }
                Ok(_) => Some("this Python runtime is another build than the run's".to_owned()),
                Err(error) => Some(error.to_string()),
            },
        };
        let mut tasks = HashMap::new();
        for frozen in setup.all_tasks() {
            let task = match setup.redacted_from {
                Some(hash) => {
                    Err(format!("this is a redacted copy of the run that ends at {hash}"))
                }
                None => stored_task(host, loader, folder, frozen).await?,
            };
            let obstacle = |task: &WasmTask| {
                let has_other_rules =
                    setup.settings.judging.iter().any(|own| own.rules_version > RULES_VERSION);
                let rules = (has_other_rules && task.judge_use().marks)
                    .then(|| "this version's house rules differ".to_owned());
                runtime_fault.clone().filter(|_| task.runs_programs()).or(rules)
            };
            if task.as_ref().is_ok_and(|task| task.judge_use().marks)
                && setup.settings.judging.is_none()
            {
                let name = RunFolder::component_name(frozen.component);
                return Err(Flaw::of(&name, "asks for marks, but the run records no rubric"));
            }
            let task = task.and_then(|task| obstacle(&task).map_or(Ok(task), Err));
            tasks.insert(frozen.id.clone(), task);
        }
        if setup.settings.application_scores {
            let reason = "the application's scores were recorded, and are not recomputed";
            tasks.insert(METRIC_ID.to_owned(), Err(reason.to_owned()));
        }
        Ok(Self {
            tasks,
            is_other_build,
            plays_episodes: setup.settings.machinery.solving.is_agent(),
            judge: Judge::of(&setup.settings),
            exchanges: HashMap::new(),
            queue: Vec::new(),
            confirmed: 0,
            near: 0,
            unchecked: BTreeMap::new(),
        })
    }

    pub async fn enqueue(&mut self, chain: Chain, line: u64, event: &Event) -> Result<(), Flaw> {
        if let Event::Call { key, call, reply, .. } = event
            && call.role == Role::Judge
        {
            self.exchanges.insert(*key, (call.request.chat_hash(), reply.clone()));
        }
        let Event::Trial { instance, trial, judge_calls, .. } = event else { return Ok(()) };
        match self.tasks.get(&trial.task).cloned() {
            None => return Err(Flaw::at(chain, line, "names a task that the run does not have")),
            Some(Err(reason)) => *self.unchecked.entry(reason).or_default() += 1,
            // An episode is scored when it is played again.
            Some(Ok(task)) if task.info().max_turns.is_some() && self.plays_episodes => {}
            Some(Ok(task)) => {
                let (instance, trial) = (instance.clone(), Trial::clone(trial));
                let exchanges =
                    judge_calls.iter().filter_map(|key| self.exchanges.get(key).cloned()).collect();
                self.queue.push(QueuedTrial { chain, line, task, instance, trial, exchanges });
            }
        }
        if self.queue.len() < BATCH_SIZE { Ok(()) } else { self.flush().await }
    }

    pub async fn flush(&mut self) -> Result<(), Flaw> {
        let judging = self.queue.drain(..).map(|queued| {
            let frozen = self.judge.clone();
            async move { (queued.judge_again(frozen).await, queued) }
        });
        for (again, QueuedTrial { chain, line, task, trial, .. }) in in_parallel(judging).await {
            let recorded = Judged { judgement: trial.judgement, assessment: trial.assessment };
            if again.as_ref() == Some(&recorded) {
                self.confirmed += 1;
            } else if again.iter().chain([&recorded]).any(|judged| is_timeout(&judged.judgement)) {
                let reason = "they hang on a timeout, which differs between machines";
                *self.unchecked.entry(reason.to_owned()).or_default() += 1;
            } else if !(self.is_other_build && task.needs_python()) {
                return Err(Flaw::at(chain, line, OTHER_VERDICT));
            } else if again.is_some_and(|again| is_near(&again.judgement, &recorded.judgement)) {
                (self.confirmed, self.near) = (self.confirmed + 1, self.near + 1);
            } else {
                let cause = format!(
                    "{OTHER_VERDICT} on this build of the Python runtime. If the program depends on \
                     the order of a set or is at a limit, name the run's python-runtime.wasm in \
                     RASE_PYTHON_RUNTIME"
                );
                return Err(Flaw::at(chain, line, &cause));
            }
        }
        Ok(())
    }

    pub fn left_out(&self) -> impl Iterator<Item = String> {
        let line = |(reason, count)| format!("{}, as {reason}", counted(count, "verdict"));
        let near = (self.near > 0).then(|| {
            format!(
                "the exact fuel and feedback of {}, as this Python runtime is another build than \
                 the run's. Their scores agree within {MAX_SCORE_DRIFT}",
                counted(self.near, "verdict")
            )
        });
        self.unchecked.iter().map(line).chain(near)
    }
}

/// The inner error says why the task cannot be run here, which is no flaw of the run.
async fn stored_task(
    host: &Host,
    loader: &Loader,
    folder: &RunFolder,
    frozen: &FrozenTask,
) -> Result<Result<WasmTask, String>, Flaw> {
    let name = RunFolder::component_name(frozen.component);
    let bytes = match components::find(folder, frozen.component) {
        Ok(bytes) => bytes,
        Err(Missing::Absent) => return Ok(Err(format!("{name} is absent"))),
        Err(Missing::Altered) => {
            let name =
                if folder.has(&name) { name } else { RunFolder::script_name(frozen.component) };
            return Err(Flaw::of(&name, "is not the component that the journal names"));
        }
    };
    let name = components::file_name(&bytes);
    let load = async {
        host.policy().check_limits(loader.limits()).map_err(|refusal| refusal.to_string())?;
        let tasks = loader.tasks(&name, &bytes).await.map_err(|error| error.to_string())?;
        let task = tasks.into_iter().find(|task| task.info().id == frozen.id);
        task.ok_or(format!("{name} lacks their task"))
    };
    Ok(load.await)
}

fn is_near(one: &Judgement, other: &Judgement) -> bool {
    match (one, other) {
        (Judgement::Verdict(one), Judgement::Verdict(other)) => {
            (one.score - other.score).abs() <= MAX_SCORE_DRIFT
        }
        (Judgement::Broken(_), Judgement::Broken(_)) => true,
        _ => false,
    }
}

pub(super) fn is_timeout(judgement: &Judgement) -> bool {
    match judgement {
        Judgement::Broken(cause) => Limit::is_timeout_in(cause),
        Judgement::Verdict(verdict) => {
            verdict.score == 0.0 && Limit::is_timeout_in(&verdict.feedback)
        }
    }
}
