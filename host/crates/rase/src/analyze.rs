//! Analyses stored runs. It needs no model, writes nothing, and never opens `sealed/`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use rase_report::analysis::{Analyses, Analysis, Details, ExperimentArms};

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
    let (mut runs, mut unread, mut experiments) = (Vec::new(), Vec::new(), BTreeSet::new());
    for named in paths {
        let (found, before) = (find_runs(named)?, runs.len());
        for path in &found {
            let above =
                path.ancestors().nth(2).filter(|above| path != named && is_experiment(above));
            experiments.extend(above.map(Path::to_owned));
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
    for folder in experiments {
        let experiment = folder.display().to_string();
        match crate::experiment::findings(&folder) {
            Ok(found) => all.experiments.push(ExperimentArms { experiment, arms: found.arms }),
            Err(error) => unread.push(format!("an experiment is not grouped by arm: {error}")),
        }
    }
    all.warnings.extend(tests.into_values().filter_map(reuse::warning).chain(unread));
    Ok(all)
}
