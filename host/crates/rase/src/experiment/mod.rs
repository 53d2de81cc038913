//! Experiments, which compare arms over models and seeds.
//!
//! An experiment file holds the settings of a run, with lists of `arms`, `models` and `seeds`. One
//! arm on one model with one seed is a *cell*, which is made of ordinary runs. Cells are
//! independent, so many processes and machines can work in one experiment's folder at once.

mod arms;
mod cell;
mod file;
mod folder;
mod forecast;
mod layer;
mod plan;
mod sbatch;

use std::path::{Path, PathBuf};

use rase_report::experiment::{Cell, CellRecord, Design, Findings};

use self::{file::ExperimentFile, folder::Folder, plan::Plan};
pub use self::{
    forecast::{ASSUMED_SPREAD, Forecast},
    sbatch::SbatchOption,
};
use crate::{
    error::{Error, Result},
    host::Host,
};

#[derive(Debug, Clone, Default)]
pub struct ExperimentOptions {
    /// The experiment's folder. The default is in `results`, and is named after the file.
    pub out: Option<PathBuf>,
    /// Uses a simulated model in every cell.
    pub dry_run: bool,
}

impl ExperimentOptions {
    /// The folder of the experiment in `file`.
    pub fn folder(&self, file: &Path) -> PathBuf {
        let suffix = if self.dry_run { "-simulated" } else { "" };
        let default = || Path::new("results").join(name_of(file) + suffix);
        self.out.clone().unwrap_or_else(default)
    }
}

/// An experiment that has been planned, and may have begun.
pub struct Experiment {
    host: Host,
    plan: Plan,
    folder: Folder,
}

impl Host {
    /// Reads an experiment file, and checks every kind of run in it. No model is called, and nothing
    /// is written. Fails if the folder holds runs of another design.
    pub async fn experiment(&self, file: &Path, options: &ExperimentOptions) -> Result<Experiment> {
        let mut contents = ExperimentFile::read(file)?;
        contents.shared.spec.model.dry_run |= options.dry_run;
        let folder = Folder::at(options.folder(file))?;
        let stored = folder.design()?;
        contents.shared.spec.has_older_defaults =
            stored.is_some_and(|old| old.loop_version.is_none());
        contents.shared.spec.earlier_run = folder.first_run();
        let plan = self.until_cancelled(Plan::new(self, contents, name_of(file))).await?;
        folder.check(&plan.design)?;
        Ok(Experiment { host: self.clone(), plan, folder })
    }
}

impl Experiment {
    pub fn design(&self) -> &Design {
        &self.plan.design
    }

    pub fn forecast(&self) -> &Forecast {
        &self.plan.forecast
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The folder for the output of the processes that run cells.
    pub fn log_folder(&self) -> PathBuf {
        self.folder().join(folder::LOGS)
    }

    /// How many cells this machine should run at a time.
    pub fn default_jobs(&self) -> usize {
        self.plan.default_jobs
    }

    /// The file's `[slurm]` section.
    pub fn sbatch_options(&self) -> &[SbatchOption] {
        &self.plan.file.sbatch_options
    }

    /// Reads the state of a cell, which is numbered from 0, from its runs.
    pub fn read_cell(&self, number: usize) -> Result<CellRecord> {
        Ok(CellRecord::read(self.design(), self.cell(number)?, &self.folder))
    }

    /// Returns the numbers of the cells that have work left.
    pub fn unfinished_cells(&self) -> Vec<usize> {
        let design = self.design();
        let is_unfinished = |cell| !CellRecord::read(design, cell, &self.folder).is_over();
        design
            .cells()
            .enumerate()
            .filter(|(_, cell)| is_unfinished(*cell))
            .map(|(n, _)| n)
            .collect()
    }

    /// Creates the folder, and records the design in it. Running a cell does this too.
    pub fn create_folder(&self) -> Result<()> {
        self.folder.create(self.design())
    }

    /// Runs the unfinished cells one after another, and merges them. A cell that fails is reported
    /// in the findings.
    pub async fn run(&self) -> Result<Findings> {
        for number in self.unfinished_cells() {
            match self.run_cell(number).await {
                Err(error) if error.is_cancelled() || error.is_bad_input() => return Err(error),
                Err(error) => self.host.reporter().notice(&error.to_string()),
                Ok(()) => {}
            }
        }
        self.merge()
    }

    /// Writes `findings.json` and `report.html` from the runs that are there.
    pub fn merge(&self) -> Result<Findings> {
        self.folder.merge(self.design())
    }

    fn cell(&self, number: usize) -> Result<Cell> {
        self.design().cells().nth(number).ok_or_else(|| {
            let last = self.design().cells().count() - 1;
            Error::input(format!("there is no cell {number}. Give --cell from 0 to {last}"))
        })
    }
}

/// Like [`Experiment::merge`], but needs only the experiment's folder.
pub fn merge(folder: &Path) -> Result<Findings> {
    let (folder, design) = open(folder)?;
    folder.merge(&design)
}

/// Like [`merge`], but writes nothing.
pub fn findings(folder: &Path) -> Result<Findings> {
    let (folder, design) = open(folder)?;
    Ok(Findings::of(&design, &folder))
}

/// The folder of the run with this name, in the experiment's `folder`.
pub fn run_folder(folder: &Path, name: &str) -> PathBuf {
    folder.join(crate::stored::layout::EXPERIMENT_RUNS).join(name)
}

fn open(folder: &Path) -> Result<(Folder, Design)> {
    let folder = Folder::at(folder.to_owned())?;
    let design = folder.design()?.ok_or_else(|| {
        let name = folder.path().display();
        Error::input(format!("{name} holds no experiment. Check --out and --dry-run"))
    })?;
    Ok((folder, design))
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
