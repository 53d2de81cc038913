//! The interface of a task, and the tasks and rows that a run is given.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    Fault, Instance, Source, TaskInfo, Verdict,
    judging::{Assessment, Submission},
};

/// A generator of instances and their evaluator. In production this is always a WebAssembly
/// component. Tests also implement it with tasks whose true scores are known.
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

    /// Whether the evaluator uses the judge. If it does, call [`Self::begin_evaluation`] and then
    /// [`Self::evaluate_assessed`] in place of [`Self::evaluate`].
    fn needs_judge(&self) -> bool {
        false
    }

    async fn begin_evaluation(&self, instance: &Instance, answer: &str) -> EvaluationStep {
        EvaluationStep::Ended(self.evaluate(instance, answer).await)
    }

    async fn evaluate_assessed(
        &self,
        instance: &Instance,
        answer: &str,
        _: &Assessment,
    ) -> Result<Verdict, Fault> {
        self.evaluate(instance, answer).await
    }
}

/// The result of running an evaluator until it ends or needs the judge's assessment.
pub enum EvaluationStep {
    Submits(Submission),
    Ended(Result<Verdict, Fault>),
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
