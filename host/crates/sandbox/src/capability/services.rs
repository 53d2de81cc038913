//! `exec`, `judge` and `probe` for a task that is Python source. The Python runtime has no such
//! imports, so the task's requests come through `relay`, as JSON.

use rase_core::JudgeUse;
use serde::Deserialize;
use serde_json::json;
use wasmtime::{Result, bail, component::Resource};

use super::{exec::Exec, judge::Judge};
use crate::wit::rase::plugin::{
    exec::HostProgram,
    judge::{self, Submission},
    probe,
};

pub(crate) struct Services {
    pub exec: Exec,
    pub judge: Judge,
    /// What the task asked for when it was loaded, and so what the user has granted.
    pub judge_use: JudgeUse,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    New(Option<u64>),
    Load(u32, String),
    Call(u32, String, String),
    Test(u32, String, String),
    Drop(u32),
    Assess(Submission),
    Send(Vec<probe::Request>),
}

impl Services {
    pub async fn serve(&mut self, request: &str) -> Result<String> {
        let (Self { exec, judge, judge_use }, program) = (self, Resource::new_borrow);
        let response = match serde_json::from_str(request)? {
            Request::New(fuel) => json!(HostProgram::new(exec, fuel).await?.rep()),
            Request::Load(handle, source) => json!(exec.load(program(handle), source).await?),
            Request::Call(handle, function, arguments) => {
                json!(exec.call(program(handle), function, arguments).await?)
            }
            Request::Test(handle, source, function) => {
                json!(exec.test(program(handle), source, function).await?)
            }
            Request::Drop(handle) => json!(HostProgram::drop(exec, program(handle)).await?),
            Request::Assess(submission) if judge_use.marks => {
                json!(judge::Host::assess(judge, submission)?)
            }
            Request::Send(requests) if judge_use.probes => {
                json!(probe::Host::send(judge, requests)?)
            }
            Request::Assess(_) | Request::Send(_) => {
                bail!("it uses the judge, and does not import that module at the top of its file")
            }
        };
        Ok(response.to_string())
    }
}
