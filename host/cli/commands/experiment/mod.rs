//! `experiment`. Each cell runs as a process of its own, here or under Slurm.

mod local;
mod slurm;

use std::{
    env,
    ffi::OsString,
    path::{Path, absolute},
};

use rase::{
    Error, Host, Result,
    experiment::{self, Experiment, ExperimentOptions},
    report::experiment::{Ending, Findings},
};
use serde_json::json;

use crate::{args::ExperimentArgs, display};

pub async fn experiment(host: &Host, args: &ExperimentArgs) -> Result<()> {
    let options = ExperimentOptions { out: args.out.clone(), dry_run: args.dry_run };
    if args.merge {
        let folder = options.folder(&args.file);
        return print_findings(&experiment::merge(&folder)?, &folder, args.json);
    }
    let experiment = host.experiment(&args.file, &options).await?;
    if let Some(number) = args.cell {
        return experiment.run_cell(number).await;
    }
    let (cells, folder) = (experiment.unfinished_cells(), experiment.folder());
    if args.plan {
        return print_plan(&experiment, &cells, args.json);
    }
    display::status(display::experiment_plan(&experiment, cells.len()) + "\n");
    experiment.create_folder()?;
    let invocation = Invocation::new(host, args, folder)?;
    if args.slurm {
        let jobs = slurm::submit(&experiment, &invocation, &cells, args.jobs)?;
        let value = json!({ "cells": cells, "jobs": jobs, "folder": folder.to_string_lossy() });
        return if args.json { display::json(&value) } else { display::lines(jobs.lines(folder)) };
    }
    let jobs = args.jobs.map_or(experiment.default_jobs(), usize::from);
    let ran = local::run(host, &experiment, &invocation, &cells, jobs).await;
    ran.inspect_err(|_| display::status("No work is lost. The same command goes on from here."))?;
    print_findings(&experiment.merge()?, folder, args.json)
}

/// The command that does a part of the experiment, from any folder of any machine that shares it.
struct Invocation(Vec<OsString>);

impl Invocation {
    fn new(host: &Host, args: &ExperimentArgs, folder: &Path) -> Result<Self> {
        let program = env::current_exe().map_err(Error::failed)?;
        let word = |path: &Path| absolute(path).map(OsString::from).map_err(Error::input);
        let mut words = vec![program.into(), "experiment".into(), word(&args.file)?];
        words.extend(["--out".into(), word(folder)?]);
        words.extend(args.dry_run.then(|| "--dry-run".into()));
        if let Some(policy) = host.policy_file() {
            words.extend(["--policy".into(), policy.into()]);
        }
        Ok(Self(words))
    }
}

fn print_plan(experiment: &Experiment, unfinished: &[usize], json: bool) -> Result<()> {
    let design = experiment.design();
    let is_finished = |number| unfinished.binary_search(&number).is_err();
    let cells = design.cells().enumerate().map(|(n, cell)| (design.name_of(cell), is_finished(n)));
    if json {
        let cells = cells.map(|(name, finished)| json!({ "name": name, "finished": finished }));
        let (cells, forecast) = (Vec::from_iter(cells), experiment.forecast());
        return display::json(&json!({ "design": design, "forecast": forecast, "cells": cells }));
    }
    let plan = display::experiment_plan(experiment, unfinished.len());
    display::result(&format!("{plan}\n\n{}", display::cells(cells)))
}

/// Fails after printing if a run has no measure.
fn print_findings(findings: &Findings, folder: &Path, json: bool) -> Result<()> {
    if json {
        display::json(&json!(findings))?;
    } else {
        display::result(&display::findings(findings, folder))?;
    }
    let Some(run) = findings.runs.iter().find(|run| run.ending == Ending::Lost) else {
        return Ok(());
    };
    let can_continue = !run.is_unusable && !run.is_over();
    let remedy = if can_continue { ". Start the experiment again to go on with it" } else { "" };
    let cause = run.cause.as_deref().unwrap_or_default();
    Err(Error::failed(format!("{} has no measure: {cause}{remedy}", run.name)))
}
