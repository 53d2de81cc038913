//! A task in the sandbox. Its code is a component, or Python source that the Python runtime runs.

pub(crate) mod component;
pub(crate) mod environment;
pub(crate) mod script;
pub(crate) mod script_evaluator;
pub(crate) mod script_scorer;

use std::sync::Arc;

use async_trait::async_trait;
use rase_core::{
    Digest, EvaluationStep, Instance, JudgeResponse, JudgeUse, Samples, Source, TaskInfo, Verdict,
    environment::Environment,
};

use self::environment::{EnvironmentCode, WasmEnvironment};
use crate::{Fault, capability::judge::Judge};

/// What one file of tasks is, and what it asks of the host.
#[derive(Clone, Copy)]
pub(crate) struct CodeInfo {
    pub digest: Digest,
    pub is_script: bool,
    pub runs_programs: bool,
    pub judge_use: JudgeUse,
}

/// Whether the last result is a fault that the next source would only repeat.
fn ends_batch(results: &[Result<Instance, Fault>]) -> bool {
    !matches!(results.last(), Some(Ok(_) | Err(Fault::Declined(_))))
}

/// The code behind the tasks of one file. Every call runs in a fresh instance.
#[async_trait]
pub(crate) trait TaskCode: Send + Sync {
    fn about(&self) -> CodeInfo;

    async fn generate(&self, task: &WasmTask, source: &Source) -> Result<Instance, Fault>;

    /// Stops after any fault other than [`Fault::Declined`].
    async fn generate_each(
        &self,
        task: &WasmTask,
        sources: &[Source],
    ) -> Vec<Result<Instance, Fault>> {
        let mut results = Vec::with_capacity(sources.len());
        for source in sources {
            results.push(self.generate(task, source).await);
            if ends_batch(&results) {
                break;
            }
        }
        results
    }

    /// Leaves `judge` in the state that the evaluator left it in.
    async fn evaluate(
        &self,
        task: &WasmTask,
        instance: &Instance,
        answer: &str,
        judge: &mut Judge,
    ) -> Result<Verdict, Fault>;

    async fn expected(&self, task: &WasmTask, instance: &Instance) -> Option<String> {
        task.evaluate(instance, "").await.ok()?.expected
    }

    async fn samples(&self, task: &WasmTask, instance: &Instance) -> Result<Samples, Fault>;

    /// The file's environments, if it can have any.
    fn environments(self: Arc<Self>) -> Option<Arc<dyn EnvironmentCode>> {
        None
    }
}

/// One task of a loaded file. Each method runs in an instance of its own.
#[derive(Clone)]
pub struct WasmTask {
    code: Arc<dyn TaskCode>,
    info: Arc<TaskInfo>,
    is_perturbed: bool,
    needs_scientific: bool,
}

impl WasmTask {
    fn all_of(code: impl TaskCode + 'static, infos: Vec<TaskInfo>) -> Vec<Self> {
        let code: Arc<dyn TaskCode> = Arc::new(code);
        let task = |info| Self {
            code: code.clone(),
            info: Arc::new(info),
            is_perturbed: false,
            needs_scientific: false,
        };
        infos.into_iter().map(task).collect()
    }

    pub fn info(&self) -> &TaskInfo {
        &self.info
    }

    /// The hash of the file's bytes.
    pub fn digest(&self) -> Digest {
        self.code.about().digest
    }

    /// Returns the same task with a different clock and different system randomness than any run
    /// uses.
    pub fn perturbed(&self) -> Self {
        Self { is_perturbed: true, ..self.clone() }
    }

    /// Whether the task needs the Python runtime. If it does, call
    /// [`Sandbox::load_python`](crate::Sandbox::load_python) first.
    pub fn needs_python(&self) -> bool {
        self.runs_programs() || self.code.about().is_script
    }

    /// Whether the task runs answers as Python, so that its verdicts may depend on their fuel.
    pub fn runs_programs(&self) -> bool {
        self.code.about().runs_programs
    }

    /// Whether the task's programs need numpy or scipy.
    pub fn needs_scientific(&self) -> bool {
        self.needs_scientific
    }

    /// If the evaluator uses the judge model, start with [`Self::begin_evaluation`].
    pub fn judge_use(&self) -> JudgeUse {
        // An episode's verdict rests on its final state alone.
        if self.info.max_turns.is_some() {
            JudgeUse::default()
        } else {
            self.code.about().judge_use
        }
    }

    pub async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        self.code.generate(self, source).await
    }

    /// Generates an instance from each source, and stops after any fault other than
    /// [`Fault::Declined`].
    pub async fn generate_each(&self, sources: &[Source]) -> Vec<Result<Instance, Fault>> {
        self.code.generate_each(self, sources).await
    }

    pub async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        self.code.evaluate(self, instance, answer, &mut Judge::Denied).await
    }

    pub async fn begin_evaluation(&self, instance: &Instance, answer: &str) -> EvaluationStep {
        let mut judge = Judge::Open;
        let ended = self.code.evaluate(self, instance, answer, &mut judge).await;
        match judge {
            Judge::Waiting(step) => step,
            _ => EvaluationStep::Ended(ended),
        }
    }

    /// Evaluates an answer, given the `response` that [`Self::begin_evaluation`] waited for.
    pub async fn finish_evaluation(
        &self,
        instance: &Instance,
        answer: &str,
        response: JudgeResponse,
    ) -> Result<Verdict, Fault> {
        self.code.evaluate(self, instance, answer, &mut Judge::Answering(response)).await
    }

    pub async fn samples(&self, instance: &Instance) -> Result<Samples, Fault> {
        self.code.samples(self, instance).await
    }

    /// The rules of its episodes, if the task has turns.
    pub fn environment(&self) -> Option<Arc<dyn Environment>> {
        let code = self.info.max_turns.and(self.code.clone().environments())?;
        Some(Arc::new(WasmEnvironment { task: self.clone(), code }))
    }
}

#[async_trait]
impl rase_core::Task for WasmTask {
    fn info(&self) -> &TaskInfo {
        self.info()
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        self.generate(source).await
    }

    async fn generate_each(&self, sources: &[Source]) -> Vec<Result<Instance, Fault>> {
        self.generate_each(sources).await
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        self.evaluate(instance, answer).await
    }

    async fn expected(&self, instance: &Instance) -> Option<String> {
        match self.info.max_turns {
            Some(_) => None,
            None => self.code.expected(self, instance).await,
        }
    }

    fn environment(&self) -> Option<Arc<dyn Environment>> {
        self.environment()
    }

    fn judge_use(&self) -> JudgeUse {
        self.judge_use()
    }

    async fn begin_evaluation(&self, instance: &Instance, answer: &str) -> EvaluationStep {
        self.begin_evaluation(instance, answer).await
    }

    async fn finish_evaluation(
        &self,
        instance: &Instance,
        answer: &str,
        response: JudgeResponse,
    ) -> Result<Verdict, Fault> {
        self.finish_evaluation(instance, answer, response).await
    }
}
