//! Taking one cell from wherever it stands to its end.

use std::{ffi::OsString, path::Path};

use clap::Parser;
use rase_record::ImproverVersion;
use rase_report::experiment::{Cell, CellRecord, Ending, RunRecord};
use serde_json::json;

use super::{Folder, Plan, layer::Layer};
use crate::{
    cli::{Cli, Command, ModelFlags, ResumeFlags, gist},
    commands, display,
    error::{Error, Result},
    frozen,
    input::is_absent,
};

pub async fn run(plan: &Plan, folder: &Folder, number: usize, policy: Option<&Path>) -> Result<()> {
    let cell = plan.cell(number)?;
    let _lock = folder.lock(number)?;
    let interruption = commands::interruption()?;
    let worker = Worker { plan, folder, policy };
    // A run hears the signal first, and marks its journal.
    tokio::select! {
        biased;
        done = worker.work(cell) => done,
        () = interruption => Err(Error::Interrupted),
    }
}

impl Plan {
    pub fn cell(&self, number: usize) -> Result<Cell> {
        self.design.cells().nth(number).ok_or_else(|| {
            let last = self.design.cells().count() - 1;
            Error::input(format!("there is no cell {number}. Give --cell from 0 to {last}"))
        })
    }
}

struct Worker<'w> {
    plan: &'w Plan,
    folder: &'w Folder,
    policy: Option<&'w Path>,
}

impl Worker<'_> {
    async fn work(&self, cell: Cell) -> Result<()> {
        let Plan { design, file, .. } = self.plan;
        self.measure(cell, &design.name_of(cell), file.layer_of(cell)).await?;
        let record = CellRecord::read(design, cell, self.folder);
        for (start, runs) in (1..).zip(&record.contests) {
            for (run, improver) in runs.iter().zip(record.run.improvers.iter().flatten()) {
                let layer = self.with_improver(file.layer_of_contest(cell, start), improver)?;
                self.measure(cell, &run.name, layer).await?;
            }
        }
        Ok(())
    }

    fn with_improver(&self, layer: Layer, improver: &ImproverVersion) -> Result<Layer> {
        let (flag, extension) =
            if self.plan.has_script { ("improver", "py") } else { ("improver-text", "md") };
        Ok(layer.with(flag, self.folder.input(&improver.prompt, extension)?))
    }

    /// A run that fails is no error, so long as its last champion can stand for it.
    async fn measure(&self, cell: Cell, name: &str, layer: Layer) -> Result<()> {
        let record = || {
            let all = CellRecord::read(&self.plan.design, cell, self.folder);
            all.runs().find(|run| run.name == name).cloned().unwrap_or_default()
        };
        let mut run = record();
        if run.is_over() {
            display::status(format!("{name} has finished."));
            return Ok(());
        }
        if run.outcome.is_none() && !run.is_unusable {
            let ended = self.finish(name, &layer).await;
            run = record();
            match ended {
                Err(error @ (Error::Interrupted | Error::Input(_))) => return Err(error),
                Err(error) if !run.has_folder => return Err(error),
                Err(error) => display::status(format!("{name} failed: {error}")),
                Ok(()) => {}
            }
        }
        if let Some((test, champion)) = run.untested.take() {
            let file = match self.plan.evolves_code {
                true => self.folder.input(&champion.text, "py"),
                false => self.folder.input(&json!(champion).to_string(), "json"),
            };
            self.finish(&test, &layer.with("challenger", file?)).await?;
            run = record();
        }
        match run {
            RunRecord { ending: Ending::Lost, cause, .. } => {
                Err(Error::failed(format!("{name} has no measure: {}", cause.unwrap_or_default())))
            }
            _ => Ok(()),
        }
    }

    /// As for `resume`, the policy that a run was started under binds it still.
    fn check_policy(&self, run: &Path) -> Result<()> {
        match frozen::policy_file_of(run).filter(|_| self.policy.is_none()) {
            Some(file) => Err(Error::input(format!(
                "this cell was started under a policy. Give `--policy {}` again",
                display::quoted(&file)
            ))),
            None => Ok(()),
        }
    }

    async fn finish(&self, name: &str, layer: &Layer) -> Result<()> {
        let path = self.folder.runs().join(name);
        let flags =
            layer.clone().with("log-dir", self.folder.runs()).parse().map_err(Error::input)?;
        display::status(format!("\n{}", display::labelled("Run", name)));
        self.check_policy(&path)?;
        let ended = match is_absent(&path) {
            true => Box::pin(commands::run_at(&flags, &path, self.policy)).await,
            false => {
                Box::pin(commands::resume(&resumption(&path, &flags.session.model)?, self.policy))
                    .await
            }
        };
        ended.map_err(Error::cause)
    }
}

/// The file may have been told of another server since, or given more patience.
fn resumption(run: &Path, model: &ModelFlags) -> Result<ResumeFlags> {
    let words = ["rase-host".into(), "resume".into(), OsString::from(run)];
    let Command::Resume(mut flags) =
        Cli::try_parse_from(words).map_err(|error| Error::failed(gist(&error)))?.command
    else {
        unreachable!("the words name `resume`")
    };
    let moved = &mut flags.moved;
    (moved.endpoint, moved.concurrency) = (model.endpoint.clone(), model.concurrency);
    (moved.request_timeout, moved.retries) = (Some(model.request_timeout), Some(model.retries));
    Ok(*flags)
}
