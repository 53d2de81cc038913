//! `doctor`.

use std::process::ExitCode;

use rase::{Check, CheckState, Host, Result};
use serde_json::json;

use crate::{args::DoctorArgs, display};

/// `host` is an error if the policy cannot be read, and then nothing else may be tried.
pub async fn doctor(host: Result<Host>, args: &DoctorArgs) -> Result<ExitCode> {
    let checks = match host {
        Ok(host) => host.doctor(&args.settings.spec).await?,
        Err(error) => vec![Check::required("policy", Err(error))],
    };
    let is_ok = checks.iter().all(|check| check.state != CheckState::Failed);
    if args.json {
        display::json(&json!({ "ok": is_ok, "checks": checks }))?;
    } else {
        display::lines(checks.iter().map(|Check { name, state, detail }| {
            format!("{:8}{name:14}{detail}", json!(state).as_str().unwrap_or_default())
        }))?;
    }
    Ok(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
