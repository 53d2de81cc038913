//! Loads everything in a file or a folder of components, whatever their worlds.

use std::path::Path;

use rase_sandbox::{World, module::Module};

use crate::{Catalog, Loader, error::Result, lock::read_component, outline};

pub struct Contents {
    pub catalog: Catalog,
    pub modules: Vec<(Module, World)>,
}

impl Contents {
    pub async fn load(loader: &Loader, path: &Path) -> Result<Self> {
        let bytes = path.is_file().then(|| read_component(path)).transpose()?;
        let (catalog, module_files) = match bytes.and_then(|bytes| outline::world_of(&bytes)) {
            None | Some(World::Task) => {
                let catalog = Catalog::load_only(loader, path).await?;
                let skipped = catalog.skipped.clone();
                (catalog, skipped)
            }
            Some(world) => (Catalog::default(), vec![(path.to_owned(), world)]),
        };
        let mut modules = Vec::new();
        for (file, world) in module_files {
            let (name, bytes) = (file.display().to_string(), read_component(&file)?);
            modules.push((loader.module(&name, &bytes, world, None).await?, world));
        }
        Ok(Self { catalog, modules })
    }
}
