//! Drafts a search or an evaluation, on generated tasks or on the user's rows.

use rase_core::{Artifact, ArtifactKind, template::Template};
use rase_data::{Skill, read_fixed_system, read_improver_text};
use rase_engine::DEFAULT_GENERATIONS;
use rase_plugins::Catalog;
use rase_record::{
    Evaluation, GateRule, Pipeline, ProposerKind, RowShares, RowSplit, RunFolder, Settings,
};

use super::{
    Draft, Job, agents,
    application::{self, JobApplication},
    artifacts, judging, older_defaults,
    pipeline::{self, LoadedPipeline},
    rows,
    settings::{self, DEFAULT_DEBATE_AGENTS},
    suites::Selection,
};
use crate::{
    error::{Error, Result},
    host::Host,
    spec::{Gate, LevelChoice, RunSpec, SearchSpec},
    stored::{self, earlier},
};

const DEFAULT_POPULATION: u16 = 4;
/// A program's trials make no calls, so the budget would pay for hours of proposals.
const DEFAULT_PROGRAM_GENERATIONS: u32 = 10;

pub(super) async fn draft(host: &Host, job: Job<'_>, spec: &RunSpec) -> Result<Draft> {
    check_combination(job, spec)?;
    application::check_settings(spec)?;
    let mut skills = artifacts::read_skills(job, &spec.artifact)?;
    let earlier_run = spec.earlier_run.as_deref().map(stored::open).transpose()?;
    let earlier_setup = earlier_run.as_ref().map(RunFolder::setup).transpose()?;
    let (mut template, mut rows) = rows::read(spec, &skills, earlier_setup.as_ref())?;
    let loader = host.loader(spec)?;
    let mut catalog = Catalog::load(&loader, &spec.components.plugins).await?;
    if let Some((folder, setup)) = earlier_run.as_ref().zip(earlier_setup.as_ref()) {
        // A task that is no longer asked for is a change to the experiment, which is refused later.
        earlier::restore_built_in_tasks(&mut catalog, &loader, folder, setup, true).await?;
    }
    let Selection { mut suite, tasks, mut preset } = match &rows {
        _ if application::role_in(spec).is_some_and(|role| role.scores) => Selection::none(),
        Some(rows) => {
            let scorer = catalog.load_scorer(&loader, &rows.scorer).await?;
            Selection::choose(&catalog, job, spec, Some(scorer))?
        }
        None => Selection::choose(&catalog, job, spec, None)?,
    };
    if let Some((suite, setup)) = suite.as_mut().zip(earlier_setup.as_ref()) {
        // The earlier run's tasks were restored, and they are of its version of the suite.
        suite.version = setup.suite_version.unwrap_or(suite.version);
    }
    let program_task = tasks.trained.iter().find(|task| task.info().kind == ArtifactKind::Program);
    if let Some(task) = program_task {
        skills = artifacts::read_programs(&spec.artifact, task.info())?;
        template = Template::default();
    }

    let mut pipeline = LoadedPipeline::default();
    match agents::executor(&tasks, &mut skills, &spec.artifact)? {
        Some(executor) => pipeline.frozen.solving = executor,
        None => pipeline.choose_executor(&loader, &spec.artifact, program_task.is_some()).await?,
    }
    pipeline.choose_proposer(&loader, &spec.search, population(&spec.search)).await?;
    pipeline.load_python(host, &loader).await?;
    let judge = judging::for_tasks(host, &tasks, spec)?;

    let calls_per_trial = pipeline.frozen.solving.calls() + judge.calls_per_trial();
    let generations = if job == Job::Search { spec.search.generations } else { Some(0) };
    let mut default_generations =
        if program_task.is_some() { DEFAULT_PROGRAM_GENERATIONS } else { DEFAULT_GENERATIONS };
    if spec.has_older_defaults {
        (preset, default_generations) = older_defaults::budget(spec);
    }
    let budget = host.policy().budget(
        settings::budget_request(&spec.budget, generations),
        default_generations,
        preset.calls * u64::from(calls_per_trial.max(1)),
    )?;
    let fixed_system = read_fixed_system(spec.artifact.system.as_deref())?;
    let base = Settings {
        fixed_system: fixed_system.or_else(|| skills.iter().find_map(|skill| skill.system.clone())),
        given_banks: skills.iter().filter_map(|skill| skill.bank.clone()).collect(),
        skill_folders: agents::kept_folders(&skills),
        template,
        judging: judge.judging,
        probing: judge.probing,
        ..settings::base(spec, budget, &pipeline.frozen)
    };
    let notes = Vec::from_iter(agents::note_of_folders(&skills, &tasks));
    let mut skills = skills.into_iter();
    let Skill { artifact: baseline, card: skill_card, .. } =
        skills.next().expect("a job has a baseline");
    let rival = skills.next().map(|skill| skill.artifact);
    let settings = if job == Job::Search {
        check_size(&baseline, &spec.search)?;
        let split = rows.as_ref().map(|_| spec.tasks.split.map_or(RowSplit::Auto, RowSplit::Given));
        let settings = search_settings(Settings { split, ..base }, &spec.search, rival)?;
        if spec.has_older_defaults { older_defaults::apply(settings, spec) } else { settings }
    } else {
        let seen_rows = match spec.tasks.unseen_by.as_ref().zip(rows.as_mut()) {
            Some((run, rows)) => {
                let metric = JobApplication::of(host, spec, &base)?.and_then(|own| own.metric());
                let scorer = metric.unwrap_or_else(|| super::sampler::shared(&tasks.trained[0]));
                rows::seen_by(run, rows, &scorer).await?
            }
            None => Default::default(),
        };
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
        notes,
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
    let given = artifact.skill.len().max(artifact.harness.len()).max(artifact.prompts.len());
    search.strategy.as_deref().map(pipeline::check_strategy).transpose()?;
    if let Some(name) = search.transfer.iter().find(|name| tasks.task.contains(name)) {
        return Err(Error::input(format!(
            "a transfer task is never trained on. Take `{name}` out of --task or of --transfer"
        )));
    }
    let shares = tasks.split.unwrap_or(RowShares { training: 100, held_out: 0, sealed: 0 });
    Err(Error::input(match job {
        _ if tasks.sealed_data.is_some() && shares.sealed > 0 => {
            "--sealed-data is the whole sealed test. Give --split a last share of 0, as in 80/20/0"
        }
        _ if tasks.held_out_data.is_some() && shares.held_out > 0 => {
            "--held-out-data has all of the gate's rows. Leave out --split"
        }
        _ if tasks.split.is_some() && tasks.sealed_data.is_none() && shares.sealed == 0 => {
            "--split leaves no sealed rows. Give them a share, as in 60/0/40, or give --sealed-data"
        }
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

fn check_size(baseline: &Artifact, search: &SearchSpec) -> Result<()> {
    let tokens = baseline.shown_size().div_ceil(Artifact::BYTES_PER_TOKEN);
    match search.max_skill_tokens {
        Some(max) if tokens > max as usize => Err(Error::input(format!(
            "the baseline has about {tokens} tokens, which is over --max-skill-tokens {max}. Raise \
             that, or shorten the baseline"
        ))),
        _ => Ok(()),
    }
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
    let examples = feedback && takes_examples && !search.no_examples;
    let has_bank = base.split.is_some() || solving.is_agent();
    Ok(Settings {
        retrieval: examples && solving.is_skill() && has_bank && !search.no_retrieval,
        max_skill_tokens: search.max_skill_tokens.map(|tokens| tokens as usize),
        width: search.width.map(usize::from),
        widens_population: search.population.is_none() && *proposing == ProposerKind::Debate,
        patience: search.patience.unwrap_or(u32::MAX),
        population: population(search).into(),
        debate_agents: if feedback { search.debate_agents.unwrap_or(default_agents) } else { 0 },
        meta: feedback && !search.no_meta,
        examples,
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
