//! Describes a component: its digest, what it imports and what it offers.

use std::path::Path;

use rase_core::{Digest, TaskInfo};
use rase_sandbox::{World, module::About};

use crate::{
    Loader, contents::Contents, error::Result, loader::unusable, lock::read_component,
    outline::Outline,
};

/// What a component's bytes say. None of it is run, so an operator can read this before the policy
/// allows the component.
pub struct Inspection {
    pub digest: Digest,
    pub bytes: usize,
    pub capabilities: Vec<String>,
    pub world: Option<World>,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

pub fn inspect(file: &Path) -> Result<Inspection> {
    let bytes = read_component(file)?;
    if rase_data::is_script(file) {
        // Source shows its other needs only when it is run.
        let (capabilities, (imports, exports)) = (vec!["exec".to_owned()], Default::default());
        let (digest, bytes, world) = (Digest::of_bytes(&bytes), bytes.len(), Some(World::Task));
        return Ok(Inspection { digest, bytes, capabilities, world, imports, exports });
    }
    let outline = Outline::of(&bytes).map_err(unusable(file.display()))?;
    Ok(Inspection {
        digest: Digest::of_bytes(&bytes),
        bytes: bytes.len(),
        capabilities: outline.capabilities(),
        world: outline.world(),
        imports: outline.imports,
        exports: outline.exports,
    })
}

/// What a component says of itself when it is run.
pub struct Description {
    pub tasks: Vec<TaskInfo>,
    /// Present if the component is an improver or a skill module.
    pub module: Option<About>,
}

pub async fn describe(loader: &Loader, file: &Path) -> Result<Description> {
    let Contents { catalog, mut modules } = Contents::load(loader, file).await?;
    Ok(Description {
        tasks: catalog.tasks().map(|task| task.info().clone()).collect(),
        module: modules.pop().map(|(module, _)| module.about),
    })
}
