//! Finds and reads the runs that a path stands for.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use rase_data::{InputError, ParseError, read_text};
use rase_record::{Chain, RunFolder};
use rase_report::{History, analysis::BareSummary};

use super::layout::{EXPERIMENT_RUNS, is_experiment};
use crate::error::{Error, Result};

const SUMMARY: &str = "summary.json";
const SUMMARY_MIB: usize = 64;

/// A run with its journal, or one of which only a summary is left.
pub enum StoredRun {
    Journal(Box<History>),
    Summary(Box<BareSummary>),
}

fn has_journal(folder: &Path) -> bool {
    folder.join(Chain::Main.file()).exists()
}

fn is_run(folder: &Path) -> bool {
    has_journal(folder) || folder.join(SUMMARY).exists()
}

fn runs_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let own = if is_experiment(folder) { &folder.join(EXPERIMENT_RUNS) } else { folder };
    // A run that is still being made has a hidden name.
    let entries = fs::read_dir(own)?.flatten();
    let shown = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let held = |inner: PathBuf| match is_experiment(&inner) && own == folder {
        true => runs_in(&inner).unwrap_or_default(),
        false => Vec::from_iter(is_run(&inner).then_some(inner)),
    };
    Ok(shown.flat_map(|entry| held(entry.path())).collect())
}

/// A run stands for itself, and any other folder for the runs in it and in its experiments.
pub fn find_runs(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() || is_run(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut runs =
        runs_in(path).map_err(|error| InputError::unreadable(path, &error, "the run's name"))?;
    runs.sort();
    if runs.is_empty() {
        return Err(Error::input(format!(
            "{} holds no run. Give a folder with a journal.jsonl or a {SUMMARY}, or a folder of such",
            path.display()
        )));
    }
    Ok(runs)
}

impl StoredRun {
    pub fn read(path: &Path) -> Result<Self> {
        let is_own_file = [SUMMARY, Chain::Main.file()].iter().any(|name| path.ends_with(name));
        let folder = if is_own_file { path.with_file_name(".") } else { path.to_owned() };
        if has_journal(&folder) {
            return Ok(Self::Journal(Box::new(History::read(&RunFolder::open(&folder)?)?)));
        }
        let file = if path.is_dir() { path.join(SUMMARY) } else { path.to_owned() };
        let text = read_text(&file, SUMMARY_MIB, "the run's name")?;
        BareSummary::parse(&text).map(|summary| Self::Summary(Box::new(summary))).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let cause = rase_core::text::clip(cause, 160);
            let remedy = format!("Give a run's folder, or its {SUMMARY}");
            ParseError::at(error.line(), format!("this is no run's summary: {cause}. {remedy}"))
                .in_file(&file)
                .into()
        })
    }
}
