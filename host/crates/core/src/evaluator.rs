//! The interface of a task, and the tasks and rows that a run is given.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    Fault, Instance, Reply, Source, TaskInfo, Verdict,
    environment::Environment,
    guest::Question,
    judging::{Assessment, Submission},
};

/// The maximum number of probes in one evaluation.
pub const MAX_PROBES: u32 = 4;
pub const MAX_PROBE_REPLY_TOKENS: u32 = 400;

/// The id of a scorer that is a `score` function in a Python file.
pub const SCRIPT_SCORER_ID: &str = "python-scorer";

/// A generator of instances and their evaluator. In production it runs as WebAssembly, unless it
/// is the metric of the user's own application. Tests also implement it with tasks whose true scores are known.
#[async_trait]
pub trait Task: Send + Sync {
    fn info(&self) -> &TaskInfo;

    async fn generate(&self, source: &Source) -> Result<Instance, Fault>;

    /// Generates an instance from each source. A task may stop early after any fault other than
    /// [`Fault::Declined`].
    async fn generate_each(&self, sources: &[Source]) -> Vec<Result<Instance, Fault>> {
        let mut instances = Vec::with_capacity(sources.len());
        for source in sources {
            instances.push(self.generate(source).await);
        }
        instances
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault>;

    /// The full-marks answer that the task reveals, if any. A key is the task's own, so by default
    /// this is taken from the verdict on an empty answer.
    async fn expected(&self, instance: &Instance) -> Option<String> {
        self.evaluate(instance, "").await.ok()?.expected
    }

    /// The rules of its episodes, if the task has turns. It then scores no answer.
    fn environment(&self) -> Option<Arc<dyn Environment>> {
        None
    }

    /// If the evaluator uses the judge model, call [`Self::begin_evaluation`] and then
    /// [`Self::finish_evaluation`] in place of [`Self::evaluate`].
    fn judge_use(&self) -> JudgeUse {
        JudgeUse::default()
    }

    async fn begin_evaluation(&self, instance: &Instance, answer: &str) -> EvaluationStep {
        EvaluationStep::Ended(self.evaluate(instance, answer).await)
    }

    async fn finish_evaluation(
        &self,
        instance: &Instance,
        answer: &str,
        _: JudgeResponse,
    ) -> Result<Verdict, Fault> {
        self.evaluate(instance, answer).await
    }
}

/// What an evaluator may ask of the run's judge model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct JudgeUse {
    /// Whether it has a text marked by the run's rubric.
    pub marks: bool,
    /// Whether it has the model answer messages under a prompt of its choosing.
    pub probes: bool,
}

impl JudgeUse {
    pub fn any(self) -> bool {
        self.marks || self.probes
    }
}

/// The result of running an evaluator until it ends or needs the judge model.
pub enum EvaluationStep {
    Submits(Submission),
    /// There is at least one probe, and there are no more than [`MAX_PROBES`].
    Probes(Vec<Question>),
    Ended(Result<Verdict, Fault>),
}

/// What an evaluator was waiting for.
#[derive(Debug, Clone)]
pub enum JudgeResponse {
    Assessment(Assessment),
    /// One reply for each probe.
    Replies(Vec<Reply>),
}

/// A run's tasks, by the part that they play.
pub struct TaskSet<T = Arc<dyn Task>> {
    /// The tasks that the search trains on. With rows, this is their scorer alone.
    pub trained: Vec<T>,
    /// The tasks that are tested on and never trained on.
    pub transfer: Vec<T>,
    /// The tasks that the result must be shown not to harm.
    pub protected: Vec<T>,
}

impl<T> TaskSet<T> {
    /// A set with no transfer tasks and no protected ones.
    pub fn trained_on(trained: Vec<T>) -> Self {
        Self { trained, transfer: Vec::new(), protected: Vec::new() }
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.trained.iter().chain(&self.transfer).chain(&self.protected)
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> TaskSet<U> {
        let [trained, transfer, protected] = [&self.trained, &self.transfer, &self.protected]
            .map(|tasks| tasks.iter().map(&convert).collect());
        TaskSet { trained, transfer, protected }
    }
}

/// The user's rows, as instances.
#[derive(Debug, Default, serde::Serialize)]
pub struct RowSet {
    /// The rows that are divided among the splits that have no rows of their own.
    pub rows: Vec<Instance>,
    pub held_out: Vec<Instance>,
    pub sealed: Vec<Instance>,
    /// Altered versions of `rows`, used as controls. Each has the number of its original row.
    pub controls: Vec<Instance>,
    /// The prompts that a skill under `eval`, or a challenger, has among its worked examples.
    pub shown: Vec<String>,
}
