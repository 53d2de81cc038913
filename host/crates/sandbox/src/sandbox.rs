//! The engine, and loading components into it.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use rase_core::{Digest, JudgeUse};
use wasmtime::{
    Engine, StoreContextMut,
    component::{Component, HasSelf, InstancePre, Linker},
};

use crate::{
    Compiler, Limits, LoadError, MAX_COMPONENT_BYTES, WasmTask, World,
    cache::Cache,
    engine::{engine, python_engine},
    guest::{Guest, root_cause},
    limits::{MAX_HANDLES, MAX_SCRIPT_BYTES},
    module::{About, Module},
    own_interface,
    python::{Linked, Python, RuntimeFile, Wheel, clock, files, scientific},
    task::{
        component::Plugin,
        script::{Script, ScriptFile},
        script_evaluator::ScriptEvaluator,
        script_scorer::ScriptScorer,
    },
    wit::{
        self,
        improver::ImproverPre,
        rase::plugin,
        runtime,
        skill::{SkillPre, rase::plugin::model},
    },
};

pub struct Sandbox {
    engine: Engine,
    /// The linker has every capability. What a world may import is checked before linking.
    linker: Linker<Guest>,
    cache: Option<Cache>,
    limits: Limits,
    shows_logs: bool,
    gives_files_and_clock: bool,
    /// The Python runtime. It is shared with every task, and loaded only when one needs it.
    python: Arc<OnceLock<Python>>,
}

impl Sandbox {
    /// Compiled code is kept in `cache_folder`, if one is given.
    pub fn new(limits: Limits, cache_folder: Option<&Path>) -> Self {
        let engine = engine();
        let mut linker = common_linker(&engine);
        plugin::log::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| &mut guest.log)
            .expect("each interface is linked once");
        plugin::exec::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| &mut guest.exec)
            .expect("each interface is linked once");
        plugin::judge::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| &mut guest.judge)
            .expect("each interface is linked once");
        plugin::probe::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| &mut guest.judge)
            .expect("each interface is linked once");
        (linker.instance("rase:plugin/scientific@1.0.0"))
            .and_then(|mut interface| interface.func_wrap("require", require_scientific))
            .expect("each interface is linked once");
        let cache = cache_folder.and_then(Cache::open);
        Self {
            engine,
            linker,
            cache,
            limits,
            shows_logs: true,
            gives_files_and_clock: true,
            python: Arc::default(),
        }
    }

    /// Sets whether what guests log and print is passed on to `tracing`. By default it is.
    pub fn show_logs(self, shows_logs: bool) -> Self {
        Self { shows_logs, ..self }
    }

    /// Gives Python no files and a stopped clock, as it had in runs that name no runtime.
    pub fn without_files_or_clock(self) -> Self {
        Self { gives_files_and_clock: false, ..self }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Loads a component of the `task` world, and asks it for its tasks. A third-party component
    /// needs a `compiler`: without one, it is compiled in this process with no limits.
    pub async fn load(
        &self,
        bytes: &[u8],
        compiler: Option<&Compiler>,
    ) -> Result<Vec<WasmTask>, LoadError> {
        let digest = Digest::of_bytes(bytes);
        let check_exports = |linked: InstancePre<Guest>| {
            let component = linked.component().component_type();
            let mut exports = component.exports(&self.engine).map(|(name, _)| own_interface(name));
            let has_environments = exports.any(|name| name == Some("environment"));
            if has_environments {
                wit::environment::EnvironmentsPre::new(linked.clone())?;
            }
            Ok((wit::TaskWithProbesPre::new(linked)?, has_environments))
        };
        let ((linked, has_environments), python) =
            self.link(bytes, digest, compiler, World::Task, check_exports).await?;
        let imports = linked.instance_pre().component().component_type();
        let has_import = |wanted| {
            imports.imports(&self.engine).any(|(name, _)| own_interface(name) == Some(wanted))
        };
        let judge_use = JudgeUse { marks: has_import("judge"), probes: has_import("probe") };
        let (limits, is_built_in) = (self.limits, compiler.is_none());
        Plugin {
            linked,
            has_environments,
            digest,
            limits,
            python,
            judge_use,
            is_built_in,
            shows_logs: self.shows_logs,
        }
        .tasks()
        .await
        .map_err(LoadError::Describe)
    }

    /// Loads the tasks, the scorer or the evaluator in a file of Python source.
    pub async fn load_script(
        &self,
        bytes: &[u8],
        python: Python,
    ) -> Result<Vec<WasmTask>, LoadError> {
        let source = str::from_utf8(bytes).ok().filter(|_| bytes.len() <= MAX_SCRIPT_BYTES);
        let source = source.ok_or(LoadError::NotAScript)?.trim_start_matches('\u{feff}').to_owned();
        let (digest, shows_logs) = (Digest::of_bytes(bytes), self.shows_logs);
        let file = ScriptFile { python, source, digest, shows_logs };
        let tasks = match file.uses_sdk() {
            true => Script::tasks(file).await,
            // A scorer may have a helper named `evaluate`, so it is tried first.
            false => match ScriptScorer::tasks(file.clone()).await {
                Err(_) if ScriptEvaluator::is_in(&file) => ScriptEvaluator::tasks(file).await,
                loaded => loaded,
            },
        };
        tasks.map_err(LoadError::Script)
    }

    /// Loads an improver or a skill module. `compiler` is used as in [`Self::load`].
    pub async fn load_module(
        &self,
        bytes: &[u8],
        compiler: Option<&Compiler>,
        world: World,
    ) -> Result<Module, LoadError> {
        let (digest, is_improver) = (Digest::of_bytes(bytes), world == World::Improver);
        let check_exports = |linked: InstancePre<Guest>| match is_improver {
            true => ImproverPre::new(linked.clone()).map(|_| linked),
            false => SkillPre::new(linked.clone()).map(|_| linked),
        };
        let (linked, python) = self.link(bytes, digest, compiler, world, check_exports).await?;
        let module = Module {
            linked,
            limits: self.limits,
            shows_logs: self.shows_logs,
            python,
            digest,
            about: About::default(),
        };
        Ok(Module {
            about: module.describe(is_improver).await.map_err(LoadError::Describe)?,
            ..module
        })
    }

    /// Compiles a component, checks its imports and links it. Also returns the shared slot of the
    /// Python runtime, if the component imports `exec`.
    async fn link<T>(
        &self,
        bytes: &[u8],
        digest: Digest,
        compiler: Option<&Compiler>,
        wanted: World,
        check_exports: impl FnOnce(InstancePre<Guest>) -> wasmtime::Result<T>,
    ) -> Result<(T, Option<Arc<OnceLock<Python>>>), LoadError> {
        let component = match self.cached(digest) {
            Some(component) => component,
            None => self.compile(&self.engine, bytes, digest, compiler).await?,
        };
        let component_type = component.component_type();
        let imports = Vec::from_iter(component_type.imports(&self.engine).map(|(name, _)| name));
        let exports = Vec::from_iter(component_type.exports(&self.engine).map(|(name, _)| name));
        let newer = imports.iter().chain(&exports).copied().find_map(newer_contract);
        if let Some(found) = World::of(exports).filter(|found| *found != wanted) {
            return Err(LoadError::OtherWorld { found, wanted });
        }
        // A later 1.x loads if it needs nothing new.
        let linked = match imports.iter().find(|name| !wanted.grants(name)) {
            Some(name) => Err(LoadError::Ungranted((*name).to_owned(), wanted)),
            None => (self.linker.instantiate_pre(&component).and_then(check_exports))
                .map_err(|error| LoadError::Unfit(root_cause(&error), wanted)),
        };
        let linked = linked.map_err(|error| newer.map_or(error, LoadError::NewerContract))?;
        let uses_exec = imports.iter().any(|name| own_interface(name) == Some("exec"));
        Ok((linked, uses_exec.then(|| self.python.clone())))
    }

    /// Loads the Python runtime, after which tasks that import `exec` can run. `announce` is called
    /// first if the runtime has to be compiled, which is slow.
    pub async fn load_python(
        &self,
        file: &RuntimeFile,
        announce: impl FnOnce(),
    ) -> Result<Python, LoadError> {
        if let Some(loaded) = self.python.get() {
            return Ok(loaded.clone());
        }
        let engine = python_engine();
        let component = match self.cached_in(&engine, file.digest) {
            Some(component) => component,
            None => {
                let bytes =
                    std::fs::read(&file.path).ok().filter(|b| Digest::of_bytes(b) == file.digest);
                let bytes =
                    bytes.ok_or_else(|| LoadError::NotARuntime("it has changed".to_owned()))?;
                announce();
                self.compile(&engine, &bytes, file.digest, None).await?
            }
        };
        let mut linker = common_linker(&engine);
        runtime::rase::plugin::relay::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| {
            &mut guest.relay
        })
        .expect("each interface is linked once");
        if self.gives_files_and_clock {
            linker.allow_shadowing(true);
            (files::add_to_linker(&mut linker).and_then(|()| clock::add_to_linker(&mut linker)))
                .expect("shadowing is allowed");
        }
        let linked = linker.instantiate_pre(&component).and_then(runtime::RuntimePre::new);
        let linked = linked.map_err(|error| LoadError::NotARuntime(root_cause(&error)))?;
        Ok(self.keep_python(Linked::Default(linked), file.digest))
    }

    /// Loads the scientific runtime in place of the default one. It needs a cache. `announce` is
    /// told of each slow step.
    pub async fn load_scientific_python(
        &self,
        wheel: &Wheel,
        compiler: &Compiler,
        announce: impl Fn(&str),
    ) -> Result<Python, LoadError> {
        let cache = self.cache.as_ref().ok_or(LoadError::NotCached)?;
        let runtime = scientific::Runtime::load(wheel, cache, compiler, announce).await?;
        Ok(self.keep_python(Linked::Scientific(Arc::new(runtime)), scientific::digest()))
    }

    /// The runtime that is loaded. A sandbox has only one.
    pub fn python(&self) -> Option<&Python> {
        self.python.get()
    }

    fn keep_python(&self, linked: Linked, digest: Digest) -> Python {
        self.python.get_or_init(|| Python::new(linked, digest, self.limits)).clone()
    }

    pub fn has_compiled(&self, digest: Digest) -> bool {
        self.cached(digest).is_some()
    }

    fn cached(&self, digest: Digest) -> Option<Component> {
        self.cached_in(&self.engine, digest)
    }

    fn cached_in(&self, engine: &Engine, digest: Digest) -> Option<Component> {
        self.cache.as_ref()?.get(engine, digest)
    }

    async fn compile(
        &self,
        engine: &Engine,
        bytes: &[u8],
        digest: Digest,
        compiler: Option<&Compiler>,
    ) -> Result<Component, LoadError> {
        check_header(bytes)?;
        let damaged = |error| LoadError::Damaged(root_cause(&error));
        let code = match compiler {
            Some(compiler) => compiler.compile(bytes).await?,
            None => {
                let (engine, bytes) = (self.engine.clone(), bytes.to_vec());
                let compiled =
                    tokio::task::spawn_blocking(move || engine.precompile_component(&bytes));
                let compiled =
                    compiled.await.map_err(|error| LoadError::CompilerDied(error.to_string()))?;
                compiled.map_err(damaged)?
            }
        };
        if let Some(cache) = &self.cache {
            cache.put(&self.engine, digest, &code);
        }
        // SAFETY: `code` is what this program's own compiler has just made.
        #[allow(unsafe_code)]
        let from_memory = || unsafe { Component::deserialize(engine, &code) }.map_err(damaged);
        self.cached_in(engine, digest).map_or_else(from_memory, Ok)
    }
}

pub fn check_header(bytes: &[u8]) -> Result<(), LoadError> {
    match bytes {
        _ if bytes.len() > MAX_COMPONENT_BYTES => Err(LoadError::TooLarge),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => Err(LoadError::CoreModule),
        [0, b'a', b's', b'm', ..] => Ok(()),
        _ => Err(LoadError::NotWasm),
    }
}

fn require_scientific(mut store: StoreContextMut<Guest>, (id,): (String,)) -> wasmtime::Result<()> {
    let tasks = &mut store.data_mut().scientific_tasks;
    // A guest may call this without end, so only a hash of each id is kept, and only so many.
    if tasks.len() < MAX_HANDLES {
        tasks.insert(Digest::of_bytes(id));
    }
    Ok(())
}

fn common_linker(engine: &Engine) -> Linker<Guest> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker).expect("each interface is linked once");
    model::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)
        .expect("each interface is linked once");
    linker
}

/// The version of one of this project's interfaces, if it is later than this host's.
fn newer_contract(interface: &str) -> Option<String> {
    let (_, version) = interface.strip_prefix("rase:plugin/")?.split_once('@')?;
    (version != "1.0.0" && !version.starts_with("0.")).then(|| version.to_owned())
}
