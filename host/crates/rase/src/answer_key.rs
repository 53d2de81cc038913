//! Lets the simulated model look up the sample answers of a run's instances.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use rase_core::{
    Digest, EvaluationStep, Fault, Instance, JudgeResponse, JudgeUse, RowSet, Samples, Source,
    Task, TaskInfo, Verdict, application::METRIC_ID, environment::Environment,
};
use rase_model::simulated::AnswerKey;
use rase_sandbox::WasmTask;

/// A generated instance is made again when it is needed, so that a long run holds few of them.
#[derive(Clone)]
enum Origin {
    Drawn(WasmTask, Source),
    Row(WasmTask, Box<Instance>),
    /// The target of a row that an application scores.
    Target(String),
}

/// The origin of each instance of a run, by the hash of its prompt.
#[derive(Default)]
pub struct InstanceIndex(Mutex<HashMap<Digest, Origin>>);

impl InstanceIndex {
    /// Wraps `task`, so that every instance that it generates is added to the index.
    pub fn wrap(self: &Arc<Self>, task: WasmTask) -> Arc<dyn Task> {
        Arc::new(IndexedTask { task, index: self.clone() })
    }

    /// The rows have no `scorer` if an application scores them.
    pub fn add_rows(&self, scorer: Option<&WasmTask>, set: &RowSet) {
        let mut known = self.instances();
        for row in [&set.sealed, &set.held_out, &set.rows, &set.controls].into_iter().flatten() {
            let origin = || match scorer {
                Some(scorer) => Origin::Row(scorer.clone(), Box::new(row.clone())),
                None => Origin::Target(row.key.clone()),
            };
            known.entry(Digest::of_bytes(&row.prompt)).or_insert_with(origin);
        }
    }

    fn instances(&self) -> MutexGuard<'_, HashMap<Digest, Origin>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl AnswerKey for InstanceIndex {
    fn task_of(&self, prompt: &str) -> Option<String> {
        Some(match self.instances().get(&Digest::of_bytes(prompt))? {
            Origin::Drawn(task, _) | Origin::Row(task, _) => task.info().id.clone(),
            Origin::Target(_) => METRIC_ID.to_owned(),
        })
    }

    async fn samples(&self, prompt: &str) -> Samples {
        let origin = self.instances().get(&Digest::of_bytes(prompt)).cloned();
        let (samples, task) = match origin {
            None => return Samples::default(),
            Some(Origin::Target(target)) => return Samples::of_target(Some(target)),
            Some(Origin::Row(task, instance)) => (task.samples(&instance).await, task),
            Some(Origin::Drawn(task, source)) => {
                (async { task.samples(&task.generate(&source).await?).await }.await, task)
            }
        };
        let warn = |fault: &Fault| tracing::warn!("`{}` has no samples: {fault}", task.info().id);
        samples.inspect_err(warn).unwrap_or_default()
    }
}

struct IndexedTask {
    task: WasmTask,
    index: Arc<InstanceIndex>,
}

#[async_trait]
impl Task for IndexedTask {
    fn info(&self) -> &TaskInfo {
        self.task.info()
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        let instance = self.task.generate(source).await?;
        let known = Origin::Drawn(self.task.clone(), source.clone());
        self.index.instances().entry(Digest::of_bytes(&instance.prompt)).or_insert(known);
        Ok(instance)
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        self.task.evaluate(instance, answer).await
    }

    async fn expected(&self, instance: &Instance) -> Option<String> {
        self.task.expected(instance).await
    }

    fn environment(&self) -> Option<Arc<dyn Environment>> {
        self.task.environment()
    }

    fn judge_use(&self) -> JudgeUse {
        self.task.judge_use()
    }

    async fn begin_evaluation(&self, instance: &Instance, answer: &str) -> EvaluationStep {
        self.task.begin_evaluation(instance, answer).await
    }

    async fn finish_evaluation(
        &self,
        instance: &Instance,
        answer: &str,
        response: JudgeResponse,
    ) -> Result<Verdict, Fault> {
        self.task.finish_evaluation(instance, answer, response).await
    }
}
