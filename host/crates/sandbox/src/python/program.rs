//! One interpreter, from its start to its end.

use rase_core::text::clip;
use serde_json::{Value, json};
use wasmtime::Store;

use super::{Linked, scientific};
use crate::{
    Fault, Limits,
    capability::relay::{Candidate, Relay},
    guest::{Grants, Guest, fresh_store, watch_host_calls},
    limits::Stopwatch,
    streams::Channel,
    wit::runtime::{
        Runtime,
        exports::rase::plugin::interpreter::{Purpose, Raised},
    },
};

pub(super) const CANDIDATE_FILE: &str = "candidate.py";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Python raised an exception. The program may be called again.
    #[error("{traceback}")]
    Raised { kind: String, traceback: String },
    #[error(transparent)]
    Ended(Fault),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Raised { traceback, .. } => Self::Declined(clip(&traceback, 1000)),
            Failure::Ended(fault) => fault,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    /// The returned value. It is plain data as `wit/exec.wit` describes it, unless the program
    /// tampered with the encoding.
    pub value: Result<String, Failure>,
    /// The fuel used by running the code itself.
    pub fuel: u64,
    /// The fuel used by compiling the source, decoding the arguments and encoding the result.
    pub crossing_fuel: u64,
}

enum Step<'a> {
    StageSource { name: &'a str, source: &'a str, purpose: Purpose },
    StageCall { function: &'a str, arguments: &'a str },
    Run,
    Fetch,
}

impl Step<'_> {
    /// The function's name in the Python bindings, and then its arguments.
    fn to_json(&self) -> Value {
        match self {
            Self::StageSource { name, source, purpose } => {
                json!(["stage_source", name, source, purpose])
            }
            Self::StageCall { function, arguments } => json!(["stage_call", function, arguments]),
            Self::Run => json!(["run"]),
            Self::Fetch => json!(["fetch"]),
        }
    }
}

/// An instance of either runtime.
enum Interpreter {
    Default(Runtime),
    Scientific(scientific::Instance),
}

impl Interpreter {
    async fn new(linked: &Linked, store: &mut Store<Guest>) -> wasmtime::Result<Self> {
        match linked {
            Linked::Default(linked) => linked.instantiate_async(store).await.map(Self::Default),
            Linked::Scientific(runtime) => runtime.instantiate(store).await.map(Self::Scientific),
        }
    }

    async fn take(
        &self,
        store: &mut Store<Guest>,
        step: Step<'_>,
    ) -> wasmtime::Result<Result<String, Raised>> {
        let python = match self {
            Self::Default(world) => world.rase_plugin_interpreter(),
            Self::Scientific(instance) => {
                return Ok(serde_json::from_slice(&instance.step(store, &step.to_json()).await?)?);
            }
        };
        let done = match step {
            Step::StageSource { name, source, purpose } => {
                python.call_stage_source(store, name, source, purpose).await?
            }
            Step::StageCall { function, arguments } => {
                python.call_stage_call(store, function, arguments).await?
            }
            Step::Run => python.call_run(store).await?,
            Step::Fetch => return python.call_fetch(store).await,
        };
        Ok(done.map(|()| "null".to_owned()))
    }
}

/// A Python interpreter. Its limits apply to all its calls together.
pub struct Program {
    store: Store<Guest>,
    /// After a fault, the instance is never entered again.
    world: Result<Interpreter, Fault>,
    clock: Stopwatch,
}

impl Program {
    pub(super) async fn start(linked: &Linked, limits: Limits, grants: Grants) -> Self {
        let runs_programs = matches!(&grants.relay, Relay::Services(own) if own.exec.is_granted());
        let engine = match linked {
            Linked::Default(linked) => linked.engine(),
            Linked::Scientific(runtime) => runtime.engine(),
        };
        let mut store = fresh_store(engine, limits, grants);
        store.data_mut().give_files();
        watch_host_calls(&mut store);
        let mut clock = Stopwatch::of_caller(limits, runs_programs);
        let world = clock.time(Interpreter::new(linked, &mut store)).await;
        Self { world: world.map_err(|error| store.data().to_fault(&error)), store, clock }
    }

    /// Puts a file in the interpreter's private folder. If that fails, the next outcome says why.
    pub fn add_file(&mut self, path: &str, bytes: &[u8]) {
        let guest = self.store.data();
        let root = guest.files.as_ref().expect("an interpreter has files");
        if let Err(error) = root.add_file(path, bytes) {
            self.world = Err(match error.downcast() {
                Ok(code) => {
                    Fault::Declined(format!("its file {path:?} cannot be made ({})", code.name()))
                }
                Err(error) => guest.to_fault(&error),
            });
        }
    }

    /// Runs `source` as a module that is not `__main__`.
    pub async fn load(&mut self, source: &str) -> Outcome {
        self.load_as(CANDIDATE_FILE, source).await
    }

    pub(crate) async fn load_as(&mut self, name: &str, source: &str) -> Outcome {
        self.perform(Step::StageSource { name, source, purpose: Purpose::Module }).await
    }

    /// Loads a `file`, which is a name and a source, and calls one of its functions.
    pub(crate) async fn load_and_call(
        &mut self,
        (name, source): (&str, &str),
        function: &str,
        arguments: &str,
    ) -> Result<String, Fault> {
        self.load_as(name, source).await.value?;
        Ok(self.call(function, arguments).await.value?)
    }

    /// Logs what the interpreter printed, and gives back its relay.
    pub(crate) fn finish(mut self) -> Relay {
        self.store.data().log.show_prints();
        std::mem::take(&mut self.store.data_mut().relay)
    }

    pub async fn run_script(&mut self, name: &str, source: &str) -> Outcome {
        self.perform(Step::StageSource { name, source, purpose: Purpose::Script }).await
    }

    pub async fn call(&mut self, function: &str, arguments: &str) -> Outcome {
        self.perform(Step::StageCall { function, arguments }).await
    }

    /// Runs tests in this interpreter against `function` in `program`, and returns `program` with
    /// the outcome.
    pub(crate) async fn test(
        mut self,
        source: &str,
        program: Box<Self>,
        function: String,
    ) -> (Box<Self>, Outcome) {
        let before = program.fuel_used();
        self.store.data_mut().relay = Relay::Candidate(Candidate { program, function, fuel: 0 });
        let tests = Step::StageSource { name: "tests.py", source, purpose: Purpose::Tests };
        let value = self.perform(tests).await.value;
        let Relay::Candidate(Candidate { mut program, fuel, .. }) =
            std::mem::take(&mut self.store.data_mut().relay)
        else {
            unreachable!("only this method moves the candidate");
        };
        if let Err(Failure::Ended(fault)) = &value {
            // The tests may have been stopped in the middle of a call to it.
            program.world = Err(fault.clone());
        }
        let crossing_fuel = self.fuel_used() + (program.fuel_used() - before - fuel);
        (program, Outcome { value, fuel, crossing_fuel })
    }

    pub(super) fn into_step<T>(mut self, ended: Result<T, Fault>) -> crate::Step<T> {
        let step = self.store.data_mut().model.step(ended);
        if matches!(step, crate::Step::Ended(_)) {
            self.store.data().log.show_prints();
        }
        step
    }

    pub fn fuel_used(&self) -> u64 {
        self.store.data().limits.fuel - self.store.get_fuel().unwrap_or(0)
    }

    pub fn stdout(&self) -> String {
        self.store.data().output.text(Channel::Out)
    }

    pub fn stderr(&self) -> String {
        self.store.data().output.text(Channel::Error)
    }

    async fn perform(&mut self, staging: Step<'_>) -> Outcome {
        let returns = matches!(staging, Step::StageCall { .. });
        let start = self.fuel_used();
        let mut value = self.step(staging).await;
        let staged = self.fuel_used();
        if value.is_ok() {
            value = self.step(Step::Run).await;
        }
        let fuel = self.fuel_used() - staged;
        if value.is_ok() && returns {
            value = self.step(Step::Fetch).await;
        }
        Outcome { value, fuel, crossing_fuel: self.fuel_used() - start - fuel }
    }

    async fn step(&mut self, step: Step<'_>) -> Result<String, Failure> {
        let world = self.world.as_ref().map_err(|fault| Failure::Ended(fault.clone()))?;
        self.store.data_mut().deadline = self.clock.deadline();
        match self.clock.time(world.take(&mut self.store, step)).await {
            Ok(result) => {
                result.map_err(|Raised { kind, traceback }| Failure::Raised { kind, traceback })
            }
            Err(error) => {
                let fault = self.store.data().to_fault(&error);
                self.world = Err(fault.clone());
                Err(Failure::Ended(fault))
            }
        }
    }
}
