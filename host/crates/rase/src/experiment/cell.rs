//! Takes one cell from wherever it stands to its end.

use std::path::Path;

use rase_core::text::shell_word;
use rase_data::is_absent;
use rase_record::ImproverVersion;
use rase_report::experiment::{Cell, CellRecord, Ending, RunRecord};
use serde_json::json;

use super::Experiment;
use crate::{
    error::{Error, Result},
    job::Job,
    spec::{Key, RunSpec, takes},
    stored::{self, launch},
};

impl Experiment {
    /// Runs or resumes the cell with this number, from 0. Fails if another process is working on it.
    pub async fn run_cell(&self, number: usize) -> Result<()> {
        let cell = self.cell(number)?;
        self.create_folder()?;
        let _lock = self.folder.lock(number)?;
        let (design, file) = (self.design(), &self.plan.file);
        self.measure(cell, &design.name_of(cell), file.spec_of(cell)).await?;
        let record = CellRecord::read(design, cell, &self.folder);
        for (start, runs) in (1..).zip(&record.recursion_runs) {
            for (run, improver) in runs.iter().zip(record.run.improvers.iter().flatten()) {
                let spec = self.with_improver(file.recursion_spec_of(cell, start), improver)?;
                self.measure(cell, &run.name, spec).await?;
            }
        }
        Ok(())
    }

    fn with_improver(&self, mut spec: RunSpec, improver: &ImproverVersion) -> Result<RunSpec> {
        if self.plan.has_python_improver {
            spec.search.improver = Some(self.folder.write_input(&improver.prompt, "py")?);
        } else {
            spec.search.improver_text = Some(self.folder.write_input(&improver.prompt, "md")?);
        }
        Ok(spec)
    }

    /// A run that fails is no error, as long as its last champion can be tested in its place.
    async fn measure(&self, cell: Cell, name: &str, mut spec: RunSpec) -> Result<()> {
        let read_record = || {
            let record = CellRecord::read(self.design(), cell, &self.folder);
            record.runs().find(|run| run.name == name).cloned().unwrap_or_default()
        };
        let mut run = read_record();
        if run.is_over() {
            self.host.reporter().notice(&format!("{name} has finished."));
            return Ok(());
        }
        if run.outcome.is_none() && !run.is_unusable {
            let result = self.start_or_resume(name, &spec).await;
            run = read_record();
            match result {
                Err(error) if error.is_cancelled() || error.is_bad_input() => return Err(error),
                Err(error) if !run.has_folder => return Err(error),
                Err(error) => self.host.reporter().notice(&format!("{name} failed: {error}")),
                Ok(()) => {}
            }
        }
        if let Some((test_name, champion)) = run.untested.take() {
            spec.artifact.challenger = Some(if self.plan.evolves_code {
                self.folder.write_input(&champion.text, "py")?
            } else {
                self.folder.write_input(&json!(champion).to_string(), "json")?
            });
            self.start_or_resume(&test_name, &spec).await?;
            run = read_record();
        }
        match run {
            RunRecord { ending: Ending::Lost, cause, .. } => {
                Err(Error::failed(format!("{name} has no measure: {}", cause.unwrap_or_default())))
            }
            _ => Ok(()),
        }
    }

    async fn start_or_resume(&self, name: &str, spec: &RunSpec) -> Result<()> {
        let (host, path) = (&self.host, self.folder.runs().join(name));
        host.reporter().cell_run_began(name);
        let result = if is_absent(&path) {
            Box::pin(host.start(Job::Search, spec, Some(&path))).await
        } else {
            self.check_policy(&path)?;
            Box::pin(host.resume(&path, &connection_of(spec))).await
        };
        match result {
            Ok(run) => host.reporter().cell_run_finished(&run.history, &run.folder),
            // The cell is what the user resumes, and not its run.
            Err(Error::Stopped { cause, .. }) => return Err(*cause),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The policy that a cell's first run was started under must bind its later runs too.
    fn check_policy(&self, run: &Path) -> Result<()> {
        let recorded = || launch::read(&stored::open(run).ok()?).ok()??.policy;
        match recorded().filter(|_| self.host.policy_file().is_none()) {
            Some(file) => Err(Error::input(format!(
                "this cell was started under a policy. Give `--policy {}` again",
                shell_word(&file)
            ))),
            None => Ok(()),
        }
    }
}

/// Since a run began, the file may have been given another server or a longer timeout.
fn connection_of(spec: &RunSpec) -> RunSpec {
    let mut changes = RunSpec::default();
    let is_connection =
        |key: &&Key| key.is_for_a_model() && takes::resume(key) && !spec.model.dry_run;
    Key::all().filter(is_connection).for_each(|key| key.copy(spec, &mut changes));
    changes.model.request_timeout = Some(spec.model.request_timeout());
    changes.model.retries = Some(spec.model.retries());
    changes
}
