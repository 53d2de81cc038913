//! `exec`.

use std::{path::Path, process::ExitCode};

use rase::{Error, ExecutionStatus, Host, Result, RunSpec};
use serde_json::json;
use tokio::io::AsyncRead;

use crate::{args::ExecArgs, display};

pub async fn exec(host: &Host, args: &ExecArgs) -> Result<ExitCode> {
    let spec = &args.settings.spec;
    let file = match (&args.file, &args.batch) {
        (Some(file), _) => file,
        (None, Some(jobs)) => return batch(host, jobs, spec).await,
        (None, None) => unreachable!("the parser requires one"),
    };
    let execution = host.exec(file, tokio::io::stdin(), spec).await?;
    if args.json {
        display::json(&json!(execution))?;
    } else {
        display::program_output(&execution.stdout, &execution.stderr)?;
    }
    Ok(if execution.status == ExecutionStatus::Ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Succeeds whatever the snippets do, because each line of the output has its own status.
async fn batch(host: &Host, jobs: &Path, spec: &RunSpec) -> Result<ExitCode> {
    let unreadable =
        |error| Error::from(rase::data::InputError::unreadable(jobs, &error, "--batch"));
    let file: Box<dyn AsyncRead + Unpin> = match jobs == "-" {
        true => Box::new(tokio::io::stdin()),
        false => Box::new(tokio::fs::File::open(jobs).await.map_err(unreadable)?),
    };
    host.exec_batch(file, spec, |id, execution| {
        let mut line = json!(execution);
        line["id"] = id;
        display::json_line(&line)
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}
