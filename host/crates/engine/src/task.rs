//! What the loop needs of a task.

use async_trait::async_trait;
use rase_core::{Instance, Source, TaskInfo, Verdict};
use rase_sandbox::Fault;

/// In the product this is always a component. Tests also put worlds of known truth here.
#[async_trait]
pub trait Task: Send + Sync {
    fn info(&self) -> &TaskInfo;

    async fn generate(&self, source: &Source) -> Result<Instance, Fault>;

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault>;
}

#[async_trait]
impl Task for rase_sandbox::Task {
    fn info(&self) -> &TaskInfo {
        self.info()
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        self.generate(source).await
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        self.evaluate(instance, answer).await
    }
}
