//! Calls into a component of the `task` world.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use async_trait::async_trait;
use rase_core::{
    Digest, EvaluationStep, Instance, JudgeResponse, JudgeUse, Samples, Source, TaskInfo, Verdict,
};
use wasmtime::Store;

use crate::{
    Fault, Limits,
    capability::judge::Judge,
    guest::{Grants, Guest, finish_call, fresh_store},
    limits::Stopwatch,
    python::Python,
    wit,
};

pub(crate) struct Plugin {
    pub linked: wit::TaskWithProbesPre<Guest>,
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
struct Instantiated {
    store: Store<Guest>,
    world: wit::TaskWithProbes,
    clock: Stopwatch,
}

impl Plugin {
    pub async fn tasks(self) -> Result<Vec<WasmTask>, Fault> {
        let Instantiated { mut store, world, mut clock } =
            self.instantiate(Grants::default()).await?;
        let described = clock.time(world.rase_plugin_catalog().call_describe(&mut store)).await;
        let described = described.map_err(|error| store.data().to_fault(&error))?;
        let plugin = Arc::new(self);
        let mut ids = BTreeSet::new();
        let mut tasks = Vec::new();
        for info in described {
            let info = wit::checked_info(info).map_err(Fault::Invalid)?;
            if !ids.insert(info.id.clone()) {
                return Err(Fault::Invalid(format!("the id `{}` twice", info.id)));
            }
            tasks.push(WasmTask {
                plugin: plugin.clone(),
                info: Arc::new(info),
                is_perturbed: false,
            });
        }
        if tasks.is_empty() {
            return Err(Fault::Invalid("no task".to_owned()));
        }
        Ok(tasks)
    }

    async fn instantiate(&self, grants: Grants) -> Result<Instantiated, Fault> {
        let mut clock = Stopwatch::of_caller(self.limits, grants.python.is_some());
        let mut store = fresh_store(
            self.linked.engine(),
            self.limits,
            Grants { shows_logs: self.shows_logs, ..grants },
        );
        let world = clock.time(self.linked.instantiate_async(&mut store)).await;
        Ok(Instantiated {
            world: world.map_err(|error| store.data().to_fault(&error))?,
            store,
            clock,
        })
    }
}

/// One task of a loaded component. Each method runs in an instance of its own.
#[derive(Clone)]
pub struct WasmTask {
    plugin: Arc<Plugin>,
    info: Arc<TaskInfo>,
    is_perturbed: bool,
}

impl WasmTask {
    pub fn info(&self) -> &TaskInfo {
        &self.info
    }

    /// The hash of the component's bytes.
    pub fn digest(&self) -> Digest {
        self.plugin.digest
    }

    /// Returns the same task with a different clock and different system randomness than any run
    /// uses.
    pub fn perturbed(&self) -> Self {
        Self { is_perturbed: true, ..self.clone() }
    }

    /// Whether the task runs Python. If it does, call
    /// [`Sandbox::load_python`](crate::Sandbox::load_python) first.
    pub fn needs_python(&self) -> bool {
        self.plugin.python.is_some()
    }

    /// If the evaluator uses the judge model, start with [`Self::begin_evaluation`].
    pub fn judge_use(&self) -> JudgeUse {
        self.plugin.judge_use
    }

    pub async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        self.generate_in(&mut self.instantiate().await?, source).await
    }

    /// Generates a task instance from each source, and stops after any fault other than
    /// [`Fault::Declined`]. Instantiating a component costs more than reading a row, so a built-in
    /// one is reused for all of `sources`. A third-party one is instantiated for each.
    pub async fn generate_each(&self, sources: &[Source]) -> Vec<Result<Instance, Fault>> {
        let (mut results, mut last) = (Vec::with_capacity(sources.len()), None);
        for source in sources {
            let result = async {
                let mut guest = match last.take().filter(|_| self.plugin.is_built_in) {
                    Some(guest) => guest,
                    None => self.instantiate().await?,
                };
                let instance = self.generate_in(&mut guest, source).await?;
                guest.store.set_fuel(self.plugin.limits.fuel).expect("the engine counts fuel");
                last = Some(Instantiated { clock: Stopwatch::new(guest.clock.limit), ..guest });
                Ok(instance)
            };
            results.push(result.await);
            if !matches!(results.last(), Some(Ok(_) | Err(Fault::Declined(_)))) {
                break;
            }
        }
        results
    }

    async fn generate_in(
        &self,
        guest: &mut Instantiated,
        source: &Source,
    ) -> Result<Instance, Fault> {
        let Instantiated { store, world, clock } = guest;
        let (id, source) = (&self.info.id, source.into());
        let call = world.rase_plugin_generator().call_generate(&mut *store, id, &[], &source);
        let returned = clock.time(call).await;
        Ok(finish_call(store, returned)?.into())
    }

    pub async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        self.evaluate_in(&mut self.instantiate().await?, instance, answer).await
    }

    pub async fn begin_evaluation(&self, instance: &Instance, answer: &str) -> EvaluationStep {
        let mut guest = match self.instantiate_with(Judge::Open).await {
            Ok(guest) => guest,
            Err(fault) => return EvaluationStep::Ended(Err(fault)),
        };
        let ended = self.evaluate_in(&mut guest, instance, answer).await;
        match std::mem::take(&mut guest.store.data_mut().judge) {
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
        let mut guest = self.instantiate_with(Judge::Answering(response)).await?;
        self.evaluate_in(&mut guest, instance, answer).await
    }

    async fn evaluate_in(
        &self,
        Instantiated { store, world, clock }: &mut Instantiated,
        instance: &Instance,
        answer: &str,
    ) -> Result<Verdict, Fault> {
        let (id, instance) = (&self.info.id, instance.into());
        let call =
            world.rase_plugin_evaluator().call_evaluate(&mut *store, id, &[], &instance, answer);
        let returned = clock.time(call).await;
        wit::checked_verdict(finish_call(store, returned)?, &self.info).map_err(Fault::Invalid)
    }

    pub async fn samples(&self, instance: &Instance) -> Result<Samples, Fault> {
        let Instantiated { mut store, world, mut clock } = self.instantiate().await?;
        let (id, instance) = (&self.info.id, instance.into());
        let call =
            world.rase_plugin_self_check().call_sample_answers(&mut store, id, &[], &instance);
        let returned = clock.time(call).await;
        finish_call(&store, returned)
            .map(|samples| Samples { good: samples.good, bad: samples.bad })
    }

    async fn instantiate(&self) -> Result<Instantiated, Fault> {
        self.instantiate_with(Judge::Denied).await
    }

    async fn instantiate_with(&self, judge: Judge) -> Result<Instantiated, Fault> {
        let python = self.plugin.python.as_ref().and_then(|python| python.get().cloned());
        self.plugin
            .instantiate(Grants {
                python,
                judge,
                is_perturbed: self.is_perturbed,
                ..Grants::default()
            })
            .await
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
