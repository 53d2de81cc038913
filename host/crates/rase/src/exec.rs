//! Runs a Python script in the sandbox that model-written code gets.

use std::path::Path;

use rase_core::{Fault, Limit};
use rase_data::read_python;
use rase_sandbox::python::{Failure, Input};
use serde::Serialize;
use tokio::io::AsyncRead;

use crate::{
    error::Result,
    host::Host,
    spec::{RunSpec, takes},
};

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Execution {
    pub status: ExecutionStatus,
    pub stdout: String,
    /// It ends with the traceback or the limit that stopped the script, if one did.
    pub stderr: String,
    pub fuel: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExecutionStatus {
    Ok,
    OutOfFuel,
    OutOfMemory,
    Timeout,
    OutputLimit,
    Error,
}

impl Host {
    /// Runs the script in `file` under the spec's limits, with `input` as its standard input. A
    /// script that fails is no error: see [`Execution::status`].
    pub async fn exec(
        &self,
        file: &Path,
        input: impl AsyncRead + Send + Sync + 'static,
        spec: &RunSpec,
    ) -> Result<Execution> {
        spec.check_keys("exec", takes::exec)?;
        spec.check_values()?;
        let source = read_python(file)?;
        let loader = self.loader(spec)?;
        self.until_cancelled(async {
            let python = loader.python("a script").await?;
            let mut program = python.start(loader.limits(), Some(Input::new(input))).await;
            let name = file.display().to_string();
            let failure = program.run_script(&name, &source).await.value.err();
            let failure = failure.filter(|failure| *failure != Failure::Ended(Fault::Exited(0)));
            Ok(Execution {
                status: failure.as_ref().map_or(ExecutionStatus::Ok, status_of),
                stdout: program.stdout(),
                stderr: append_failure(program.stderr(), failure, &name),
                fuel: program.fuel_used(),
            })
        })
        .await
    }
}

fn append_failure(stderr: String, failure: Option<Failure>, script: &str) -> String {
    let separator = if stderr.is_empty() || stderr.ends_with('\n') { "" } else { "\n" };
    match failure {
        Some(Failure::Raised { traceback, .. }) => format!("{stderr}{separator}{traceback}\n"),
        Some(Failure::Ended(fault)) => {
            format!("{stderr}{separator}error: {script} was stopped: {fault}\n")
        }
        None => stderr,
    }
}

fn status_of(failure: &Failure) -> ExecutionStatus {
    match failure {
        Failure::Ended(Fault::Limit(Limit::Fuel(_))) => ExecutionStatus::OutOfFuel,
        Failure::Ended(Fault::Limit(Limit::Memory(_))) => ExecutionStatus::OutOfMemory,
        Failure::Raised { kind, .. } if kind == "MemoryError" => ExecutionStatus::OutOfMemory,
        Failure::Ended(Fault::Limit(Limit::Time(_))) => ExecutionStatus::Timeout,
        Failure::Ended(Fault::Limit(Limit::Output(_))) => ExecutionStatus::OutputLimit,
        _ => ExecutionStatus::Error,
    }
}
