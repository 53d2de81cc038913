//! Why a component was not loaded, and why a call gave no result.

use std::time::Duration;

use rase_core::Fault;

use crate::World;

/// Each message continues a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("is not a WebAssembly component. Give the .wasm file that a task's build produces")]
    NotWasm,
    #[error(
        "is a core WebAssembly module, not a component. Build it with `--target wasm32-wasip2`"
    )]
    CoreModule,
    #[error(
        "is larger than the {} MiB that a component may be. Build it with --release, and strip it",
        crate::MAX_COMPONENT_BYTES >> 20
    )]
    TooLarge,
    #[error("is a damaged or unsupported component ({0}). Build or download it again")]
    Damaged(String),
    #[error("took over {0:?} to compile. If you trust it, raise --compile-timeout")]
    SlowToCompile(Duration),
    #[error("could not be compiled: {0}. Make its functions smaller")]
    CompilerDied(String),
    #[error("asks for `{0}`, which {1} is not granted. Build it without that import")]
    Ungranted(String, World),
    #[error("is {found}, not {wanted}. Give it to {}", found.flag())]
    OtherWorld { found: World, wanted: World },
    #[error("needs rase:plugin@{0}, and this host has 1.0.0. Upgrade rase-host")]
    NewerContract(String),
    #[error("is not {1} of rase:plugin@1.0.0 ({0}). Start one with `rase-host plugin new`")]
    Unfit(String, World),
    #[error("is not this version's Python runtime ({0})")]
    NotARuntime(String),
    #[error("could not be stored in the cache. Make 1 GB of room there, or set RASE_CACHE_DIR")]
    NotCached,
    #[error("could not describe itself: {0}. Fix it, and build it again")]
    Describe(Fault),
    #[error(
        "is not Python source of up to {} MiB. Save it as UTF-8, and keep large data in the rows",
        crate::limits::MAX_SCRIPT_BYTES >> 20
    )]
    NotAScript,
    #[error("must be fixed, as it cannot be loaded: {0}")]
    Script(Fault),
}
