//! A WASI with no access to the host, for guests whose standard library expects WASI.

use std::{sync::LazyLock, time::Duration};

use rand::RngCore;
use rase_core::seeded_rng;
use wasmtime_wasi::{Deterministic, HostMonotonicClock, HostWallClock, WasiCtx};

use crate::{
    limits::MAX_RANDOM_BYTES,
    streams::{Channel, Input, Output},
};

/// A guest's randomness is these bytes, over and over. A prime length keeps draws from aligning.
static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut noise = vec![0; 16_381];
    seeded_rng(&"guest randomness").fill_bytes(&mut noise);
    noise
});

const PERTURBED_TIME: Duration = Duration::new(1_234_567_891, 234_567_891);

pub(crate) fn start_time(is_perturbed: bool) -> Duration {
    if is_perturbed { PERTURBED_TIME } else { Duration::ZERO }
}

/// Builds a WASI context with no files, environment, arguments or sockets. A perturbed context has
/// different random bytes and a different time, which exposes a guest that depends on them.
pub(crate) fn context(input: Option<Input>, output: &Output, is_perturbed: bool) -> WasiCtx {
    let noise = || match is_perturbed {
        true => NOISE.iter().rev().copied().collect(),
        false => NOISE.clone(),
    };
    let time = start_time(is_perturbed);
    let mut builder = WasiCtx::builder();
    if let Some(input) = input {
        builder.stdin(input);
    }
    builder
        .stdout(output.stream(Channel::Out))
        .stderr(output.stream(Channel::Error))
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .wall_clock(StoppedClock(time))
        .monotonic_clock(StoppedClock(time))
        .secure_random(Deterministic::new(noise()))
        .insecure_random(Deterministic::new(noise()))
        .insecure_random_seed(is_perturbed.into())
        .max_random_size(MAX_RANDOM_BYTES as u64)
        .build()
}

struct StoppedClock(Duration);

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.as_nanos() as u64
    }
}
