//! Calls into a component of the `task` world.

use std::{collections::BTreeSet, sync::Arc};

use rase_core::{Digest, Instance, Samples, Source, TaskInfo, Verdict, text::clip};
use wasmtime::Store;

use crate::{
    Fault, Limits,
    guest::{Guest, fresh_store},
    wit,
};

pub(crate) struct Plugin {
    pub linked: wit::TaskPre<Guest>,
    pub digest: Digest,
    pub limits: Limits,
}

impl Plugin {
    pub async fn tasks(self) -> Result<Vec<Task>, Fault> {
        let (mut store, world) = self.instantiate().await?;
        let described = self.bounded(world.rase_plugin_catalog().call_describe(&mut store)).await?;
        let described = described.map_err(|error| store.data().explain(&error, self.limits))?;
        let plugin = Arc::new(self);
        let mut ids = BTreeSet::new();
        let mut tasks = Vec::new();
        for info in described {
            let info = wit::checked_info(info).map_err(Fault::Invalid)?;
            if !ids.insert(info.id.clone()) {
                return Err(Fault::Invalid(format!("the id `{}` twice", info.id)));
            }
            tasks.push(Task { plugin: plugin.clone(), info: Arc::new(info) });
        }
        if tasks.is_empty() {
            return Err(Fault::Invalid("no task".to_owned()));
        }
        Ok(tasks)
    }

    async fn instantiate(&self) -> Result<(Store<Guest>, wit::Task), Fault> {
        // A short call never waits, and a stream of them would keep a signal from being heard.
        tokio::task::coop::consume_budget().await;
        let mut store = fresh_store(self.linked.engine(), self.limits);
        match self.bounded(self.linked.instantiate_async(&mut store)).await? {
            Ok(world) => Ok((store, world)),
            Err(error) => Err(store.data().explain(&error, self.limits)),
        }
    }

    async fn bounded<T>(&self, call: impl Future<Output = T>) -> Result<T, Fault> {
        let time = self.limits.time;
        tokio::time::timeout(time, call).await.map_err(|_| Fault::Timeout(time))
    }

    fn settle<T>(
        &self,
        store: &Store<Guest>,
        returned: wasmtime::Result<Result<T, String>>,
    ) -> Result<T, Fault> {
        let result = returned.map_err(|error| store.data().explain(&error, self.limits))?;
        result.map_err(|reason| Fault::Declined(clip(&reason, 500)))
    }
}

/// One task of a loaded component. Each method runs in an instance of its own.
#[derive(Clone)]
pub struct Task {
    plugin: Arc<Plugin>,
    info: Arc<TaskInfo>,
}

impl Task {
    pub fn info(&self) -> &TaskInfo {
        &self.info
    }

    /// The hash of the component's bytes.
    pub fn digest(&self) -> Digest {
        self.plugin.digest
    }

    pub async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        let (mut store, world) = self.plugin.instantiate().await?;
        let source = source.into();
        let call =
            world.rase_plugin_generator().call_generate(&mut store, &self.info.id, &[], &source);
        let returned = self.plugin.bounded(call).await?;
        Ok(self.plugin.settle(&store, returned)?.into())
    }

    pub async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        let (mut store, world) = self.plugin.instantiate().await?;
        let (id, instance) = (&self.info.id, instance.into());
        let call =
            world.rase_plugin_evaluator().call_evaluate(&mut store, id, &[], &instance, answer);
        let returned = self.plugin.bounded(call).await?;
        let verdict = self.plugin.settle(&store, returned)?;
        wit::checked_verdict(verdict, &self.info).map_err(Fault::Invalid)
    }

    pub async fn samples(&self, instance: &Instance) -> Result<Samples, Fault> {
        let (mut store, world) = self.plugin.instantiate().await?;
        let (id, instance) = (&self.info.id, instance.into());
        let call =
            world.rase_plugin_self_check().call_sample_answers(&mut store, id, &[], &instance);
        let returned = self.plugin.bounded(call).await?;
        let samples = self.plugin.settle(&store, returned)?;
        Ok(Samples { good: samples.good, bad: samples.bad })
    }
}
