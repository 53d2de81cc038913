//! `launch.json`, which says where a run's models and files are on this machine.

use std::{env, path::Path, time::Duration};

use rase_data::RowOptions;
use rase_model::without_credentials;
use rase_record::{Launch, RunFolder, Setup};
use serde_json::json;

use crate::{
    error::{Error, Result},
    spec::{BackendName, ModelSpec, RunSpec},
};

pub const FILE: &str = "launch.json";
const MAX_BYTES: usize = 1 << 20;

pub fn new(spec: &RunSpec, backend: BackendName) -> Result<Launch> {
    let RunSpec { model, tasks, .. } = spec;
    Ok(Launch {
        directory: env::current_dir().map_err(Error::failed)?,
        backend: backend.to_string(),
        model: model.model.clone(),
        improver_model: model.improver_model.clone(),
        judge_model: model.judge_model.clone(),
        gguf_path: model.gguf_path.clone(),
        endpoint: model.endpoint.clone(),
        gpu_layers: model.gpu_layers,
        context: model.context,
        request_timeout_seconds: model.request_timeout().as_secs_f64(),
        retries: model.retries(),
        offline: model.offline,
        plugins: spec.components.plugins.clone(),
        data: tasks.data.clone(),
        held_out_data: tasks.held_out_data.clone(),
        sealed_data: tasks.sealed_data.clone(),
        inputs: Vec::new(),
        out: spec.document.out.clone(),
        policy: None,
        row_flags: serde_json::from_value(json!(spec.rows)).map_err(Error::failed)?,
    })
}

/// Makes a launch for a run that has none, such as a copy from another machine.
pub fn from_setup(setup: &Setup) -> Result<Launch> {
    let mut spec = RunSpec::default();
    spec.model.model = Some(setup.model.name.clone());
    spec.model.improver_model = Some(setup.improver_model.name.clone());
    spec.model.judge_model = setup.judge_model.as_ref().map(|judge| judge.name.clone());
    spec.model.context = Some(setup.model.context);
    spec.rows.scorer = setup.data.as_ref().and(setup.tasks.first()).map(|task| task.id.clone());
    new(&spec, BackendName::named(&setup.model.backend).unwrap_or(BackendName::DryRun))
}

/// Returns `None` if the run has no such file.
pub fn read(folder: &RunFolder) -> Result<Option<Launch>> {
    if !folder.has(FILE) {
        return Ok(None);
    }
    serde_json::from_slice(&folder.read(FILE, MAX_BYTES)?).map(Some).map_err(|error| {
        let path = folder.path().join(FILE);
        Error::input(format!(
            "{} is unreadable ({error}), and `resume` needs it. Restore it",
            path.display()
        ))
    })
}

/// Returns the file's text, which never holds an endpoint's credentials.
pub fn to_text(launch: &Launch, policy_file: Option<&Path>) -> Result<String> {
    let endpoint = launch.endpoint.as_deref().map(without_credentials);
    let policy = policy_file.map(Path::to_owned);
    let text = serde_json::to_string_pretty(&Launch { endpoint, policy, ..launch.clone() });
    Ok(text.map_err(|error| Error::input(format!("{error}. Rename the file or folder")))? + "\n")
}

/// The folder that the launch's relative paths start from. On another machine the recorded one does
/// not exist, and they start from the working directory.
pub fn base_dir(launch: &Launch) -> &Path {
    let is_current = env::current_dir().is_ok_and(|current| current == launch.directory);
    if is_current || !launch.directory.is_dir() { Path::new("") } else { &launch.directory }
}

pub fn row_options(launch: &Launch) -> Result<RowOptions> {
    serde_json::from_value(launch.row_flags.clone().into()).map_err(|_| unusable("row_flags"))
}

pub fn model_spec(launch: &Launch, setup: &Setup) -> Result<ModelSpec> {
    let timeout = Duration::try_from_secs_f64(launch.request_timeout_seconds);
    Ok(ModelSpec {
        backend: Some(BackendName::named(&launch.backend).ok_or_else(|| unusable("backend"))?),
        model: launch.model.clone(),
        improver_model: launch.improver_model.clone(),
        judge_model: launch.judge_model.clone(),
        gguf_path: launch.gguf_path.clone(),
        endpoint: launch.endpoint.clone(),
        gpu_layers: launch.gpu_layers,
        temperature: Some(setup.settings.temperature),
        context: launch.context,
        max_reply_tokens: setup.settings.max_reply_tokens,
        think: setup.settings.think,
        concurrency: u16::try_from(setup.settings.concurrency.max(1)).ok(),
        request_timeout: Some(timeout.map_err(|_| unusable("request_timeout_seconds"))?),
        retries: Some(launch.retries),
        offline: launch.offline,
        ..ModelSpec::default()
    })
}

fn unusable(key: &str) -> Error {
    Error::input(format!("`{key}` in {FILE} is unusable. Restore it"))
}
