//! Finds, downloads and loads the scientific runtime.

use std::{env, fmt::Display, path::PathBuf, time::Duration};

use rase_sandbox::{
    Compiler,
    python::{Python, Wheel},
};

use crate::{
    COMPILE_SUBCOMMAND, Loader,
    error::{PluginError, Result},
};

const VARIABLE: &str = "RASE_SCIENTIFIC_RUNTIME";
/// Its code is far larger than any component's, and takes minutes on every machine.
const MIN_COMPILE_TIME: Duration = Duration::from_secs(30 * 60);

impl Loader {
    pub(crate) async fn scientific_python(&self) -> Result<Python> {
        let environment = &self.environment;
        let program = environment.program.clone().ok_or_else(|| {
            PluginError::input(
                "the scientific runtime must be compiled in a process of its own. Give the path \
                 of the rase-host program to `HostBuilder::program`",
            )
        })?;
        let wheel = Wheel::new(&environment.cache.require()?.join("python"));
        // A second process waits here, and then finds the work done.
        let _lock = wheel.lock().await.map_err(unavailable)?;
        if !wheel.is_present() {
            self.fetch(&wheel).await?;
        }
        let time = self.options.compile_timeout.max(MIN_COMPILE_TIME);
        let compiler = Compiler { program, subcommand: COMPILE_SUBCOMMAND, time };
        let announce = |step: &str| environment.notify(step);
        let python = self.sandbox.load_scientific_python(&wheel, &compiler, announce).await;
        python.map_err(|error| PluginError::input(format!("{} {error}", wheel.path().display())))
    }

    async fn fetch(&self, wheel: &Wheel) -> Result<()> {
        let environment = &self.environment;
        let named = env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        if let Some(file) = named.or_else(|| environment.bundled(Wheel::FILE_NAME)) {
            return wheel.install(&file).map_err(unavailable);
        } else if self.options.offline {
            return Err(unavailable("--offline forbids downloading it"));
        } else if environment.policy.forbids_downloads() {
            return Err(unavailable("the policy forbids downloading it"));
        }
        environment.notify("Downloading the scientific runtime (98 MB) with pip, once.");
        let progress = |percent| environment.notify(&format!("Downloaded {percent}%."));
        wheel.download(progress).await.map_err(unavailable)
    }
}

fn unavailable(cause: impl Display) -> PluginError {
    PluginError::input(format!(
        "the scientific runtime cannot be installed: {cause}. To install it from a file, run `pip \
         download --no-deps {}` on any machine, and name the file in {VARIABLE}",
        Wheel::REQUIREMENT
    ))
}
