//! Wasmtime's settings. None of them depends on [`Limits`](crate::Limits), so one compiled
//! component serves every run.

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Engine};

use crate::limits::STACK_BYTES;

/// Extra stack for the host code that runs on a guest's stack.
const HOST_STACK_BYTES: usize = 2 << 20;
const MIN_ADDRESS_SPACE_FOR_FULL_RESERVATION: u64 = 1 << 40;
const SMALL_RESERVATION: u64 = 256 << 20;

pub(crate) fn engine() -> Engine {
    with_exceptions(false)
}

/// The C++ in numpy and scipy needs exceptions. No other guest gets them.
pub(crate) fn scientific_engine() -> Engine {
    with_exceptions(true)
}

fn with_exceptions(has_exceptions: bool) -> Engine {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_memory64(false)
        .wasm_gc(false)
        .wasm_exceptions(has_exceptions)
        .gc_support(has_exceptions)
        .max_wasm_stack(STACK_BYTES)
        .async_stack_size(STACK_BYTES + HOST_STACK_BYTES)
        // No message shows a guest's native frames, and a deep stack has millions.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    // Reserving 4 GiB per memory removes bounds checks, but may not fit under `ulimit -v`.
    if getrlimit(Resource::As)
        .current
        .is_some_and(|bytes| bytes < MIN_ADDRESS_SPACE_FOR_FULL_RESERVATION)
    {
        config
            .memory_reservation(SMALL_RESERVATION)
            .memory_reservation_for_growth(SMALL_RESERVATION);
    }
    Engine::new(&config).expect("the engine's settings are fixed and valid")
}
