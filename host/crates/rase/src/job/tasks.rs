//! Drafts a search or an evaluation, on generated tasks or on the user's rows.

use rase_core::{Artifact, ArtifactKind, template::Template};
use rase_data::{Skill, read_fixed_system, read_improver_text};
use rase_plugins::Catalog;
use rase_record::{Evaluation, GateRule, Judging, Pipeline, ProposerKind, Settings};

use super::{
    Draft, Job, artifacts, judging,
    pipeline::{self, LoadedPipeline},
    rows,
    settings::{self, DEFAULT_DEBATE_AGENTS},
    suites::Selection,
};
use crate::{
    error::{Error, Result},
    host::Host,
    spec::{Gate, LevelChoice, RunSpec, SearchSpec},
};

const DEFAULT_POPULATION: u16 = 4;

pub(super) async fn draft(host: &Host, job: Job<'_>, spec: &RunSpec) -> Result<Draft> {
    check_combination(job, spec)?;
    let mut skills = artifacts::read_skills(job, &spec.artifact)?;
    let (mut template, rows) = rows::read(spec, &skills)?;
    let loader = host.loader(spec)?;
    let catalog = Catalog::load(&loader, &spec.components.plugins).await?;
    let scorer = rows.as_ref().map(|rows| catalog.scorer(&rows.scorer)).transpose()?;
    let Selection { suite, tasks, preset } = Selection::choose(&catalog, job, spec, scorer)?;
    let program_task = tasks.trained.iter().find(|task| task.info().kind == ArtifactKind::Program);
    if let Some(task) = program_task {
        skills = artifacts::read_programs(&spec.artifact, task.info())?;
        template = Template::default();
    }

    let mut pipeline = LoadedPipeline::default();
    pipeline.choose_executor(&loader, &spec.artifact, program_task.is_some()).await?;
    pipeline.choose_proposer(&loader, &spec.search, population(&spec.search)).await?;
    pipeline.load_python(host, &loader).await?;
    let judging = judging::for_tasks(host, tasks.all(), spec)?;

    let calls_per_trial =
        pipeline.frozen.solving.calls() + judging.as_ref().map_or(0, Judging::calls);
    let generations = if job == Job::Search { spec.search.generations } else { Some(0) };
    let budget = host.policy().budget(
        settings::budget_request(&spec.budget, generations),
        preset.generations,
        preset.calls * u64::from(calls_per_trial.max(1)),
    )?;
    let fixed_system = read_fixed_system(spec.artifact.system.as_deref())?;
    let base = Settings {
        fixed_system: fixed_system.or_else(|| skills.iter().find_map(|skill| skill.system.clone())),
        brief: preset.brief,
        template,
        judging,
        ..settings::base(spec, budget, &pipeline.frozen)
    };
    let mut skills = skills.into_iter();
    let Skill { artifact: baseline, card: skill_card, .. } =
        skills.next().expect("a job has a baseline");
    let rival = skills.next().map(|skill| skill.artifact);
    let settings = if job == Job::Search {
        search_settings(base, &spec.search, rival)?
    } else {
        let seen_rows = spec.tasks.unseen_by.as_ref().map(|run| rows::seen_by(run, rows.as_ref()));
        let seen_rows = seen_rows.transpose()?.unwrap_or_default();
        Settings {
            sealed_pairs: spec.tasks.instances.map(|count| count as usize),
            evaluation: Some(Evaluation { rival, seen_rows }),
            ..base
        }
    };
    Ok(Draft {
        settings,
        preset,
        baseline,
        skill_card,
        suite,
        tasks,
        rows,
        loader,
        catalog,
        pipeline,
        inputs: Vec::new(),
    })
}

fn population(search: &SearchSpec) -> u16 {
    search.population.unwrap_or(DEFAULT_POPULATION)
}

/// Refuses settings whose values do not go together.
fn check_combination(job: Job, spec: &RunSpec) -> Result<()> {
    let RunSpec { artifact, tasks, search, .. } = spec;
    let is_auto = tasks.level() == LevelChoice::Auto;
    let given = artifact.skill.len().max(artifact.harness.len());
    search.strategy.as_deref().map(pipeline::check_strategy).transpose()?;
    if let Some(name) = search.transfer.iter().find(|name| tasks.task.contains(name)) {
        return Err(Error::input(format!(
            "a transfer task is never trained on. Take `{name}` out of --task or of --transfer"
        )));
    }
    Err(Error::input(match job {
        _ if is_auto && tasks.data.is_some() => "rows have no levels. Leave out `--level auto`",
        Job::Search if given > 1 => {
            "`run` starts from one skill. Give one, or compare two with `eval`"
        }
        Job::Search if is_auto && artifact.challenger.is_some() => {
            "--challenger needs a fixed --level. Give easy, medium or hard"
        }
        Job::Search if !search.protect.is_empty() && search.gate() == Gate::Greedy => {
            "`--gate greedy` checks nothing, so it cannot --protect. Leave one out"
        }
        Job::Evaluate if given > 2 => "`eval` scores one skill or compares two. Give fewer",
        Job::Evaluate if is_auto => "`eval` needs a fixed --level. Give easy, medium or hard",
        _ => return Ok(()),
    }))
}

fn search_settings(
    base: Settings,
    search: &SearchSpec,
    challenger: Option<Artifact>,
) -> Result<Settings> {
    let feedback = !search.no_feedback;
    let Pipeline { solving, proposing } = &base.machinery;
    let default_agents =
        if let ProposerKind::Strategy { .. } = proposing { 0 } else { DEFAULT_DEBATE_AGENTS };
    let takes_examples = *proposing == ProposerKind::Debate && !solving.is_code();
    Ok(Settings {
        patience: search.patience(),
        population: population(search).into(),
        debate_agents: if feedback { search.debate_agents.unwrap_or(default_agents) } else { 0 },
        meta: feedback && !search.no_meta,
        examples: feedback && takes_examples && !search.no_examples,
        feedback,
        gate: match search.gate() {
            Gate::Evidence => GateRule::Evidence,
            Gate::Greedy => GateRule::Greedy,
        },
        alpha: search.alpha(),
        protect_margin: search.protect_margin(),
        sealed_pairs: search.sealed_pairs.map(|pairs| pairs as usize),
        challenger,
        improver_text: search.improver_text.as_deref().map(read_improver_text).transpose()?,
        ..base
    })
}
