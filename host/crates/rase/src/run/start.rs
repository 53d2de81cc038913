//! Starts a new run: prepares it, creates its folder, and executes it.

use std::path::Path;

use rase_engine::RunError;
use rase_record::{Chain, RunFolder};
use rase_report::Files;

use super::session::{Resumption, Session};
use crate::{
    FinishedRun,
    error::{Error, Result},
    host::Host,
    job::{self, Job, Prepared},
    output::OutputFile,
    spec::RunSpec,
    stored::{self, launch},
};

impl Host {
    /// Evolves a skill, a harness or a program, and tests the result on sealed instances.
    pub async fn run(&self, spec: &RunSpec) -> Result<FinishedRun> {
        self.start(Job::Search, spec, None).await
    }

    /// Scores one skill, or compares two on the same instances.
    pub async fn evaluate(&self, spec: &RunSpec) -> Result<FinishedRun> {
        self.start(Job::Evaluate, spec, None).await
    }

    /// Revises the text in `file` under a frozen judge. The file itself is never changed.
    pub async fn improve(&self, file: &Path, spec: &RunSpec) -> Result<FinishedRun> {
        self.start(Job::Improve(file), spec, None).await
    }

    /// The run's folder is `path`, or else a new one in the spec's `log_dir`.
    pub(crate) async fn start(
        &self,
        job: Job<'_>,
        spec: &RunSpec,
        path: Option<&Path>,
    ) -> Result<FinishedRun> {
        let Prepared { setup, launch, components, resources } =
            self.until_cancelled(job::prepare(self, job, spec)).await?;
        let output = launch.out.clone().map(OutputFile::of_new_run);
        let launch = launch::to_text(&launch, self.policy_file())?;
        let fill = |folder: &RunFolder| {
            folder.write(launch::FILE, launch)?;
            for bytes in components.into_values() {
                folder.write(&stored::components::file_name(&bytes), bytes)?;
            }
            let mut journal = folder.journal(Chain::Main, |_| Ok(()))?;
            journal.append(setup.started())?;
            Ok(journal.sync()?)
        };
        let prefix = if job == Job::Evaluate { "eval" } else { "run" };
        let folder = match path {
            Some(path) => RunFolder::create_at(path, fill),
            None => RunFolder::create(&spec.run.log_dir(), prefix, fill),
        };
        let folder =
            &folder.map_err(|error| Error::failed(format!("{error}. Choose another --log-dir")))?;
        let mut files = Files::new(folder, setup);
        let journal =
            folder.journal(Chain::Main, |entry| files.apply(entry)).map_err(RunError::from)?;
        self.reporter().run_started(files.history(), resources.sampler.row_counts(), folder.path());
        let resumption = Resumption::default();
        Session { folder, files, journal, resources, output, resumption }.execute(self).await
    }
}
