//! One call's store: what the guest may touch, and how its failure is read.

use rase_core::text::{clip, one_line};
use wasmtime::{Engine, Store, Trap, component::ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::{Fault, Limits, inert, limits::MemoryMeter, log::Log};

/// Bytes that one call across the boundary may carry to the host.
const MOST_BYTES_RETURNED: usize = 16 << 20;
const MOST_HANDLES: usize = 1024;
/// How often a busy guest yields, so that a timeout can end it.
const FUEL_BETWEEN_YIELDS: u64 = 10_000_000;

pub(crate) struct Guest {
    wasi: WasiCtx,
    table: ResourceTable,
    memory: MemoryMeter,
    pub log: Log,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

pub(crate) fn fresh_store(engine: &Engine, limits: Limits) -> Store<Guest> {
    let mut table = ResourceTable::new();
    table.set_max_capacity(MOST_HANDLES);
    let memory = MemoryMeter::new(limits.memory);
    let guest = Guest { wasi: inert::context(), table, memory, log: Log::default() };
    let mut store = Store::new(engine, guest);
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(MOST_BYTES_RETURNED);
    store.set_max_component_handles(MOST_HANDLES);
    store.set_fuel(limits.fuel).expect("the engine counts fuel");
    store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS)).expect("the engine counts fuel");
    store
}

impl Guest {
    pub fn explain(&self, error: &wasmtime::Error, limits: Limits) -> Fault {
        if self.memory.exceeded {
            return Fault::OutOfMemory(limits.memory);
        }
        match (error.downcast_ref::<Trap>(), &self.log.last_error) {
            (Some(Trap::OutOfFuel), _) => Fault::OutOfFuel(limits.fuel),
            (_, Some(logged)) => Fault::Trap(logged.clone()),
            _ => Fault::Trap(root_cause(error)),
        }
    }
}

pub(crate) fn root_cause(error: &wasmtime::Error) -> String {
    clip(&one_line(&error.root_cause().to_string()), 300)
}
