//! A WASI that reaches nothing, for guests whose standard library expects one.

use std::time::Duration;

use rand::RngCore;
use rase_core::seeded_rng;
use wasmtime_wasi::{Deterministic, HostMonotonicClock, HostWallClock, WasiCtx};

const MOST_RANDOM_BYTES: u64 = 64 << 10;

/// No files, environment, arguments or sockets. Input is empty and output is dropped.
pub(crate) fn context() -> WasiCtx {
    let mut noise = vec![0; 1021];
    seeded_rng(&"guest randomness").fill_bytes(&mut noise);
    WasiCtx::builder()
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .wall_clock(StoppedClock)
        .monotonic_clock(StoppedClock)
        .secure_random(Deterministic::new(noise.clone()))
        .insecure_random(Deterministic::new(noise))
        .insecure_random_seed(0)
        .max_random_size(MOST_RANDOM_BYTES)
        .build()
}

struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}
