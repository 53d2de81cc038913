//! `launch.json`, which says where a run's models and files are on this machine.

use std::{env, path::Path, time::Duration};

use rase_core::ModelIdentity;
use rase_data::RowOptions;
use rase_model::without_credentials;
use rase_record::{Launch, RoleServer, RoleSettings, RunFolder, Setup};
use serde_json::json;

use crate::{
    error::{Error, Result},
    spec::{BackendName, ModelSpec, RoleSpec, RunSpec},
};

pub const FILE: &str = "launch.json";
const MAX_BYTES: usize = 1 << 20;

pub fn new(spec: &RunSpec, backend: BackendName) -> Result<Launch> {
    let RunSpec { model, improver_model, judge_model, tasks, .. } = spec;
    let server = |own: &RoleSpec| {
        let RoleSpec { backend, endpoint, key_env, rpm, .. } = own.as_used_with(model);
        RoleServer { backend: backend.map(|name| name.to_string()), endpoint, key_env, rpm }
    };
    Ok(Launch {
        directory: env::current_dir().map_err(Error::failed)?,
        backend: backend.to_string(),
        model: model.model.clone(),
        improver_model: improver_model.model.clone(),
        judge_model: judge_model.model.clone(),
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
        key_env: model.key_env.clone(),
        rpm: model.rpm,
        improver: server(improver_model),
        judge: server(judge_model),
    })
}

/// Makes a launch for a run that has none, such as a copy from another machine.
pub fn from_setup(setup: &Setup) -> Result<Launch> {
    let mut spec = RunSpec::default();
    spec.model.model = Some(setup.named_model().name.clone());
    let roles = [
        (&mut spec.improver_model, Some(&setup.improver_model)),
        (&mut spec.judge_model, setup.judge_model.as_ref()),
    ];
    for (role, model) in roles {
        let Some(ModelIdentity { backend, name, .. }) = model else { continue };
        role.backend =
            BackendName::named(backend).filter(|_| *backend != setup.named_model().backend);
        role.model = Some(name.clone());
    }
    spec.model.context = Some(setup.named_model().context);
    spec.rows.scorer = setup.data.as_ref().and(setup.tasks.first()).map(|task| task.id.clone());
    new(&spec, BackendName::named(&setup.named_model().backend).unwrap_or(BackendName::DryRun))
}

/// Applies what `changes` says of the improver's and the judge's servers. Roles that share a model
/// must stay together, as the journal has one probe for both.
pub fn move_role_servers(launch: &mut Launch, setup: &Setup, changes: &RunSpec) -> Result<()> {
    let models = [Some(&setup.model), Some(&setup.improver_model), setup.judge_model.as_ref()];
    let servers = [&mut launch.improver, &mut launch.judge];
    for ((role, new), old) in changes.other_roles().into_iter().zip(servers) {
        let moved = RoleServer {
            backend: old.backend.clone(),
            endpoint: new.endpoint.clone().or(old.endpoint.clone()),
            key_env: new.key_env.clone().or(old.key_env.clone()),
            rpm: new.rpm.or(old.rpm),
        };
        let is_separate = old.backend.as_ref().is_some_and(|own| *own != launch.backend)
            || RoleServer { backend: None, ..old.clone() } != RoleServer::default()
            || models
                .iter()
                .filter(|model| model.is_some() && **model == models[role as usize])
                .count()
                == 1;
        if moved != *old && !is_separate {
            return Err(Error::input(format!(
                "the run's {role} has no model of its own. Give --endpoint, --key-env or --rpm"
            )));
        }
        *old = moved;
    }
    Ok(())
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
    let mut launch = Launch { policy: policy_file.map(Path::to_owned), ..launch.clone() };
    for endpoint in
        [&mut launch.endpoint, &mut launch.improver.endpoint, &mut launch.judge.endpoint]
    {
        *endpoint = endpoint.as_deref().map(without_credentials);
    }
    let text = serde_json::to_string_pretty(&launch);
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

/// The settings of the run's models. Each keeps its context, whatever its server offers now.
pub fn model_specs(launch: &Launch, setup: &Setup) -> Result<(ModelSpec, [RoleSpec; 2])> {
    let settings = &setup.settings;
    let backend = |name: &str| BackendName::named(name).ok_or_else(|| unusable("backend"));
    let rpm = |rpm: Option<u32>| if rpm == Some(0) { Err(unusable("rpm")) } else { Ok(rpm) };
    let role = |server: &RoleServer, model: &Option<String>, context, requests: RoleSettings| {
        Ok::<_, Error>(RoleSpec {
            backend: server.backend.as_deref().map(backend).transpose()?,
            model: model.clone(),
            endpoint: server.endpoint.clone(),
            key_env: server.key_env.clone(),
            context,
            think: requests.think == Some(true),
            reply_tokens: requests.reply_tokens,
            rpm: rpm(server.rpm)?,
        })
    };
    let (of_improver, of_judge) =
        (Some(setup.improver_model.context), setup.judge_model.as_ref().map(|judge| judge.context));
    let improver =
        role(&launch.improver, &launch.improver_model, of_improver, settings.improver_requests)?;
    let judge = role(&launch.judge, &launch.judge_model, of_judge, settings.judge_requests)?;
    let timeout = Duration::try_from_secs_f64(launch.request_timeout_seconds);
    let solver = ModelSpec {
        backend: Some(backend(&launch.backend)?),
        model: launch.model.clone(),
        gguf_path: launch.gguf_path.clone(),
        endpoint: launch.endpoint.clone(),
        key_env: launch.key_env.clone(),
        dry_run: false,
        gpu_layers: launch.gpu_layers,
        temperature: Some(settings.temperature),
        context: Some(setup.named_model().context),
        max_reply_tokens: settings.max_reply_tokens,
        think: settings.think,
        concurrency: u16::try_from(settings.concurrency.max(1)).ok(),
        rpm: rpm(launch.rpm)?,
        request_timeout: Some(timeout.map_err(|_| unusable("request_timeout_seconds"))?),
        retries: Some(launch.retries),
        offline: launch.offline,
        tool_calls: settings.tool_form,
    };
    Ok((solver, [improver, judge]))
}

fn unusable(key: &str) -> Error {
    Error::input(format!("`{key}` in {FILE} is unusable. Restore it"))
}
