//! Loads what makes a run's candidates and what answers its instances: from a spec for a new run,
//! and from the stored components for an old one.

use std::{borrow::Cow, collections::BTreeMap, path::Path, sync::Arc};

use rase_core::{Digest, TaskSet, text::one_line};
use rase_engine::{Guests, strategies};
use rase_plugins::{ComponentBytes, Loader, builtin, read_component};
use rase_record::{Executor, FrozenModule, Pipeline, ProposerKind, RunFolder};
use rase_sandbox::{WasmTask, World, module::Module};

use crate::{
    error::{Error, Result},
    host::Host,
    spec::{ArtifactSpec, SearchSpec},
    stored::components,
};

/// A component gets the calls that it asks for, up to this many. A setting may give more.
const MAX_DEFAULT_CALLS: u32 = 16;
const DEFAULT_HARNESS_CALLS: u32 = 3;

#[derive(Default)]
pub struct LoadedPipeline {
    /// What the run records of it.
    pub frozen: Pipeline,
    pub guests: Guests,
    pub components: BTreeMap<Digest, ComponentBytes>,
    module_needs_python: bool,
    python: Option<Digest>,
}

pub fn check_strategy(id: &str) -> Result<()> {
    if strategies().iter().any(|known| known.id == id) {
        return Ok(());
    }
    let known = Vec::from_iter(strategies().iter().map(|known| known.id.as_str())).join(", ");
    Err(Error::input(format!(
        "there is no strategy `{}`. Choose from {known}, or give a file to --improver",
        one_line(id)
    )))
}

impl LoadedPipeline {
    pub(super) fn new(frozen: Pipeline) -> Self {
        Self { frozen, ..Self::default() }
    }

    /// Loads the pipeline that a stored run recorded.
    pub async fn restore(
        host: &Host,
        loader: &Loader,
        folder: &RunFolder,
        frozen: &Pipeline,
    ) -> Result<Self> {
        if let ProposerKind::Strategy { id } = &frozen.proposing {
            check_strategy(id)?;
        }
        let mut pipeline = Self::new(frozen.clone());
        for module in frozen.modules() {
            let name = RunFolder::component_name(module.component);
            let bytes = components::require(folder, module.component)?;
            let is_skill = frozen.solving.module() == Some(module);
            let world = if is_skill { World::Skill } else { World::Improver };
            pipeline.install(loader.module(&name, &bytes, world, None).await?, world);
        }
        pipeline.load_python(host, loader).await?;
        Ok(pipeline)
    }

    /// Chooses how an artifact answers an instance.
    pub(super) async fn choose_executor(
        &mut self,
        loader: &Loader,
        spec: &ArtifactSpec,
        is_program: bool,
    ) -> Result<()> {
        let calls = spec.calls_per_instance;
        self.frozen.solving = if let Some(path) = &spec.skill_module {
            let (module, default_calls) = self.load_module(loader, path, World::Skill).await?;
            Executor::Module { module, calls: calls.unwrap_or(default_calls.max(1)) }
        } else if !spec.harness.is_empty() {
            Executor::Harness { calls: calls.unwrap_or(DEFAULT_HARNESS_CALLS) }
        } else if calls.is_some() {
            return Err(Error::input(
                "--calls-per-instance is for a --skill-module, a --harness or an environment. Leave it out",
            ));
        } else if !spec.prompts.is_empty() {
            Executor::Application
        } else if is_program {
            Executor::Program
        } else {
            Executor::Model
        };
        Ok(())
    }

    /// Chooses how candidates are made. If `spec` names no way, the current one stays.
    pub(super) async fn choose_proposer(
        &mut self,
        loader: &Loader,
        spec: &SearchSpec,
        candidates: u16,
    ) -> Result<()> {
        self.frozen.proposing = match (&spec.improver, &spec.strategy) {
            (Some(path), _) if path.extension().is_some_and(|extension| extension == "py") => {
                ProposerKind::Script {
                    source: rase_data::read_code(path, "--improver", Some("improve"))?,
                    calls: spec.improver_calls.unwrap_or(2 * u32::from(candidates)),
                }
            }
            (Some(path), _) => {
                let (module, calls) = self.load_module(loader, path, World::Improver).await?;
                ProposerKind::Component { module, calls: spec.improver_calls.unwrap_or(calls) }
            }
            (None, Some(id)) if *id == strategies()[0].id => ProposerKind::Debate,
            (None, Some(id)) => ProposerKind::Strategy { id: id.clone() },
            (None, None) => return Ok(()),
        };
        Ok(())
    }

    /// Loads the Python runtime, if any part of the pipeline needs it.
    pub(super) async fn load_python(&mut self, host: &Host, loader: &Loader) -> Result<()> {
        let (user, calls_model) = match &self.frozen {
            Pipeline { solving: Executor::Harness { .. }, .. } => ("the harness", true),
            Pipeline { proposing: ProposerKind::Script { .. }, .. } => ("the improver", true),
            Pipeline { solving: Executor::Agent { runs_scripts: true, .. }, .. } => {
                ("the skill's script", false)
            }
            _ if self.module_needs_python => ("the skill module", true),
            _ => return Ok(()),
        };
        if calls_model {
            host.policy().check_capability("model", user)?;
        }
        let python = loader.python(user).await?;
        self.python = Some(python.digest());
        self.guests.python = Some(Arc::new(python));
        Ok(())
    }

    /// The digest of the Python runtime that the pipeline itself uses.
    pub fn python(&self) -> Option<Digest> {
        self.python
    }

    /// Loads the Python runtime if one of `tasks` needs it. Returns the digest of the runtime that
    /// they or the pipeline use.
    pub async fn python_runtime(
        &self,
        loader: &Loader,
        tasks: &TaskSet<WasmTask>,
    ) -> Result<Option<Digest>> {
        Ok(loader.python_for(tasks.all()).await?.or(self.python))
    }

    /// Loads a file, or the built-in module of that name. Returns its record and its default number
    /// of calls.
    async fn load_module(
        &mut self,
        loader: &Loader,
        path: &Path,
        world: World,
    ) -> Result<(FrozenModule, u32)> {
        let (name, remedy) = (path.display().to_string(), module_choices(world));
        let mut builtins = builtin::IMPROVERS.iter().chain(builtin::SKILL_MODULES);
        // A settings file puts its own folder ahead of a name.
        let is_in_folder = Path::new(".").join(path).parent().is_some_and(Path::is_dir);
        let bytes = match builtins.find(|builtin| is_in_folder && path.ends_with(builtin.name)) {
            _ if path.is_file() => Cow::Owned(read_component(path)?),
            Some(builtin) => Cow::Borrowed(builtin.bytes),
            None => return Err(Error::input(format!("{name} is no file. {remedy}"))),
        };
        let module = loader.module(&name, &bytes, world, Some(&remedy)).await?;
        let (about, component) = (module.about.clone(), module.digest);
        self.components.insert(component, bytes);
        self.install(module, world);
        let frozen = FrozenModule { id: about.id, version: about.version, component };
        Ok((frozen, about.calls.min(MAX_DEFAULT_CALLS)))
    }

    fn install(&mut self, module: Module, world: World) {
        if world == World::Improver {
            self.guests.improver = Some(Arc::new(module));
        } else {
            self.module_needs_python = module.needs_python();
            self.guests.skill = Some(Arc::new(module));
        }
    }
}

/// Says what the flag for a module of `world` takes.
fn module_choices(world: World) -> String {
    let builtins = Vec::from_iter(builtin::modules(world).iter().map(|builtin| builtin.name));
    let (script, kind) =
        if world == World::Improver { (", a .py file", "improver") } else { ("", "skill") };
    let (flag, builtins) = (world.flag(), builtins.join(", "));
    format!("{flag} takes {builtins}{script}, or one from `rase-host plugin new --kind {kind}`")
}
