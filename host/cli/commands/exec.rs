//! `exec`.

use std::process::ExitCode;

use rase::{ExecutionStatus, Host, Result};
use serde_json::json;

use crate::{args::ExecArgs, display};

pub async fn exec(host: &Host, args: &ExecArgs) -> Result<ExitCode> {
    let execution = host.exec(&args.file, tokio::io::stdin(), &args.settings.spec).await?;
    if args.json {
        display::json(&json!(execution))?;
    } else {
        display::program_output(&execution.stdout, &execution.stderr)?;
    }
    Ok(if execution.status == ExecutionStatus::Ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
