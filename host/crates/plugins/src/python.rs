//! Finds, builds and loads the Python runtime.

use std::{env, fmt::Display, path::PathBuf};

use rase_core::{Digest, Runtime};
use rase_data::InputError;
use rase_sandbox::{
    WasmTask,
    python::{Builder, Python, RuntimeFile},
};

use crate::{
    Environment, Loader,
    error::{PluginError, Result},
};

const VARIABLE: &str = "RASE_PYTHON_RUNTIME";

impl Environment {
    /// Finds the runtime without building it. Returns `None` if it would have to be built.
    pub fn find_python(&self) -> Result<Option<RuntimeFile>> {
        let built = || Builder::new(&self.cache.path()?.join("python")).built();
        Ok(self.prebuilt_python()?.or_else(built))
    }

    /// Checks that the tool that builds the runtime may be downloaded.
    pub fn check_may_build_python(&self, offline: bool) -> Result<()> {
        if offline {
            Err(unavailable("--offline forbids downloading its builder. Run once without it"))
        } else if self.policy.forbids_downloads() {
            Err(unavailable("the policy forbids downloading its builder. Use the release archive"))
        } else {
            Ok(())
        }
    }

    /// The runtime that `RASE_PYTHON_RUNTIME` names, or else that of the release archive.
    fn prebuilt_python(&self) -> Result<Option<RuntimeFile>> {
        let named = env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        let read = |path: &PathBuf| {
            RuntimeFile::at(path).map_err(|error| InputError::unreadable(path, &error, VARIABLE))
        };
        let Some(path) = named else {
            return Ok(self.bundled("python-runtime.wasm").as_ref().map(read).transpose()?);
        };
        let file = read(&path)?;
        self.check_component(path.display(), file.digest)?;
        Ok(Some(file))
    }
}

impl Loader {
    /// Loads the runtime, and builds it first if there is none. `user` names what needs it.
    pub async fn python(&self, user: &str) -> Result<Python> {
        let environment = &self.environment;
        environment.policy.check_capability("exec", user)?;
        if let Some(loaded) = self.sandbox.python() {
            return Ok(loaded.clone());
        } else if self.runtime == Some(Runtime::Scientific) {
            return self.scientific_python().await;
        } else if let Some(file) = environment.prebuilt_python()? {
            return self.compile_python(&file, &format!("Check {VARIABLE}")).await;
        }
        let cache = environment.cache.require().map_err(unavailable)?;
        let builder = Builder::new(&cache.join("python"));
        // A second process waits here, and then finds the work done.
        let _lock = builder.lock().await.map_err(unavailable)?;
        let file = match builder.built() {
            Some(file) => file,
            None => {
                let mut message = "Building the Python runtime, once.".to_owned();
                if !builder.has_tool() {
                    environment.check_may_build_python(self.options.offline)?;
                    message += " This downloads componentize-py with pip.";
                }
                environment.notify(&message);
                builder.build().await.map_err(unavailable)?
            }
        };
        self.compile_python(&file, "Delete it, and it is built again").await
    }

    /// Loads the runtime if one of `tasks` needs it, and returns its digest.
    pub async fn python_for<'t>(
        &self,
        tasks: impl IntoIterator<Item = &'t WasmTask>,
    ) -> Result<Option<Digest>> {
        let mut users = Vec::from_iter(tasks.into_iter().filter(|task| task.needs_python()));
        users.sort_by_key(|task| !task.needs_scientific());
        let Some(task) = users.first() else { return Ok(None) };
        let user = format!("task `{}`", task.info().id);
        match self.loaded_runtime().or(self.runtime) {
            Some(Runtime::Default) if task.needs_scientific() => Err(PluginError::input(format!(
                "{user} needs numpy or scipy, and a job has one runtime. Give `--runtime scientific`"
            ))),
            None if task.needs_scientific() => {
                self.environment.policy.check_capability("exec", &user)?;
                Ok(Some(self.scientific_python().await?.digest()))
            }
            _ => Ok(Some(self.python(&user).await?.digest())),
        }
    }

    async fn compile_python(&self, file: &RuntimeFile, remedy: &str) -> Result<Python> {
        let announce = || self.environment.notify("Compiling the Python runtime, once.");
        let python = self.sandbox.load_python(file, announce).await;
        let name = file.path.display();
        python.map_err(|error| PluginError::input(format!("{name} {error}. {remedy}")))
    }
}

fn unavailable(cause: impl Display) -> PluginError {
    PluginError::input(format!(
        "the Python runtime cannot be built: {cause}; or copy python-runtime.wasm from another \
         machine's cache, and name it in {VARIABLE}"
    ))
}
