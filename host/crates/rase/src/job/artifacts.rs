//! Reads the artifacts that a job starts from. The baseline always comes first.

use std::path::PathBuf;

use rase_core::{
    Artifact, TaskInfo,
    text::{clip, one_line},
};
use rase_data::{InputError, Skill};

use super::Job;
use crate::{
    error::{Error, Result},
    spec::ArtifactSpec,
};

/// Reads skills, harnesses or an application's prompts.
pub fn read_skills(job: Job, spec: &ArtifactSpec) -> Result<Vec<Skill>> {
    if !spec.prompts.is_empty() {
        let read = |path: &PathBuf| Ok(Skill::of(rase_data::read_prompts(path)?));
        return spec.prompts.iter().map(read).collect();
    }
    let read = |files: &[PathBuf], flag: &str| -> Result<Vec<Skill>, InputError> {
        match spec.harness.is_empty() {
            true => files.iter().map(|path| Skill::read(path, flag)).collect(),
            false => read_code(files, flag, Some("solve")),
        }
    };
    let mut skills = match (&spec.skill[..], &spec.harness[..]) {
        ([], []) => vec![Skill::baseline()],
        (files, []) => read(files, "--skill")?,
        (_, files) => read(files, "--harness")?,
    };
    skills.extend(read(spec.challenger.as_slice(), "--challenger")?);
    check_comparable(&skills, spec)?;
    // A lone skill is scored both without its module and with it.
    if job == Job::Evaluate && spec.skill_module.is_some() && skills.len() == 1 {
        skills.push(Skill::of(skills[0].artifact.clone()));
        skills[0].artifact.unaided = true;
    }
    Ok(skills)
}

/// Reads the programs for a program task, whose own baseline is the default.
pub fn read_programs(spec: &ArtifactSpec, task: &TaskInfo) -> Result<Vec<Skill>> {
    if !spec.harness.is_empty() || spec.skill_module.is_some() || spec.system.is_some() {
        return Err(Error::input(format!(
            "on `{}` a program evolves, which calls no model. Leave out --harness, \
             --skill-module and --system",
            task.id
        )));
    }
    let mut programs = read_code(&spec.skill, "--skill", None)?;
    if programs.is_empty() {
        let baseline = task.baseline.as_deref().unwrap_or_default().trim_end();
        programs.push(Skill::of(Artifact::new(baseline)));
    }
    programs.extend(read_code(spec.challenger.as_slice(), "--challenger", None)?);
    Ok(programs)
}

fn read_code(
    files: &[PathBuf],
    flag: &str,
    function: Option<&str>,
) -> Result<Vec<Skill>, InputError> {
    let read = |path: &PathBuf| rase_data::read_code(path, flag, function).map(Artifact::new);
    files.iter().map(|path| read(path).map(Skill::of)).collect()
}

fn check_comparable(skills: &[Skill], spec: &ArtifactSpec) -> Result<()> {
    let [baseline, rival] = skills else { return Ok(()) };
    if spec.system.is_none() && baseline.system != rival.system {
        return Err(Error::input(
            "one skill is chat messages with a system text of its own, which the other would be \
             sent too. Give its file from the run's evolved_skills/ instead",
        ));
    }
    let lost = baseline.fixed.iter().find(|passage| !rival.artifact.text.contains(*passage));
    if let Some((file, lost)) = spec.challenger.as_ref().zip(lost) {
        return Err(Error::input(format!(
            "{} lacks a passage that the baseline fixes, and that a search must keep: \"{}\". \
             Put it back, or compare with `eval`",
            file.display(),
            clip(&one_line(lost), 60)
        )));
    }
    Ok(())
}
