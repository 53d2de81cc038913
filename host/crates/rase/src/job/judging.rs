//! Decides whether a job on tasks has a judge, and checks that its tasks may call one.

use rase_data::lenses;
use rase_plugins::builtin;
use rase_record::Judging;
use rase_sandbox::WasmTask;

use crate::{
    error::{Error, Result},
    host::Host,
    spec::{Capability, Key, RunSpec},
};

/// Returns `None` if none of `tasks` needs a judge.
pub fn for_tasks<'t>(
    host: &Host,
    tasks: impl IntoIterator<Item = &'t WasmTask>,
    spec: &RunSpec,
) -> Result<Option<Judging>> {
    let judged = Vec::from_iter(tasks.into_iter().filter(|task| task.needs_judge()));
    if judged.is_empty() {
        return check_no_judge_settings(spec).map(|()| None);
    }
    for task in judged {
        let id = &task.info().id;
        host.policy().check_capability("judge", &format!("task `{id}`"))?;
        if !builtin::contains(task.digest()) && !spec.judge.grant.contains(&Capability::Judge) {
            return Err(Error::input(format!(
                "task `{id}` asks for `judge`, which spends model calls on texts of its choosing. \
                 Allow it with `--grant judge`"
            )));
        }
    }
    let lens = spec.judge.lens.as_deref().map(lenses::find).transpose()?;
    let lens = lens.unwrap_or_else(lenses::for_answers);
    Ok(Some(rase_engine::freeze_judge(lens, spec.judge.judge_samples(), false)))
}

fn check_no_judge_settings(spec: &RunSpec) -> Result<()> {
    match spec.keys().find(|key| key.name == "lens" || key.name.starts_with("judge-")) {
        Some(Key { name, .. }) => Err(Error::input(format!(
            "--{name} is for a judge, and code scores this. Add `--scorer judge`, or leave it out"
        ))),
        None => Ok(()),
    }
}
