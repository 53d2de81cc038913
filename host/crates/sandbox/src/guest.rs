//! One instance's store: what the guest may access, and how its errors become faults.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use rase_core::{
    Digest,
    text::{clip, one_line},
};
use wasmtime::{
    CallHook, Engine, Memory, Store, Trap,
    component::{ResourceTable, ResourceTableError},
};
use wasmtime_wasi::{I32Exit, WasiCtx, WasiCtxView, WasiView};

use crate::{
    Fault, Limit, Limits, Transcript,
    capability::{exec::Exec, judge::Judge, log::Log, model::Model, relay::Relay},
    inert,
    limits::{MAX_HANDLES, MemoryMeter},
    python::{
        Python,
        clock::Clock,
        files::Node,
        scientific::{Channel, Descriptors},
    },
    streams::{Input, Output},
};

/// The fuel that a busy guest uses between yields. Yielding lets a timeout stop it.
const FUEL_BETWEEN_YIELDS: u64 = 10_000_000;

pub(crate) struct Guest {
    wasi: WasiCtx,
    pub table: ResourceTable,
    pub memory: MemoryMeter,
    pub limits: Limits,
    pub output: Output,
    pub log: Log,
    pub exec: Exec,
    pub model: Model,
    pub judge: Judge,
    pub relay: Relay,
    /// The hashed ids of the tasks that have asked for the scientific runtime.
    pub scientific_tasks: BTreeSet<Digest>,
    /// Only an interpreter has files, and a clock that runs.
    pub files: Option<Arc<Node>>,
    pub clock: Clock,
    /// The host's work on files uses no fuel, so the time is also checked after each host call.
    pub deadline: Option<(Instant, Limit)>,
    /// This and the fields below serve the scientific runtime, whose WASI is this crate's own.
    pub input: Option<Input>,
    pub module_memory: Option<Memory>,
    pub descriptors: Descriptors,
    pub channel: Channel,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// The inputs and capabilities that a guest is given. The default is none.
#[derive(Default)]
pub(crate) struct Grants {
    pub input: Option<Input>,
    pub python: Option<Python>,
    pub transcript: Option<Transcript>,
    pub judge: Judge,
    pub relay: Relay,
    pub is_perturbed: bool,
    pub shows_logs: bool,
}

pub(crate) fn fresh_store(engine: &Engine, limits: Limits, grants: Grants) -> Store<Guest> {
    let mut table = ResourceTable::new();
    table.set_max_capacity(MAX_HANDLES);
    let output = Output::new(limits.output);
    let model = Model::new(grants.transcript);
    let guest = Guest {
        wasi: inert::context(grants.input.clone(), &output, grants.is_perturbed),
        table,
        memory: MemoryMeter::new(limits.memory),
        limits,
        log: Log::new(output.clone(), grants.shows_logs, model.is_repeating()),
        model,
        judge: grants.judge,
        output,
        exec: Exec::new(grants.python, limits),
        relay: grants.relay,
        scientific_tasks: BTreeSet::new(),
        files: None,
        clock: Clock { fuel: 0, skipped: inert::start_time(grants.is_perturbed).as_nanos() as u64 },
        deadline: None,
        input: grants.input,
        module_memory: None,
        descriptors: Descriptors::default(),
        channel: Channel::default(),
    };
    let mut store = Store::new(engine, guest);
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(limits.crossing());
    store.set_max_component_handles(MAX_HANDLES);
    store.set_fuel(limits.fuel).expect("the engine counts fuel");
    store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS)).expect("the engine counts fuel");
    store
}

/// Keeps an interpreter's clock in step with its fuel, and enforces its deadline.
pub(crate) fn watch_host_calls(store: &mut Store<Guest>) {
    store.call_hook(|mut store, hook| {
        let fuel_left = store.get_fuel()?;
        let guest = store.data_mut();
        match (hook, guest.deadline) {
            (CallHook::CallingHost, _) => {
                guest.clock.fuel = guest.limits.fuel.saturating_sub(fuel_left);
            }
            (CallHook::ReturningFromHost, Some((deadline, limit))) if Instant::now() > deadline => {
                return Err(limit.into());
            }
            _ => {}
        }
        Ok(())
    });
}

impl Guest {
    pub fn give_files(&mut self) {
        self.files = Some(Node::scratch(self.memory.clone()));
    }

    pub fn to_fault(&self, error: &wasmtime::Error) -> Fault {
        if let Some(fault) = error.downcast_ref::<Fault>() {
            return fault.clone();
        }
        if let Some(I32Exit(status)) = error.downcast_ref() {
            return Fault::Exited(*status);
        }
        let cause = root_cause(error);
        self.exceeded_limit(error, &cause)
            .map_or_else(|| Fault::Trap(self.log.last_error.clone().unwrap_or(cause)), Fault::Limit)
    }

    /// Identifies the limit that caused `error`, if any. Some of Wasmtime's limits have no public
    /// error type, so they are matched by message. The containment tests pin those messages.
    fn exceeded_limit(&self, error: &wasmtime::Error, cause: &str) -> Option<Limit> {
        let is_full = matches!(error.downcast_ref(), Some(ResourceTableError::Full));
        match error.downcast_ref() {
            Some(Trap::OutOfFuel) => Some(Limit::Fuel(self.limits.fuel)),
            Some(Trap::StackOverflow) => Some(Limit::Stack),
            _ if is_full || cause.contains("handle limit exceeded") => Some(Limit::Handles),
            _ if cause.starts_with("too much data") => {
                Some(Limit::Crossing(self.limits.crossing()))
            }
            _ if cause.starts_with("requested len") => Some(Limit::Random),
            _ if cause.starts_with("resource limit exceeded") => Some(Limit::Parts),
            _ => error.downcast_ref().copied(),
        }
    }
}

/// Logs what the guest printed, and converts a trap or a returned error to a [`Fault`].
pub(crate) fn finish_call<T>(
    store: &Store<Guest>,
    returned: wasmtime::Result<Result<T, String>>,
) -> Result<T, Fault> {
    store.data().log.show_prints();
    let result = returned.map_err(|error| store.data().to_fault(&error))?;
    result.map_err(declined)
}

/// The fault of a guest that returned an error of its own.
pub(crate) fn declined(reason: String) -> Fault {
    Fault::Declined(clip(&reason, 500))
}

pub(crate) fn root_cause(error: &wasmtime::Error) -> String {
    clip(&one_line(&error.root_cause().to_string()), 300)
}
