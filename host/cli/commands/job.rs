//! `run`, `improve` and `resume`.

use std::path::Path;

use rase::{
    Error, FinishedRun, Host, Result,
    spec::{Config, SearchSpec},
};

use super::stoppable_host;
use crate::{
    args::ResumeArgs,
    display::{self, RunResult},
};

pub async fn run(config: Config, resumed: Option<&Path>) -> Result<()> {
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
    match resumed {
        Some(folder) => print(host.resume_with(folder, &config.spec).await, config.json),
        None => print(host.run(&config.spec).await, config.json),
    }
}

pub async fn plan(config: Config) -> Result<()> {
    let plan = stoppable_host(config.policy.as_deref())?.plan(&config.spec).await?;
    if config.json {
        display::json(&display::forecast_json(&plan))
    } else {
        display::result(&display::forecast(&plan))
    }
}

pub async fn improve(file: &Path, config: Config) -> Result<()> {
    let host = stoppable_host(config.policy.as_deref())?;
    print(host.improve(file, &config.spec).await, config.json)
}

pub async fn resume(host: &Host, args: &ResumeArgs) -> Result<()> {
    display::events::enable_if(false, &args.settings.spec);
    print(host.resume(&args.run, &args.settings.spec).await, args.json)
}

/// A run that is incomplete still has a verdict, which is printed before its error.
pub(super) fn print(result: Result<FinishedRun>, json: bool) -> Result<()> {
    let run = match &result {
        Ok(run) => run,
        Err(Error::Incomplete { run, .. }) => run,
        Err(_) => return result.map(drop),
    };
    RunResult::of(&run.history, &run.folder, run.output.as_deref()).print(json)?;
    result.map(drop)
}
