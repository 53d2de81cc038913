//! Analyses stored runs. It needs no model, writes nothing, and never opens `sealed/`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use rase_report::analysis::{Analyses, Analysis, Details};

use crate::{
    error::Result,
    stored::{
        find::{StoredRun, find_runs},
        layout::is_experiment,
        reuse,
    },
};

/// Measures and compares runs. Each path is a run's folder, a folder of runs, or a `summary.json`.
/// With `details`, each analysis goes down to tasks and candidates.
pub fn analyze(paths: &[PathBuf], details: bool) -> Result<Analyses> {
    let mut tests: BTreeMap<_, usize> = BTreeMap::new();
    let mut analysis = |path: &PathBuf| -> Result<Analysis> {
        let found = match StoredRun::read(path)? {
            StoredRun::Summary(summary) => (*summary).into(),
            StoredRun::Journal(history) => {
                if let Some(key) = reuse::sealed_key(&history.setup)
                    .filter(|_| history.phase.sealed_result.is_some())
                {
                    *tests.entry((path.parent().map(Path::to_owned), key)).or_default() += 1;
                }
                Analysis {
                    details: details.then(|| Details::of(&history)),
                    ..Analysis::of(&history)
                }
            }
        };
        Ok(Analysis { run: path.display().to_string(), ..found })
    };
    let (mut runs, mut unread) = (Vec::new(), Vec::new());
    for named in paths {
        let (found, before) = (find_runs(named)?, runs.len());
        for path in &found {
            match analysis(path) {
                Ok(run) => runs.push(run),
                // One damaged run does not hide the others of its folder.
                Err(error) if runs.len() > before || Some(path) != found.last() => {
                    unread.push(format!("a run is left out: {error}"))
                }
                Err(error) => return Err(error),
            }
        }
    }
    let mut all = Analyses::of(runs);
    // The arms of an experiment share a test by design, and its own report allows for that.
    tests.retain(|(folder, _), _| {
        !folder.as_deref().and_then(Path::parent).is_some_and(is_experiment)
    });
    all.warnings.extend(tests.into_values().filter_map(reuse::warning).chain(unread));
    Ok(all)
}
