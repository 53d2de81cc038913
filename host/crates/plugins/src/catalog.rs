//! A set of loaded tasks: the built-in ones, or the user's.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use rase_core::{ArtifactKind, Digest, Origin, TaskInfo};
use rase_data::InputError;
use rase_sandbox::{WasmTask, World};

use crate::{
    ComponentBytes, Loader, builtin,
    error::{PluginError, Result},
    lock::{Lock, read_component, read_pinned},
    outline,
};

/// What to do when two components have a task with the same id.
#[derive(Clone, Copy, PartialEq)]
enum OnDuplicate {
    Refuse,
    Replace,
}

struct Entry {
    task: WasmTask,
    /// The name of the task's component, for errors.
    component: String,
}

#[derive(Default)]
pub struct Catalog {
    tasks: BTreeMap<String, Entry>,
    components: BTreeMap<Digest, ComponentBytes>,
    /// The improvers and skill modules that were found in a folder, and not loaded.
    pub skipped: Vec<(PathBuf, World)>,
}

impl Catalog {
    /// Loads the components at `paths`, or the built-in tasks if there are none. The built-in
    /// scorers are always loaded.
    pub async fn load(loader: &Loader, paths: &[PathBuf]) -> Result<Self> {
        Self::assemble(loader, paths, OnDuplicate::Refuse).await
    }

    /// Like [`Self::load`], but a task at `paths` replaces a built-in scorer with the same id. A
    /// resumed run needs this, since its own copy of a scorer may be older than this host's.
    pub async fn load_overriding(loader: &Loader, paths: &[PathBuf]) -> Result<Self> {
        Self::assemble(loader, paths, OnDuplicate::Replace).await
    }

    /// Loads only the components at `path`, without the built-in scorers.
    pub(crate) async fn load_only(loader: &Loader, path: &Path) -> Result<Self> {
        let mut catalog = Self::default();
        catalog.add_files(loader, path, OnDuplicate::Refuse).await?;
        Ok(catalog)
    }

    async fn assemble(loader: &Loader, paths: &[PathBuf], rule: OnDuplicate) -> Result<Self> {
        let mut catalog = Self::default();
        let tasks = if paths.is_empty() { builtin::TASKS } else { &[] };
        for &builtin in tasks.iter().chain(builtin::SCORERS) {
            let name = format!("the built-in {}.wasm", builtin.name);
            let tasks = loader.builtin_tasks(&name, builtin).await?;
            catalog.insert(&name, Cow::Borrowed(builtin.bytes), tasks, rule)?;
        }
        for path in paths {
            catalog.add_files(loader, path, rule).await?;
        }
        Ok(catalog)
    }

    async fn add_files(&mut self, loader: &Loader, path: &Path, rule: OnDuplicate) -> Result<()> {
        for file in component_files(path)? {
            let (name, bytes) = (file.display().to_string(), read_component(&file)?);
            // The policy comes first, so that a component that it forbids is not even decoded.
            loader.environment.check_component(&name, Digest::of_bytes(&bytes))?;
            match path.is_dir().then(|| outline::world_of(&bytes)).flatten() {
                Some(world) if world != World::Task => self.skipped.push((file, world)),
                _ => {
                    let tasks = loader.tasks(&name, &bytes).await?;
                    self.insert(&name, bytes.into(), tasks, rule)?;
                }
            }
        }
        Ok(())
    }

    /// Adds the tasks of one component, in place of each component that has one of their ids.
    pub async fn replace(
        &mut self,
        loader: &Loader,
        name: &str,
        bytes: ComponentBytes,
    ) -> Result<()> {
        let tasks = loader.tasks(name, &bytes).await?;
        // The newer component's other tasks go too, or a suite would gain one that its run lacked.
        let replaced = tasks.iter().filter_map(|task| self.task(&task.info().id));
        let replaced = Vec::from_iter(replaced.map(WasmTask::digest));
        self.tasks.retain(|_, entry| !replaced.contains(&entry.task.digest()));
        self.insert(name, bytes, tasks, OnDuplicate::Replace)
    }

    fn insert(
        &mut self,
        name: &str,
        bytes: ComponentBytes,
        tasks: Vec<WasmTask>,
        rule: OnDuplicate,
    ) -> Result<()> {
        self.components.extend(tasks.first().map(|task| (task.digest(), bytes)));
        for task in tasks {
            let (id, digest) = (task.info().id.clone(), task.digest());
            if rule == OnDuplicate::Replace {
                self.tasks.remove(&id);
            }
            let known =
                self.tasks.entry(id.clone()).or_insert(Entry { task, component: name.to_owned() });
            if known.task.digest() != digest {
                return Err(PluginError::input(format!(
                    "both {} and {name} have a task `{id}`. Leave one out, or rename its task",
                    known.component
                )));
            }
        }
        Ok(())
    }

    /// Every task, in the order of their ids, so that the order of loading changes no run.
    pub fn tasks(&self) -> impl Iterator<Item = &WasmTask> {
        self.tasks.values().map(|entry| &entry.task)
    }

    pub fn task(&self, id: &str) -> Option<&WasmTask> {
        self.tasks.get(id).map(|entry| &entry.task)
    }

    /// Finds the scorer with the id `name`, or loads the one in the Python file of that name.
    pub async fn load_scorer(&mut self, loader: &Loader, name: &str) -> Result<WasmTask> {
        if !rase_data::is_script(name) {
            return self.scorer(name);
        }
        let bytes = read_pinned(Path::new(name), "--scorer")?;
        let mut scorers = loader.tasks(name, &bytes).await?;
        scorers.retain(|task| is_scorer(task.info()));
        let [scorer] = &scorers[..] else {
            return Err(PluginError::input(format!(
                "{name} must have one scorer. Give it to --plugins, and choose with --task or --scorer"
            )));
        };
        self.insert(name, bytes.into(), vec![scorer.clone()], OnDuplicate::Replace)?;
        Ok(scorer.clone())
    }

    /// Finds a task that scores the user's rows.
    pub fn scorer(&self, id: &str) -> Result<WasmTask> {
        let scorers = || self.tasks().filter(|task| is_scorer(task.info()));
        scorers().find(|task| task.info().id == id).cloned().ok_or_else(|| {
            let known = task_ids(scorers());
            PluginError::input(format!(
                "there is no scorer `{id}`. Choose from {known}, or give a .py file"
            ))
        })
    }

    /// Returns the components that hold `tasks`.
    pub fn into_components<'t>(
        mut self,
        tasks: impl Iterator<Item = &'t WasmTask>,
    ) -> BTreeMap<Digest, ComponentBytes> {
        tasks.filter_map(|task| self.components.remove_entry(&task.digest())).collect()
    }
}

fn is_scorer(info: &TaskInfo) -> bool {
    info.origin == Origin::Rows && info.kind != ArtifactKind::Document
}

/// Lists the ids of `tasks`, for a message.
pub fn task_ids<'t>(tasks: impl IntoIterator<Item = &'t WasmTask>) -> String {
    tasks.into_iter().map(|task| task.info().id.as_str()).collect::<Vec<_>>().join(", ")
}

fn component_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    Lock::of(path)?.check_all_present()?;
    let unreadable = |error| InputError::unreadable(path, &error, "--plugins");
    let mut files = Vec::new();
    for entry in fs::read_dir(path).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        // macOS leaves a `._name.wasm` beside each file on some drives.
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".wasm") && !name.starts_with('.') {
            files.push(entry.path());
        }
    }
    if files.is_empty() {
        let folder = path.display();
        return Err(PluginError::input(format!("{folder} holds no .wasm file. Check --plugins")));
    }
    files.sort();
    Ok(files)
}
