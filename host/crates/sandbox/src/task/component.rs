//! Calls into a component of the `task` world.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use rase_core::{Digest, Instance, JudgeUse, Samples, Source, Verdict};
use wasmtime::{Store, component};

use super::{
    CodeInfo, TaskCode, WasmTask, ends_batch,
    environment::{EnvironmentCode, guest, set_max_turns},
};
use crate::{
    Fault, Limits,
    capability::judge::Judge,
    guest::{Grants, Guest, finish_call, fresh_store},
    limits::Stopwatch,
    python::Python,
    wit::{self, environment::Environments, rase::plugin::types},
};

pub(crate) struct Plugin {
    pub linked: wit::TaskWithProbesPre<Guest>,
    pub has_environments: bool,
    pub digest: Digest,
    pub limits: Limits,
    /// `Some` if the component imports `exec`.
    pub python: Option<Arc<OnceLock<Python>>>,
    pub judge_use: JudgeUse,
    /// Whether the component is built in. Built-in ones are known to keep no state between calls.
    pub is_built_in: bool,
    pub shows_logs: bool,
}

/// A fresh instance, for one call.
struct Instantiated<World = wit::TaskWithProbes> {
    store: Store<Guest>,
    world: World,
    clock: Stopwatch,
}

/// Finds the exports of a world in an instance.
type Bind<World> = fn(&mut Store<Guest>, &component::Instance) -> wasmtime::Result<World>;

const TASK: Bind<wit::TaskWithProbes> = |store, instance| wit::TaskWithProbes::new(store, instance);
const ENVIRONMENTS: Bind<Environments> = |store, instance| Environments::new(store, instance);

impl Plugin {
    pub async fn tasks(self) -> Result<Vec<WasmTask>, Fault> {
        let Instantiated { mut store, world, mut clock } =
            self.instantiate(Grants::default(), TASK).await?;
        let described = clock.time(world.rase_plugin_catalog().call_describe(&mut store)).await;
        let described = described.map_err(|error| store.data().to_fault(&error))?;
        let mut infos = wit::checked_infos(described).map_err(Fault::Invalid)?;
        for info in infos.iter_mut().filter(|_| self.has_environments) {
            let Instantiated { mut store, world, mut clock } =
                self.instantiate(Grants::default(), ENVIRONMENTS).await?;
            let call = world.rase_plugin_environment().call_max_turns(&mut store, &info.id);
            let max_turns = clock.time(call).await;
            set_max_turns(info, max_turns.map_err(|error| store.data().to_fault(&error))?)?;
        }
        let (mut tasks, asked) = (WasmTask::all_of(self, infos), &store.data().scientific_tasks);
        for task in &mut tasks {
            task.needs_scientific = asked.contains(&Digest::of_bytes(&task.info.id));
        }
        Ok(tasks)
    }

    async fn instantiate<World>(
        &self,
        grants: Grants,
        bind: Bind<World>,
    ) -> Result<Instantiated<World>, Fault> {
        let mut clock = Stopwatch::of_caller(self.limits, grants.python.is_some());
        let mut store = fresh_store(
            self.linked.engine(),
            self.limits,
            Grants { shows_logs: self.shows_logs, ..grants },
        );
        let instance = clock.time(self.linked.instance_pre().instantiate_async(&mut store)).await;
        let world = instance.and_then(|instance| bind(&mut store, &instance));
        Ok(Instantiated {
            world: world.map_err(|error| store.data().to_fault(&error))?,
            store,
            clock,
        })
    }

    fn grants(&self, task: &WasmTask, judge: Judge) -> Grants {
        let python = self.python.as_ref().and_then(|python| python.get().cloned());
        Grants { python, judge, is_perturbed: task.is_perturbed, ..Grants::default() }
    }

    async fn instantiate_for(&self, task: &WasmTask, judge: Judge) -> Result<Instantiated, Fault> {
        self.instantiate(self.grants(task, judge), TASK).await
    }

    async fn environment_for(&self, task: &WasmTask) -> Result<Instantiated<Environments>, Fault> {
        self.instantiate(self.grants(task, Judge::Denied), ENVIRONMENTS).await
    }
}

impl Instantiated {
    async fn generate(&mut self, id: &str, source: &Source) -> Result<Instance, Fault> {
        let (Self { store, world, clock }, source) = (self, source.into());
        let call = world.rase_plugin_generator().call_generate(&mut *store, id, &[], &source);
        let returned = clock.time(call).await;
        Ok(finish_call(store, returned)?.into())
    }
}

#[async_trait]
impl TaskCode for Plugin {
    fn about(&self) -> CodeInfo {
        let &Self { digest, judge_use, .. } = self;
        let runs_programs = self.python.is_some();
        CodeInfo { digest, is_script: false, runs_programs, judge_use }
    }

    async fn generate(&self, task: &WasmTask, source: &Source) -> Result<Instance, Fault> {
        self.instantiate_for(task, Judge::Denied).await?.generate(&task.info.id, source).await
    }

    /// Instantiating a component costs more than reading a row, so a built-in one is reused for all
    /// of `sources`. A third-party one is instantiated for each.
    async fn generate_each(
        &self,
        task: &WasmTask,
        sources: &[Source],
    ) -> Vec<Result<Instance, Fault>> {
        let (mut results, mut last) = (Vec::with_capacity(sources.len()), None);
        for source in sources {
            let result = async {
                let mut guest = match last.take().filter(|_| self.is_built_in) {
                    Some(guest) => guest,
                    None => self.instantiate_for(task, Judge::Denied).await?,
                };
                let instance = guest.generate(&task.info.id, source).await?;
                guest.store.set_fuel(self.limits.fuel).expect("the engine counts fuel");
                last = Some(Instantiated { clock: Stopwatch::new(guest.clock.limit), ..guest });
                Ok(instance)
            };
            results.push(result.await);
            if ends_batch(&results) {
                break;
            }
        }
        results
    }

    async fn evaluate(
        &self,
        task: &WasmTask,
        instance: &Instance,
        answer: &str,
        judge: &mut Judge,
    ) -> Result<Verdict, Fault> {
        let Instantiated { mut store, world, mut clock } =
            self.instantiate_for(task, std::mem::take(judge)).await?;
        let (id, instance) = (&task.info.id, instance.into());
        let call =
            world.rase_plugin_evaluator().call_evaluate(&mut store, id, &[], &instance, answer);
        let returned = clock.time(call).await;
        *judge = std::mem::take(&mut store.data_mut().judge);
        wit::checked_verdict(finish_call(&store, returned)?, &task.info).map_err(Fault::Invalid)
    }

    async fn samples(&self, task: &WasmTask, instance: &Instance) -> Result<Samples, Fault> {
        let Instantiated { mut store, world, mut clock } =
            self.instantiate_for(task, Judge::Denied).await?;
        let (id, instance) = (&task.info.id, instance.into());
        let call =
            world.rase_plugin_self_check().call_sample_answers(&mut store, id, &[], &instance);
        let returned = clock.time(call).await;
        finish_call(&store, returned)
            .map(|samples| Samples { good: samples.good, bad: samples.bad })
    }

    fn environments(self: Arc<Self>) -> Option<Arc<dyn EnvironmentCode>> {
        Some(self)
    }
}

#[async_trait]
impl EnvironmentCode for Plugin {
    async fn start(
        &self,
        task: &WasmTask,
        instance: types::Instance,
    ) -> Result<guest::Opening, Fault> {
        let Instantiated { mut store, world, mut clock } = self.environment_for(task).await?;
        let call = world.rase_plugin_environment().call_start(&mut store, &task.info.id, &instance);
        let returned = clock.time(call).await;
        finish_call(&store, returned)
    }

    async fn step(
        &self,
        task: &WasmTask,
        state: &str,
        action: guest::Action,
    ) -> Result<guest::Transition, Fault> {
        let Instantiated { mut store, world, mut clock } = self.environment_for(task).await?;
        let call =
            world.rase_plugin_environment().call_step(&mut store, &task.info.id, state, &action);
        let returned = clock.time(call).await;
        finish_call(&store, returned)
    }

    async fn finish(&self, task: &WasmTask, state: &str) -> Result<types::Verdict, Fault> {
        let Instantiated { mut store, world, mut clock } = self.environment_for(task).await?;
        let call = world.rase_plugin_environment().call_finish(&mut store, &task.info.id, state);
        let returned = clock.time(call).await;
        finish_call(&store, returned)
    }
}
