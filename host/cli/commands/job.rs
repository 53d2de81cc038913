//! `run`, `eval`, `improve` and `resume`.

use std::path::Path;

use rase::{
    Error, FinishedRun, Host, Result,
    spec::{Config, SearchSpec},
};

use super::stoppable_host;
use crate::{args::ResumeArgs, display};

pub async fn run(config: Config) -> Result<()> {
    let host = stoppable_host(config.policy.as_deref())?;
    let SearchSpec { gate, alpha, protect, protect_margin, transfer, sealed_pairs, .. } =
        config.spec.search.clone();
    let of_proof = SearchSpec {
        gate,
        alpha,
        protect,
        protect_margin,
        transfer,
        sealed_pairs,
        ..SearchSpec::default()
    };
    if config.spec.artifact.challenger.is_some() && config.spec.search != of_proof {
        tracing::warn!("--challenger runs no search, so the search's own flags have no effect");
    }
    print(host.run(&config.spec).await, config.json)
}

pub async fn plan(config: Config) -> Result<()> {
    let plan = stoppable_host(config.policy.as_deref())?.plan(&config.spec).await?;
    if config.json {
        display::json(&display::forecast_json(&plan))
    } else {
        display::result(&display::forecast(&plan))
    }
}

pub async fn evaluate(config: Config) -> Result<()> {
    let host = stoppable_host(config.policy.as_deref())?;
    print(host.evaluate(&config.spec).await, config.json)
}

pub async fn improve(file: &Path, config: Config) -> Result<()> {
    let host = stoppable_host(config.policy.as_deref())?;
    print(host.improve(file, &config.spec).await, config.json)
}

pub async fn resume(host: &Host, args: &ResumeArgs) -> Result<()> {
    print(host.resume(&args.run, &args.settings.spec).await, args.json)
}

/// A run that is incomplete still has a verdict, which is printed before its error.
fn print(result: Result<FinishedRun>, json: bool) -> Result<()> {
    let run = match &result {
        Ok(run) => run,
        Err(Error::Incomplete { run, .. }) => run,
        Err(_) => return result.map(drop),
    };
    if json {
        display::json(&display::run_json(&run.history, &run.folder))?;
    } else {
        display::result(&display::run_verdict(&run.history, &run.folder, run.output.as_deref()))?;
    }
    result.map(drop)
}
