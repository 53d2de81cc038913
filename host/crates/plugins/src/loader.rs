//! Loads components into a sandbox, under the policy.

use std::time::Duration;

use rase_core::{Digest, Runtime};
use rase_sandbox::{Compiler, Limits, LoadError, Sandbox, WasmTask, World, module::Module};

use crate::{
    Environment,
    builtin::{self, Builtin},
    error::{PluginError, Result},
};

/// The hidden subcommand with which the program compiles a third-party component.
pub const COMPILE_SUBCOMMAND: &str = "compile-component";

/// A larger component takes long enough to compile that the user is told. A task written in Python
/// is that large, because it holds its interpreter.
const SLOW_TO_COMPILE_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Copy)]
pub struct LoadOptions {
    pub limits: Limits,
    /// The maximum time to compile one third-party component.
    pub compile_timeout: Duration,
    /// Whether the user has forbidden downloads. The policy may forbid them too.
    pub offline: bool,
}

pub struct Loader {
    pub(crate) environment: Environment,
    pub(crate) sandbox: Sandbox,
    pub(crate) options: LoadOptions,
    /// The Python runtime that the user or a stored run names. If there is none, the tasks decide.
    pub(crate) runtime: Option<Runtime>,
}

impl Loader {
    pub fn new(environment: &Environment, options: LoadOptions) -> Result<Self> {
        let compiled = environment.cache.open()?.map(|root| root.join("components"));
        let sandbox = Sandbox::new(options.limits, compiled.as_deref())
            .show_logs(environment.policy.grants("log"));
        Ok(Self { environment: environment.clone(), sandbox, options, runtime: None })
    }

    #[must_use]
    pub fn with_runtime(self, runtime: Option<Runtime>) -> Self {
        Self { runtime, ..self }
    }

    /// Gives Python no files and a stopped clock, as it had in runs that name no runtime.
    #[must_use]
    pub fn without_files_or_clock(self) -> Self {
        Self { sandbox: self.sandbox.without_files_or_clock(), ..self }
    }

    /// The Python runtime that has been loaded, if one has.
    pub fn loaded_runtime(&self) -> Option<Runtime> {
        self.sandbox.python().map(|python| python.runtime())
    }

    pub fn limits(&self) -> Limits {
        self.options.limits
    }

    /// Loads the tasks of the file `name`, which is a component or, by its extension, Python source.
    pub async fn tasks(&self, name: &str, bytes: &[u8]) -> Result<Vec<WasmTask>> {
        if rase_data::is_script(name) {
            self.environment.check_component(name, Digest::of_bytes(bytes))?;
            let python = self.python(name).await?;
            return self.sandbox.load_script(bytes, python).await.map_err(unusable(name));
        }
        let compiler = self.compiler_for(name, bytes)?;
        self.sandbox.load(bytes, compiler.as_ref()).await.map_err(unusable(name))
    }

    pub(crate) async fn builtin_tasks(&self, name: &str, of: Builtin) -> Result<Vec<WasmTask>> {
        self.sandbox.load(of.bytes, None).await.map_err(unusable(name))
    }

    /// Loads an improver or a skill module. Errors call it `name`. If it is of another world than
    /// `world`, the error ends with `remedy`.
    pub async fn module(
        &self,
        name: &str,
        bytes: &[u8],
        world: World,
        remedy: Option<&str>,
    ) -> Result<Module> {
        self.environment.policy.check_capability("model", name)?;
        let compiler = self.compiler_for(name, bytes)?;
        let loaded = self.sandbox.load_module(bytes, compiler.as_ref(), world).await;
        loaded.map_err(|error| match (&error, remedy) {
            (LoadError::OtherWorld { .. }, Some(remedy)) => {
                PluginError::input(format!("{name} {error}. {remedy}"))
            }
            _ => unusable(name)(error),
        })
    }

    /// Checks the policy, and chooses how to compile. `None` compiles in this process with no
    /// limits, which is safe only for a built-in component.
    fn compiler_for(&self, name: &str, bytes: &[u8]) -> Result<Option<Compiler>> {
        let digest = Digest::of_bytes(bytes);
        self.environment.check_component(name, digest)?;
        if bytes.len() > SLOW_TO_COMPILE_BYTES && !self.sandbox.has_compiled(digest) {
            self.environment.notify(&format!("Compiling {name}, once."));
        }
        match self.environment.program.clone() {
            Some(program) => {
                let time = self.options.compile_timeout;
                Ok(Some(Compiler { program, subcommand: COMPILE_SUBCOMMAND, time }))
            }
            None if builtin::contains(digest) => Ok(None),
            None => Err(PluginError::input(format!(
                "{name} is not built in, so it must be compiled in a process of its own. Give the \
                 path of the rase-host program to `HostBuilder::program`"
            ))),
        }
    }
}

pub(crate) fn unusable(name: impl std::fmt::Display) -> impl Fn(LoadError) -> PluginError {
    move |error| PluginError::input(format!("{name} {error}"))
}
