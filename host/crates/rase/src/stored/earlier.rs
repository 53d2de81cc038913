//! What lets work go on exactly as a stored run began it, though this version would choose otherwise.

use rase_data::RowOptions;
use rase_plugins::{Catalog, Loader, builtin};
use rase_record::{RunFolder, Setup};
use rase_sandbox::WasmTask;

use super::components;
use crate::error::Result;

/// The first version of the loop whose runs flatten nested rows, and know the scorers `math` and `set`.
const FLATTENING_LOOP: u32 = 4;

pub fn reads_literally(setup: &Setup) -> bool {
    setup.loop_version < FLATTENING_LOOP
}

/// Adds to `options` the choices that the run's version made for itself.
pub fn row_options(setup: &Setup, mut options: RowOptions) -> RowOptions {
    let scorer = setup.tasks.first().map(|task| task.id.clone());
    if let Some(data) = &setup.data
        && reads_literally(setup)
        && scorer.as_deref() != Some("molecules")
    {
        let target = Some(data.target_field.clone()).filter(|name| !name.is_empty());
        options.scorer = options.scorer.or(scorer);
        options.target_field = options.target_field.or(target);
        options.is_literal = true;
    }
    options
}

/// Puts the run's own copy in place of each built-in task that this host has changed or dropped,
/// and adds its copies of Python source.
pub async fn restore_built_in_tasks(
    catalog: &mut Catalog,
    loader: &Loader,
    folder: &RunFolder,
    setup: &Setup,
    has_plugins: bool,
) -> Result<()> {
    for frozen in setup.all_tasks() {
        let loaded = catalog.task(&frozen.id).map(WasmTask::digest);
        let was_built_in = loaded.map_or(!has_plugins, builtin::contains);
        let is_script = loaded.is_none() && folder.has(&RunFolder::script_name(frozen.component));
        if (was_built_in || is_script) && loaded != Some(frozen.component) {
            let bytes = components::require(folder, frozen.component)?;
            catalog.replace(loader, &components::file_name(&bytes), bytes).await?;
        }
    }
    Ok(())
}
