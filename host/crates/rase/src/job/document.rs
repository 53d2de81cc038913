//! Drafts the revision of a document under a frozen judge.

use std::path::Path;

use rase_core::{
    Artifact, ModelIdentity, TaskSet,
    template::{Template, placeholders},
};
use rase_data::{is_source_code, lenses, read_document};
use rase_engine::{DEFAULT_PATIENCE, DocumentRoom, Preset};
use rase_plugins::Catalog;
use rase_record::{Document, Executor, GateRule, Pipeline, ProposerKind, Settings};

use super::{
    Draft,
    pipeline::{self, LoadedPipeline},
    settings::{self, DEFAULT_DEBATE_AGENTS},
};
use crate::{
    error::{Error, Result},
    host::Host,
    output,
    spec::{DocumentSpec, RunSpec},
};

const DEFAULT_STRATEGY: &str = "self-refine";
const DEFAULT_DRAFTS: u16 = 1;
const DEFAULT_LOOPS: u32 = 5;
const DEFAULT_LOOPS_WITH_TARGET: u32 = 30;
/// However few drafts a loop makes, a crossover needs several to choose from.
const MIN_POPULATION: usize = 4;

pub(super) async fn draft(host: &Host, file: &Path, spec: &RunSpec) -> Result<Draft> {
    let RunSpec { search, document: DocumentSpec { facts, out, force, .. }, .. } = spec;
    let baseline = Artifact::new(read_document(file, "the file's name")?);
    let document = read_brief(file, spec)?;
    let lens = match &spec.judge.lens {
        Some(lens) => lenses::find(lens)?,
        None => return Err(Error::input(format!("the judge needs a lens. {}", lenses::choices()))),
    };
    search.strategy.as_deref().map(pipeline::check_strategy).transpose()?;
    host.policy().check_capability("judge", "`improve`")?;
    let named = [facts, &spec.judge.lens, &spec.source].into_iter().flatten().cloned();
    let inputs = Vec::from_iter(named.chain([file.to_owned()]).filter(|path| path.exists()));
    out.iter().try_for_each(|out| output::check(out, &inputs, *force))?;

    let loader = host.loader(spec)?;
    let catalog = Catalog::load(&loader, &[]).await?;
    let task = catalog.task("document").expect("it is built in").clone();
    let mut pipeline = LoadedPipeline::new(Pipeline {
        solving: Executor::Document,
        proposing: ProposerKind::Strategy { id: DEFAULT_STRATEGY.to_owned() },
    });
    pipeline.choose_proposer(&loader, search, drafts(spec)).await?;
    pipeline.load_python(host, &loader).await?;

    let preset = Preset::default();
    let budget = host.policy().budget(
        settings::budget_request(&spec.budget, spec.document.loops),
        if document.until.is_some() { DEFAULT_LOOPS_WITH_TARGET } else { DEFAULT_LOOPS },
        preset.calls,
    )?;
    let debates = pipeline.frozen.proposing == ProposerKind::Debate;
    let default_agents = if debates { DEFAULT_DEBATE_AGENTS } else { 0 };
    let settings = Settings {
        patience: search.patience.unwrap_or(DEFAULT_PATIENCE),
        population: MIN_POPULATION.max(document.drafts),
        debate_agents: search.debate_agents.unwrap_or(default_agents),
        meta: !search.no_meta,
        feedback: true,
        gate: GateRule::House,
        // Braces in source code are not placeholders.
        template: if document.is_code { Template::default() } else { template_of(&baseline.text) },
        judging: Some(rase_engine::freeze_judge(lens, spec.judge.judge_samples(), true)),
        document: Some(document),
        ..settings::base(spec, budget, &pipeline.frozen)
    };
    Ok(Draft {
        settings,
        preset,
        baseline,
        skill_card: None,
        notes: Vec::new(),
        suite: None,
        tasks: TaskSet::trained_on(vec![task]),
        rows: None,
        loader,
        catalog,
        pipeline,
        inputs,
    })
}

fn drafts(spec: &RunSpec) -> u16 {
    spec.search.population.unwrap_or(DEFAULT_DRAFTS)
}

fn read_brief(file: &Path, spec: &RunSpec) -> Result<Document> {
    let DocumentSpec { intent, facts, until, counterfactual, .. } = &spec.document;
    let intent = intent.as_deref().map(str::trim).filter(|intent| !intent.is_empty());
    let intent = intent.ok_or_else(|| {
        Error::input(
            "the judge must know what the text is for. Say it with --intent, as in \
             --intent \"Get a reply from a busy buyer\"",
        )
    })?;
    if *counterfactual && !spec.model.is_simulated() {
        return Err(Error::input(
            "a live judge is always frozen, so the counterfactual is only a simulation. Add \
             --dry-run",
        ));
    }
    Ok(Document {
        file_name: file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        intent: intent.to_owned(),
        facts: facts.as_deref().map(|path| read_document(path, "--facts")).transpose()?,
        is_code: is_source_code(file),
        drafts: drafts(spec).into(),
        until: *until,
        counterfactual: *counterfactual,
    })
}

/// Every draft must keep the original's placeholders.
fn template_of(text: &str) -> Template {
    let mut names = Vec::from_iter(placeholders(text).into_iter().map(|found| found.name));
    names.sort();
    names.dedup();
    Template { placeholders: names, ..Template::default() }
}

pub(super) fn check_context(file: &Path, room: &DocumentRoom, model: &ModelIdentity) -> Result<()> {
    let (needed, context) = (room.min_context(), model.context);
    if needed <= context as usize {
        return Ok(());
    }
    Err(Error::input(format!(
        "{} is too long for a context of {context} tokens: the judge reads it beside a draft, the \
         facts and the rubric. Give `--context {}`, or take a part at a time",
        file.display(),
        needed.next_multiple_of(1024)
    )))
}
