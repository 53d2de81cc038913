//! Runs Python scripts in the sandbox that model-written code gets.

use std::{io::Cursor, num::NonZero, path::Path, pin::pin, thread};

use futures::{FutureExt, StreamExt, stream};
use rase_core::{Fault, Limit, Runtime};
use rase_data::{Snippet, read_python};
use rase_plugins::Loader;
use rase_sandbox::python::{Failure, Input, Program};
use serde::Serialize;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    sync::Semaphore,
};

use crate::{
    error::{Error, Result},
    host::Host,
    spec::{RunSpec, takes},
};

/// How far a batch runs ahead of its slowest snippet, for each core. Their results wait in memory.
const SNIPPETS_AHEAD: usize = 16;
const MAX_SCRIPT_MIB: u64 = 8;
const SNIPPET_NAME: &str = "main.py";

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
    /// The script imports a package that only the scientific runtime has.
    Unsupported,
}

impl Host {
    /// Runs the script in `file` under the spec's limits, with `input` as its standard input. A
    /// script that fails is no error: see [`Execution::status`]. If `file` is `-`, the script is
    /// read from `input`.
    pub async fn exec(
        &self,
        file: &Path,
        input: impl AsyncRead + Send + Sync + 'static,
        spec: &RunSpec,
    ) -> Result<Execution> {
        let loader = self.exec_loader(spec)?;
        let mut input = Box::pin(input);
        self.until_cancelled(async {
            let (name, source) = match file == "-" {
                true => ("<stdin>".to_owned(), read_script(&mut input).await?),
                false => (file.display().to_string(), read_python(file)?),
            };
            let python = loader.python("a script").await?;
            let program = python.start(loader.limits(), Some(Input::new(input))).await;
            Ok(run(program, &name, &source).await)
        })
        .await
    }

    /// Runs each [`Snippet`] in the JSON Lines of `jobs`, on all cores. `report` gets each id and
    /// result, in the order of the lines. A line that cannot be read ends the batch with an error,
    /// after the lines before it are reported.
    pub async fn exec_batch(
        &self,
        jobs: impl AsyncRead + Unpin,
        spec: &RunSpec,
        mut report: impl FnMut(Value, Execution) -> Result<()>,
    ) -> Result<()> {
        let loader = self.exec_loader(spec)?;
        self.until_cancelled(async {
            let (python, limits) = (loader.python("a script").await?, loader.limits());
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            let free_cores = std::sync::Arc::new(Semaphore::new(cores));
            let start = |snippet: Result<Snippet>| {
                let (python, free_cores) = (python.clone(), free_cores.clone());
                let work = async move {
                    let Snippet { id, code, stdin, files, .. } = snippet?;
                    let _core = free_cores.acquire().await;
                    let input = stdin.map(|text| Input::new(Cursor::new(text)));
                    let mut program = python.start(limits, input).await;
                    for (path, text) in files.into_iter().flatten() {
                        program.add_file(&path, text.as_bytes());
                    }
                    Ok::<_, Error>((id, run(program, SNIPPET_NAME, &code).await))
                };
                // Dropping the handle stops the work.
                let (work, handle) = work.remote_handle();
                tokio::spawn(work);
                handle
            };
            let snippets = stream::try_unfold((BufReader::new(jobs), 0), next_snippet);
            let mut results = pin!(snippets.map(start).buffered(cores * SNIPPETS_AHEAD));
            while let Some(result) = results.next().await {
                let (id, execution) = result?;
                report(id, execution)?;
            }
            Ok(())
        })
        .await
    }

    fn exec_loader(&self, spec: &RunSpec) -> Result<Loader> {
        spec.check_keys("exec", takes::exec)?;
        spec.check_values()?;
        self.loader(spec)
    }
}

async fn read_script(input: impl AsyncRead + Unpin) -> Result<String> {
    let (mut source, limit) = (String::new(), MAX_SCRIPT_MIB << 20);
    match input.take(limit + 1).read_to_string(&mut source).await {
        Ok(bytes) if bytes as u64 <= limit => Ok(source.trim_start_matches('\u{feff}').to_owned()),
        _ => Err(Error::input(format!(
            "standard input is not a script. Give up to {MAX_SCRIPT_MIB} MiB of UTF-8"
        ))),
    }
}

/// Reads on from the line numbered `number`, and returns the next snippet with the new position.
async fn next_snippet<R: AsyncRead + Unpin>(
    (mut jobs, mut number): (BufReader<R>, u64),
) -> Result<Option<(Snippet, (BufReader<R>, u64))>> {
    loop {
        number += 1;
        let at_line = |cause| Error::input(format!("line {number} of the batch: {cause}"));
        let (mut line, limit) = (Vec::new(), Snippet::MAX_LINE_BYTES as u64 + 1);
        let read = (&mut jobs).take(limit).read_until(b'\n', &mut line).await;
        if read.map_err(|error| at_line(format!("{error}. Give --batch a file")))? == 0 {
            return Ok(None);
        }
        if let Some(snippet) = Snippet::from_line(&line).map_err(at_line)? {
            return Ok(Some((snippet, (jobs, number))));
        }
    }
}

async fn run(mut program: Program, name: &str, source: &str) -> Execution {
    let failure = program.run_script(name, source).await.value.err();
    let failure = failure.filter(|failure| *failure != Failure::Ended(Fault::Exited(0)));
    Execution {
        status: failure.as_ref().map_or(ExecutionStatus::Ok, status_of),
        stdout: program.stdout(),
        stderr: append_failure(program.stderr(), failure, name),
        fuel: program.fuel_used(),
    }
}

fn missing_package(failure: &Failure) -> Option<&'static str> {
    let Failure::Raised { traceback, .. } = failure else { return None };
    Runtime::missing_package(traceback.lines().last()?)
}

fn append_failure(stderr: String, failure: Option<Failure>, script: &str) -> String {
    let separator = if stderr.is_empty() || stderr.ends_with('\n') { "" } else { "\n" };
    let remedy = failure.as_ref().and_then(missing_package).map(|package| {
        format!("error: {script} needs {package}. Add `--runtime scientific`, which has it\n")
    });
    match failure {
        Some(Failure::Raised { traceback, .. }) => {
            format!("{stderr}{separator}{traceback}\n{}", remedy.unwrap_or_default())
        }
        Some(Failure::Ended(fault)) => {
            format!("{stderr}{separator}error: {script} was stopped: {fault}\n")
        }
        None => stderr,
    }
}

fn status_of(failure: &Failure) -> ExecutionStatus {
    match failure {
        _ if missing_package(failure).is_some() => ExecutionStatus::Unsupported,
        Failure::Ended(Fault::Limit(Limit::Fuel(_))) => ExecutionStatus::OutOfFuel,
        Failure::Ended(Fault::Limit(Limit::Memory(_))) => ExecutionStatus::OutOfMemory,
        Failure::Raised { kind, .. } if kind == "MemoryError" => ExecutionStatus::OutOfMemory,
        Failure::Ended(Fault::Limit(Limit::Time(_))) => ExecutionStatus::Timeout,
        Failure::Ended(Fault::Limit(Limit::Output(_))) => ExecutionStatus::OutputLimit,
        _ => ExecutionStatus::Error,
    }
}
