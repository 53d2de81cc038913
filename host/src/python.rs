//! Getting the Python runtime ready, and saying so where that takes time.

use std::{env, fmt::Display, path::PathBuf};

use rase_sandbox::{
    Sandbox,
    python::{Builder, Python, RuntimeFile},
};

use crate::{
    catalog::cache_folder,
    display,
    error::{Error, Result},
    input,
};

const VARIABLE: &str = "RASE_PYTHON_RUNTIME";

pub async fn load(sandbox: &Sandbox, offline: bool) -> Result<Python> {
    if let Some(path) = env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from) {
        let file =
            RuntimeFile::at(&path).map_err(|error| input::unreadable(&path, &error, VARIABLE))?;
        return compile(sandbox, &file, &format!("Check {VARIABLE}")).await;
    }
    let cache =
        cache_folder().ok_or_else(|| unavailable("there is no cache. Set RASE_CACHE_DIR"))?;
    let builder = Builder::new(&cache.join("python"));
    // A second process waits here, and then finds the work done.
    let _lock = builder.lock().await.map_err(unavailable)?;
    let file = match builder.built() {
        Some(file) => file,
        None if offline => {
            return Err(unavailable(
                "--offline forbids downloading its builder. Run once without it",
            ));
        }
        None => {
            display::status(
                "Building the Python runtime, once. This downloads componentize-py with pip.",
            );
            builder.build().await.map_err(unavailable)?
        }
    };
    compile(sandbox, &file, "Delete it, and it is built again").await
}

async fn compile(sandbox: &Sandbox, file: &RuntimeFile, remedy: &str) -> Result<Python> {
    let announce = || display::status("Compiling the Python runtime, once.");
    let python = sandbox.load_python(file, announce).await;
    python.map_err(|error| Error::input(format!("{} {error}. {remedy}", file.path.display())))
}

fn unavailable(cause: impl Display) -> Error {
    Error::input(format!(
        "the Python runtime cannot be built: {cause}; or copy python-runtime.wasm from another \
         machine's cache, and name it in {VARIABLE}"
    ))
}
