//! Counts the runs of one folder that were tested on the same sealed instances.
//!
//! Each test is another chance of a false `improved`, so the best of many is not what it seems.

use std::path::{Path, PathBuf, absolute};

use rase_core::Digest;
use rase_record::{Chain, RunFolder, Setup};

use super::{find::find_runs, layout::is_experiment};

/// Runs with the same key draw the same sealed instances. A run with no sealed test has none.
pub fn sealed_key(setup: &Setup) -> Option<Digest> {
    let Setup { settings, data, tasks, .. } = setup;
    let tasks = Vec::from_iter(tasks.iter().map(|task| &task.id));
    let source = (data.as_ref().map(|data| data.digest), tasks, settings.level);
    let is_tested =
        !settings.is_evaluation() && !settings.has_one_instance() && !setup.named_model().simulated;
    is_tested.then(|| Digest::of(&(source, settings.sealed_seed)))
}

/// The folder whose runs are counted with `run`. An experiment's run has none, since its arms share a
/// test by design and its own report allows for that.
pub fn counted_folder(run: &Path) -> Option<PathBuf> {
    let folder = absolute(run).ok()?.parent()?.to_owned();
    (!folder.parent().is_some_and(is_experiment)).then_some(folder)
}

/// The warning for `count` runs with one key, if they are several.
pub fn warning(count: usize) -> Option<String> {
    (count > 1).then(|| {
        format!(
            "{count} runs in this folder were tested on the same instances, and each had its \
             own chance of a false gain. Confirm the best of them on new rows, or on generated \
             tasks with another --sealed-seed."
        )
    })
}

/// The warning for the run in the folder `run`, which counts it and the runs beside it.
pub fn warning_for(run: &Path, setup: &Setup) -> Option<String> {
    let key = sealed_key(setup)?;
    let runs = find_runs(&counted_folder(run)?).ok()?;
    let opened = runs.iter().filter_map(|run| RunFolder::open(run).ok());
    let tested = opened.filter(|folder| folder.size(Chain::Sealed.file()) > 0);
    let setups = tested.filter_map(|folder| folder.setup().ok());
    warning(setups.filter(|setup| sealed_key(setup) == Some(key)).count())
}
