//! Decides whether a job on tasks has a judge, and checks that its tasks may call one.

use rase_core::TaskSet;
use rase_data::lenses;
use rase_plugins::builtin;
use rase_record::{Judging, Probing};
use rase_sandbox::WasmTask;

use crate::{
    error::{Error, Result},
    host::Host,
    spec::{Capability, Key, RunSpec},
};

/// How a job's evaluators use the judge model. Each part is absent if none of them needs it.
pub struct JudgePlan {
    pub judging: Option<Judging>,
    pub probing: Option<Probing>,
}

impl JudgePlan {
    pub fn calls_per_trial(&self) -> u32 {
        rase_record::judge_calls(self.judging.as_ref(), self.probing)
    }
}

pub fn for_tasks(host: &Host, tasks: &TaskSet<WasmTask>, spec: &RunSpec) -> Result<JudgePlan> {
    for task in tasks.all().filter(|task| task.judge_use().any()) {
        let id = &task.info().id;
        host.policy().check_capability("judge", &format!("task `{id}`"))?;
        if !builtin::contains(task.digest()) && !spec.judge.grant.contains(&Capability::Judge) {
            return Err(Error::input(format!(
                "task `{id}` asks for `judge`, which spends model calls on texts of its choosing. \
                 Allow it with `--grant judge`"
            )));
        }
    }
    let probing = Probing::of(&tasks.map(|task| task.judge_use().probes));
    if !tasks.all().any(|task| task.judge_use().marks) {
        check_no_idle_settings(spec, probing.is_some())?;
        return Ok(JudgePlan { judging: None, probing });
    }
    let lens = spec.judge.lens.as_deref().map(lenses::find).transpose()?;
    let lens = lens.unwrap_or_else(lenses::for_answers);
    let judging = rase_engine::freeze_judge(lens, spec.judge.judge_samples(), false);
    Ok(JudgePlan { judging: Some(judging), probing })
}

/// Refuses the judge's settings in a job that asks for no marks. Probes need only its model.
fn check_no_idle_settings(spec: &RunSpec, sends_probes: bool) -> Result<()> {
    let is_idle = |key: &&Key| {
        ["lens", "judge-samples"].contains(&&*key.name)
            || (key.name.starts_with("judge-") && !sends_probes)
    };
    match spec.keys().find(is_idle) {
        Some(Key { name, .. }) => Err(Error::input(format!(
            "--{name} is for a judge, and code scores this. Add `--scorer judge`, or leave it out"
        ))),
        None => Ok(()),
    }
}
