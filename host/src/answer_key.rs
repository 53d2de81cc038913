//! Lets the simulated model look up the sample answers of a run's instances.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use rase_core::{Instance, Samples, Source, TaskInfo, Verdict};
use rase_model::simulated::AnswerKey;
use rase_sandbox::{Fault, Task};

/// Every instance that a watched task has generated, by its prompt.
#[derive(Default)]
pub struct Generated(Mutex<HashMap<String, (Task, Instance)>>);

impl Generated {
    pub fn watch(self: &Arc<Self>, task: Task) -> Arc<dyn rase_engine::Task> {
        Arc::new(Watched { task, generated: self.clone() })
    }

    fn instances(&self) -> MutexGuard<'_, HashMap<String, (Task, Instance)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl AnswerKey for Generated {
    fn task_of(&self, prompt: &str) -> Option<String> {
        self.instances().get(prompt).map(|(task, _)| task.info().id.clone())
    }

    async fn samples(&self, prompt: &str) -> Samples {
        let Some((task, instance)) = self.instances().get(prompt).cloned() else {
            return Samples::default();
        };
        let samples = task.samples(&instance).await;
        let complain =
            |fault: &Fault| tracing::warn!("`{}` has no samples: {fault}", task.info().id);
        samples.inspect_err(complain).unwrap_or_default()
    }
}

struct Watched {
    task: Task,
    generated: Arc<Generated>,
}

#[async_trait]
impl rase_engine::Task for Watched {
    fn info(&self) -> &TaskInfo {
        self.task.info()
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        let instance = self.task.generate(source).await?;
        let known = (self.task.clone(), instance.clone());
        self.generated.instances().entry(instance.prompt.clone()).or_insert(known);
        Ok(instance)
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        self.task.evaluate(instance, answer).await
    }
}
