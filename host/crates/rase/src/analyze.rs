//! Analyses stored runs. It needs no model, writes nothing, and never opens `sealed/`.

use std::{collections::BTreeMap, path::PathBuf};

use rase_report::analysis::{Analyses, Analysis, Details};

use crate::{
    error::Result,
    stored::{
        find::{StoredRun, find_runs},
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
                if history.phase.sealed_result.is_some()
                    && let Some(key) = reuse::sealed_key(&history.setup)
                    && let Some(folder) = reuse::counted_folder(path)
                {
                    *tests.entry((folder, key)).or_default() += 1;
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
    all.warnings.extend(tests.into_values().filter_map(reuse::warning).chain(unread));
    Ok(all)
}
