//! What a job with environments, tools or skill folders adds to its settings.

use std::sync::Arc;

use rase_core::{SkillFolder, TaskSet, ToolForm};
use rase_data::Skill;
use rase_engine::SKILL_TOOL_CALLS;
use rase_model::Backend;
use rase_record::{Executor, Settings};
use rase_sandbox::WasmTask;

use crate::{
    error::{Error, Result},
    spec::ArtifactSpec,
};

/// The executor of a job that has an environment among its `tasks`. It gives each of the `skills`
/// the use of its folder.
pub fn executor(
    tasks: &TaskSet<WasmTask>,
    skills: &mut [Skill],
    spec: &ArtifactSpec,
) -> Result<Option<Executor>> {
    let environments =
        tasks.all().filter_map(|task| Some((task.info().max_turns?, &task.info().id)));
    let Some((max_turns, id)) = environments.max() else { return Ok(None) };
    if !spec.harness.is_empty() || spec.skill_module.is_some() {
        return Err(Error::input(format!(
            "`{id}` is an environment, whose turns the host drives. Leave out --harness and --skill-module"
        )));
    }
    let (mut calls, mut runs_scripts) = (max_turns, false);
    for Skill { artifact, folder, .. } in skills {
        if let Some(folder) = folder.as_ref().filter(|folder| folder.has_resources()) {
            artifact.folder = Some(folder.id());
            calls = max_turns + SKILL_TOOL_CALLS;
            runs_scripts |= folder.scripts().next().is_some();
        }
    }
    let calls = spec.calls_per_instance.map_or(calls, |limit| limit.min(calls));
    Ok(Some(Executor::Agent { calls, runs_scripts }))
}

/// The folders that the run keeps: the baseline's for its export, and any that an agent uses.
pub fn kept_folders(skills: &[Skill]) -> Vec<Arc<SkillFolder>> {
    let kept =
        skills.iter().enumerate().filter(|(at, skill)| *at == 0 || skill.artifact.folder.is_some());
    kept.filter_map(|(_, skill)| skill.folder.clone()).collect()
}

/// Says what of a skill's folder the model does not get.
pub fn note_of_folders(skills: &[Skill], tasks: &TaskSet<WasmTask>) -> Option<String> {
    let mut folders = skills.iter().filter_map(|skill| skill.folder.as_ref());
    let has_single_turns = tasks.trained.is_empty()
        || tasks.trained.iter().any(|task| task.info().max_turns.is_none());
    (has_single_turns && folders.any(|folder| folder.has_resources())).then(|| {
        "On a task of one turn the model gets only SKILL.md: references are not shown, and scripts \
         are not run. `export --format skill` still writes them."
            .to_owned()
    })
}

/// Chooses how tools reach the `solver`, in a job that has any.
pub fn tool_form(
    settings: &Settings,
    asked: Option<ToolForm>,
    solver: &dyn Backend,
) -> Result<ToolForm> {
    let is_direct = matches!(settings.machinery.solving, Executor::Model | Executor::Agent { .. });
    match (asked, is_direct && solver.has_tools()) {
        (Some(ToolForm::Native), false) => Err(Error::input(format!(
            "{} has no native tool calls. Leave out --tool-calls, to have them as text",
            if is_direct {
                solver.identity().to_string()
            } else {
                "a harness or a skill module".to_owned()
            }
        ))),
        (Some(form), _) => Ok(form),
        (None, true) => Ok(ToolForm::Native),
        (None, false) => Ok(ToolForm::Text),
    }
}
