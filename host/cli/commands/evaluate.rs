//! `eval`, with its checks for CI.

use rase::{
    Error, Result, RunSpec,
    record::replace_file,
    report::checks::{self, Thresholds},
    spec::Config,
};

use super::{job, stoppable_host};
use crate::{args::EvalArgs, display::RunResult};

pub async fn evaluate(config: Config, args: &EvalArgs) -> Result<()> {
    let (host, spec) = (stoppable_host(config.policy.as_deref())?, &config.spec);
    if args.fail_on.is_some() && args.against.is_none() && !has_two_sides(spec) {
        return Err(Error::input(
            "--fail-on needs a comparison. Give two skills, or a stored evaluation as --against",
        ));
    }
    let evaluated = match (&args.against, &args.resume) {
        (Some(folder), _) => {
            host.evaluate_against(spec, folder).await.map(|(run, stored)| (run, Some(stored)))
        }
        (_, Some(folder)) => host.resume_with(folder, spec).await.map(|run| (run, None)),
        (None, None) => host.evaluate(spec).await.map(|run| (run, None)),
    };
    let (run, stored) = match evaluated {
        Ok(evaluated) => evaluated,
        Err(error) => return job::print(Err(error), config.json),
    };

    let summary = run.summary();
    let comparison = stored.as_ref().map(|stored| (stored.result, stored.outcome));
    let comparison = comparison.or(summary.latest.sealed.zip(summary.latest.outcome));
    let thresholds =
        Thresholds { fail_on_regression: args.fail_on.is_some(), min_score: args.fail_under };
    let is_checked = args.fail_on.is_some() || args.fail_under.is_some() || args.junit.is_some();
    let checks = if is_checked { thresholds.check(&summary, comparison) } else { Vec::new() };
    RunResult::of_evaluation(&run.history, &run.folder, stored.as_ref(), &checks)
        .print(config.json)?;
    if let Some(file) = &args.junit {
        replace_file(file, checks::junit(&run.history, &checks))
            .map_err(|error| Error::failed(format!("{error}. Check --junit")))?;
    }
    match checks.iter().find(|check| !check.passed) {
        Some(check) => Err(Error::failed(format!("a check did not pass: {}", check.finding))),
        None => Ok(()),
    }
}

/// A lone skill with a module is scored both without the module and with it.
fn has_two_sides(RunSpec { artifact, .. }: &RunSpec) -> bool {
    let given = [&artifact.skill, &artifact.harness, &artifact.prompts];
    artifact.skill_module.is_some() || given.iter().any(|files| files.len() > 1)
}
