//! Converts between a run's tasks and limits, and what its setup records of them.

use std::{collections::BTreeMap, time::Duration};

use rase_core::ArtifactKind;
use rase_record::{FrozenTask, Setup};
use rase_sandbox::{Limits, WasmTask};

pub const HOST_VERSION: &str = env!("CARGO_PKG_VERSION");
/// `None` in a build from anything but this project's own Git repository.
pub const HOST_COMMIT: Option<&str> = option_env!("RASE_COMMIT");

pub fn freeze_task(task: &WasmTask) -> FrozenTask {
    let info = task.info();
    let anchors =
        if info.kind == ArtifactKind::Program { info.anchors.clone() } else { Vec::new() };
    FrozenTask {
        id: info.id.clone(),
        version: info.version.clone(),
        component: task.digest(),
        anchors,
    }
}

pub fn freeze_limits(Limits { fuel, memory, time, output }: Limits) -> BTreeMap<String, u64> {
    let limits = [
        ("fuel", fuel),
        ("memory_bytes", memory as u64),
        ("millis", time.as_millis() as u64),
        ("output_bytes", output as u64),
    ];
    BTreeMap::from(limits.map(|(name, limit)| (name.to_owned(), limit)))
}

pub fn limits_of(setup: &Setup) -> Limits {
    let (default, limit) = (Limits::default(), |name: &str| setup.limits.get(name).copied());
    Limits {
        fuel: limit("fuel").unwrap_or(default.fuel),
        memory: limit("memory_bytes").map_or(default.memory, |bytes| bytes as usize),
        time: limit("millis").map_or(default.time, Duration::from_millis),
        output: limit("output_bytes").map_or(default.output, |bytes| bytes as usize),
    }
}
