//! The engine, and loading a component into it.

use std::path::Path;

use rase_core::Digest;
use wasmtime::{
    Config, Engine,
    component::{Component, HasSelf, Linker},
};

use crate::{
    Limits, LoadError, MAX_COMPONENT_BYTES, Task,
    cache::Cache,
    guest::{Guest, root_cause},
    task::Plugin,
    wit,
};

/// Interfaces that a task may import. The WASI ones are all inert.
const GRANTED: [&str; 8] = [
    "rase:plugin/types@",
    "rase:plugin/log@",
    "wasi:cli/",
    "wasi:clocks/",
    "wasi:filesystem/",
    "wasi:io/",
    "wasi:random/",
    "wasi:sockets/",
];

pub struct Sandbox {
    engine: Engine,
    linker: Linker<Guest>,
    cache: Option<Cache>,
    limits: Limits,
}

impl Sandbox {
    /// Compiled code is kept in `cache_folder`, if one is given.
    pub fn new(limits: Limits, cache_folder: Option<&Path>) -> Self {
        let mut config = Config::new();
        config
            .consume_fuel(true)
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true)
            .wasm_memory64(false)
            // The default reserves 4 GiB for each memory, which fails under `ulimit -v`.
            .memory_reservation(limits.memory as u64)
            .memory_reservation_for_growth(0);
        let engine = Engine::new(&config).expect("the engine's settings are fixed and valid");
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).expect("WASI is linked once");
        wit::rase::plugin::log::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest: &mut Guest| {
            &mut guest.log
        })
        .expect("the log is linked once");
        Self { engine, linker, cache: cache_folder.and_then(Cache::open), limits }
    }

    /// Compiles a component of the `task` world, and asks it for its tasks.
    pub async fn load(&self, bytes: &[u8]) -> Result<Vec<Task>, LoadError> {
        let digest = Digest::of_bytes(bytes);
        let component = self.compile(bytes, digest)?;
        let component_type = component.component_type();
        let mut imports = component_type.imports(&self.engine).map(|(name, _)| name);
        if let Some(name) = imports.find(|name| !GRANTED.iter().any(|g| name.starts_with(g))) {
            return Err(LoadError::Ungranted(name.to_owned()));
        }
        let linked = self.linker.instantiate_pre(&component).and_then(wit::TaskPre::new);
        let linked = linked.map_err(|error| LoadError::NotATask(root_cause(&error)))?;
        Plugin { linked, digest, limits: self.limits }.tasks().await.map_err(LoadError::Describe)
    }

    fn compile(&self, bytes: &[u8], digest: Digest) -> Result<Component, LoadError> {
        match bytes {
            _ if bytes.len() > MAX_COMPONENT_BYTES => return Err(LoadError::TooLarge),
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => return Err(LoadError::CoreModule),
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(LoadError::NotWasm),
        }
        if let Some(cached) = self.cache.as_ref().and_then(|c| c.get(&self.engine, digest)) {
            return Ok(cached);
        }
        let component = Component::from_binary(&self.engine, bytes)
            .map_err(|error| LoadError::Damaged(root_cause(&error)))?;
        if let Some(cache) = &self.cache {
            cache.put(&self.engine, digest, &component);
        }
        Ok(component)
    }
}
