//! Loads a stored run's rows, tasks and models again, and checks that none has changed.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rase_core::{Digest, ModelIdentity, TaskSet, text::shell_word};
use rase_data::{DataFiles, Rows, is_script};
use rase_engine::Models;
use rase_plugins::{Catalog, Loader, read_component};
use rase_record::{FrozenTask, Launch, RunFolder, Setup};
use rase_sandbox::WasmTask;

use crate::{
    answer_key::InstanceIndex,
    backend::{self, Connector},
    error::{Error, Result},
    host::Host,
    job::{
        Resources,
        application::{self, JobApplication},
        destinations,
        pipeline::LoadedPipeline,
        sampler,
    },
    spec::RunSpec,
    stored::{earlier, launch, setup},
};

pub async fn restore(
    host: &Host,
    folder: &RunFolder,
    setup: &Setup,
    launch: &Launch,
    changes: &RunSpec,
) -> Result<Resources> {
    if setup.data.is_none() && changes.tasks.data.is_some() {
        return Err(Error::input("this run has no rows. Leave out --data"));
    }
    let mut rows = read_rows(setup, launch)?;
    let mut spec = changes.clone();
    (spec.model, [spec.improver_model, spec.judge_model]) = launch::model_specs(launch, setup)?;
    spec.model.concurrency = changes.model.concurrency.or(spec.model.concurrency);

    let application = JobApplication::of(host, &spec, &setup.settings)?;
    let loader = host.loader_for(setup, &spec)?;
    let tasks = load_tasks(host, &loader, folder, setup, launch).await?;
    let pipeline =
        LoadedPipeline::restore(host, &loader, folder, &setup.settings.machinery).await?;
    if pipeline.python_runtime(&loader, &tasks).await? != setup.python_runtime {
        return Err(Error::input(
            "the Python runtime is another build than the run's, so its fuel differs. Name the \
             run's python-runtime.wasm in RASE_PYTHON_RUNTIME",
        ));
    }

    let answer_key = Arc::new(InstanceIndex::default());
    let indexed = setup.is_simulated().then_some(&answer_key);
    let metric = application.as_ref().and_then(JobApplication::metric);
    let (sampler, data) =
        sampler::build(&tasks, metric, rows.as_mut(), &setup.baseline, &setup.settings, indexed)
            .await?;
    if let Some((now, then)) = data.zip(setup.data.as_ref()).filter(|(a, b)| a.digest != b.digest) {
        return Err(Error::input(format!(
            "the rows of {} are not the {} that the run started with. Name those with --data, or \
             start a new run",
            now.file_name, then.rows
        )));
    }

    let base_dir = launch::base_dir(launch);
    let connector = Connector { host, spec: &spec, base_dir, answer_key, is_resumed: true };
    let models = reconnect(&connector, setup, application.as_ref()).await?;
    Ok(Resources { sampler, models, guests: pipeline.guests, application })
}

fn read_rows(setup: &Setup, launch: &Launch) -> Result<Option<Rows>> {
    let Some(recorded) = &setup.data else { return Ok(None) };
    let resolve = |path: &Path| launch::base_dir(launch).join(path);
    let data = resolve(launch.data.as_deref().unwrap_or(Path::new(&recorded.file_name)));
    let held_out = launch.held_out_data.as_deref().map(resolve);
    let sealed = launch.sealed_data.as_deref().map(resolve);
    let files = DataFiles { data: &data, held_out: held_out.as_deref(), sealed: sealed.as_deref() };
    let placeholders = &setup.settings.template.placeholders;
    let mut options = earlier::row_options(setup, launch::row_options(launch)?);
    options.application = application::recorded_role(&setup.settings);
    Ok(Some(Rows::read(files, &options, placeholders)?))
}

/// A built-in task that this host has changed is taken from the run's own copy. A user's component
/// that has changed is refused, since the user may expect the change to take effect. Python source
/// is always the run's copy, and the user is told if theirs differs.
async fn load_tasks(
    host: &Host,
    loader: &Loader,
    folder: &RunFolder,
    setup: &Setup,
    launch: &Launch,
) -> Result<TaskSet<WasmTask>> {
    let copies = shell_word(&folder.path().join("components"));
    let remedy = format!("Add `--plugins {copies}` to use the run's own copies");
    let scorer = launch::row_options(launch)?.scorer.filter(|name| is_script(name));
    let named = launch.plugins.iter().cloned().chain(scorer.map(PathBuf::from));
    let (scripts, paths): (Vec<_>, Vec<_>) =
        named.map(|path| launch::base_dir(launch).join(path)).partition(|path| is_script(path));
    for script in scripts {
        let digest = read_component(&script).ok().map(Digest::of_bytes);
        if digest.is_some_and(|digest| setup.components().all(|known| known != digest)) {
            let script = script.display();
            host.reporter().notice(&format!("{script} has changed. The run keeps its own copy."));
        }
    }
    let catalog = Catalog::load_overriding(loader, &paths).await;
    let mut catalog = catalog.map_err(|error| Error::input(format!("{error}. {remedy}")))?;
    earlier::restore_built_in_tasks(&mut catalog, loader, folder, setup, !paths.is_empty()).await?;
    let find = |frozen: &FrozenTask| {
        let id = &frozen.id;
        let same = catalog.task(id).filter(|task| setup::freeze_task(task) == *frozen);
        same.cloned().ok_or_else(|| {
            Error::input(format!("the component of task `{id}` has changed, or is gone. {remedy}"))
        })
    };
    let find_all = |tasks: &[FrozenTask]| tasks.iter().map(find).collect::<Result<_>>();
    Ok(TaskSet {
        trained: find_all(&setup.tasks)?,
        transfer: find_all(&setup.transfer_tasks)?,
        protected: find_all(&setup.protected_tasks)?,
    })
}

async fn reconnect(
    connector: &Connector<'_>,
    setup: &Setup,
    application: Option<&JobApplication>,
) -> Result<Models> {
    let needs_model = setup.settings.needs_model();
    let mut models = if needs_model { connector.connect().await?.0 } else { backend::no_models() };
    application.inspect(|application| application.join(&mut models));
    check_model(models.solver.identity(), &setup.model)?;
    check_model(models.improver.identity(), &setup.improver_model)?;
    setup.judge_model.iter().try_for_each(|then| check_model(models.judge.identity(), then))?;
    destinations::report(connector.host, setup, &models);
    Ok(models)
}

fn check_model(now: &ModelIdentity, then: &ModelIdentity) -> Result<()> {
    if now == then {
        return Ok(());
    }
    let is_named_alike = now.to_string() == then.to_string();
    let now = if is_named_alike { "other weights by that name".into() } else { now.to_string() };
    Err(Error::input(format!(
        "the model has changed: the run had {then}, and now there is {now}. Serve the same model \
         again, or start a new run"
    )))
}
