//! Continues a stored run from the same settings that started it.

use std::path::Path;

use rase_core::Digest;
use rase_record::Settings;

use crate::{
    FinishedRun,
    error::{Error, Result},
    host::Host,
    job::{self, Job},
    spec::{RunSpec, takes},
    stored::{self, launch},
};

impl Host {
    /// Like [`Host::resume`], but takes the whole `spec` that started the run or the evaluation.
    /// Only what [`takes::resume`] allows may have changed in it.
    pub async fn resume_with(&self, run: &Path, spec: &RunSpec) -> Result<FinishedRun> {
        let folder = stored::open(run)?;
        let (setup, launch) = (folder.setup()?, launch::read(&folder)?);
        let job = if setup.settings.is_evaluation() { Job::Evaluate } else { Job::Search };
        let outline = self.until_cancelled(job::outline(self, job, spec)).await?;
        let Settings { budget, concurrency, tool_form, ref training_bank, .. } = setup.settings;
        let training_bank = training_bank.clone();
        let settings =
            Settings { budget, concurrency, tool_form, training_bank, ..outline.settings };
        let rows = |data: &Option<rase_record::DataSet>| data.as_ref().map(|data| data.digest);
        let tasks = Vec::<Digest>::from_iter(outline.tasks.all().map(|task| task.digest()));
        let differences = [
            (outline.baseline != setup.baseline, "another skill or other prompts"),
            (rows(&outline.data) != rows(&setup.data), "other rows"),
            (
                !setup.all_tasks().map(|task| task.component).eq(tasks),
                "another scorer or other tasks",
            ),
            (launch.is_some_and(|launch| launch.model != spec.model.model), "another model"),
            (settings != setup.settings, "other settings"),
        ];
        if let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) {
            return Err(Error::input(format!(
                "{} was started with {what}. Give what it had, or start a new run",
                run.display()
            )));
        }
        self.resume(run, &spec.clone().retaining(takes::resume)).await
    }
}
