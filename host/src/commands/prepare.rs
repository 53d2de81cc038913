//! From `run`'s flags to a setup. Every refusal happens here, the quick ones first, and no model
//! is called.

use std::{collections::BTreeMap, sync::Arc};

use rase_core::{Artifact, Budget, Digest};
use rase_engine::{
    Dealer, LEAST_ROWS, LOOP_VERSION, Models, Preset, RowCounts, Stock, prompts_digest,
};
use rase_record::{DataSet, FORMAT_VERSION, GateRule, Launch, RunFolder, Settings, Setup};

use crate::{
    answer_key::Generated,
    backend,
    cast::Cast,
    catalog::{Bytes, Catalog},
    cli::{GateName, RunFlags},
    error::{Error, Result},
    frozen,
    input::{self, Rows},
    suites::Selection,
};

/// No tokenizer averages more bytes than this for a token of ordinary text.
const MOST_BYTES_PER_TOKEN: usize = 6;

pub struct Prepared {
    pub setup: Setup,
    pub dealer: Dealer,
    pub models: Models,
    pub launch: Launch,
    pub components: BTreeMap<Digest, Bytes>,
}

pub async fn prepare(flags: &RunFlags) -> Result<Prepared> {
    let tasks = &flags.tasks;
    refuse_conflicts(flags)?;
    let baseline = input::read_skill(tasks.skill.as_deref())?;
    let rows = tasks.data.as_ref().map(|path| Rows::read(path, &tasks.rows)).transpose()?;
    let catalog = Catalog::load(&flags.plugins, flags.limits.resolve()).await?;
    let scorer =
        |rows: &Rows| catalog.scorer(tasks.rows.scorer.as_deref().unwrap_or(rows.likely_scorer()));
    let Selection { suite, cast, preset } =
        Selection::choose(&catalog, tasks, rows.as_ref().map(scorer).transpose()?)?;
    let mut settings = settings(flags, &preset)?;
    let python_runtime = catalog.provide_python(cast.all(), flags.model.offline).await?;
    let generated = Arc::new(Generated::default());
    let answer_key = backend::is_simulated(&flags.model).then_some(&generated);
    let (dealer, data) = cast.dealer(rows.as_ref(), &settings, answer_key).await?;
    let stock = Stock {
        rows: dealer.row_counts(),
        has_transfer_tasks: !cast.transfer.is_empty(),
        protected_tasks: cast.protected.len(),
        models: 1 + u64::from(flags.model.improver_model.is_some()),
        tokens_per_call: tokens_per_call(&settings, &cast, &baseline, &dealer),
    };
    let mut plan = rase_engine::plan(&settings, &preset, stock).map_err(Error::input)?;
    if let (Some(data), Some(counts)) = (&data, stock.rows) {
        plan.notes.extend(check_rows(data, counts)?);
    }
    RunFolder::check_writable(&flags.log_dir)
        .map_err(|error| Error::input(format!("{error}. Choose another --log-dir")))?;

    let (models, backend) = backend::connect(&flags.model, generated, false).await?;
    let model = models.solver.identity().clone();
    let fixed_bytes = baseline.size() + settings.fixed_system.as_ref().map_or(0, String::len);
    if fixed_bytes > MOST_BYTES_PER_TOKEN * model.context as usize {
        return Err(Error::input(format!(
            "the skill's {fixed_bytes} bytes cannot fit a context of {} tokens. Shorten it, or \
             raise --context",
            model.context
        )));
    }
    settings.concurrency = models.concurrency;
    let setup = Setup {
        format_version: FORMAT_VERSION,
        loop_version: LOOP_VERSION,
        host_version: env!("CARGO_PKG_VERSION").to_owned(),
        model,
        improver_model: models.improver.identity().clone(),
        suite_version: suite.as_ref().map(|(_, version)| *version),
        suite: suite.map(|(name, _)| name),
        tasks: cast.trained.iter().map(frozen::task).collect(),
        transfer_tasks: cast.transfer.iter().map(frozen::task).collect(),
        protected_tasks: cast.protected.iter().map(frozen::task).collect(),
        data,
        python_runtime,
        limits: frozen::limits(flags.limits.resolve()),
        prompts: prompts_digest(),
        baseline,
        settings,
        plan,
    };
    let (launch, components) =
        (frozen::launch(flags, backend)?, catalog.into_components(cast.all()));
    Ok(Prepared { setup, dealer, models, launch, components })
}

fn refuse_conflicts(RunFlags { tasks, search, .. }: &RunFlags) -> Result<()> {
    if tasks.level.0.is_none() && tasks.data.is_some() {
        return Err(Error::input("rows have no levels. Leave out `--level auto`"));
    }
    if !tasks.protect.is_empty() && matches!(search.gate, GateName::Greedy) {
        return Err(Error::input(
            "`--gate greedy` checks nothing, so it cannot --protect. Leave one out",
        ));
    }
    match tasks.transfer.iter().find(|name| tasks.task.contains(name)) {
        Some(name) => Err(Error::input(format!(
            "a transfer task is never trained on. Take `{name}` out of --task or of --transfer"
        ))),
        None => Ok(()),
    }
}

fn settings(flags: &RunFlags, preset: &Preset) -> Result<Settings> {
    let RunFlags { search, model, tasks, .. } = flags;
    let feedback = !search.no_feedback;
    Ok(Settings {
        seed: flags.seed,
        sealed_seed: flags.sealed_seed.unwrap_or(flags.seed),
        level: tasks.level.0,
        budget: Budget {
            generations: search.generations.unwrap_or(preset.generations),
            calls: search.max_calls.unwrap_or(preset.calls),
            tokens: search.max_tokens,
            seconds: search.max_time.map(|time| time.as_secs_f64()),
        },
        patience: search.patience,
        population: search.population.into(),
        debate_agents: if feedback { search.debate_agents } else { 0 },
        meta: feedback && !search.no_meta,
        examples: feedback && !search.no_examples,
        feedback,
        gate: match search.gate {
            GateName::Evidence => GateRule::Evidence,
            GateName::Greedy => GateRule::Greedy,
        },
        alpha: search.alpha,
        protect_margin: tasks.protect_margin,
        sealed_pairs: search.sealed_pairs.map(|pairs| pairs as usize),
        fixed_system: input::read_fixed_system(tasks.system.as_deref())?,
        temperature: model.temperature,
        max_reply_tokens: model.max_reply_tokens,
        think: model.think,
        brief: preset.brief,
        concurrency: 1,
    })
}

/// Refuses too few rows, and returns a note on any that were set aside.
fn check_rows(data: &DataSet, counts: RowCounts) -> Result<Option<String>> {
    let used = counts.training + counts.held_out + counts.sealed;
    if used < LEAST_ROWS {
        return Err(Error::input(format!(
            "{} has {used} different inputs, too few to train and test on. Give at least \
             {LEAST_ROWS}, and better 200",
            data.file_name
        )));
    }
    let repeats = data.rows - used;
    Ok((repeats > 0)
        .then(|| format!("{repeats} of the rows repeat an earlier input, and are left out.")))
}

/// Allows for a skill that grows by about one worked example, and replies well under their cap.
fn tokens_per_call(settings: &Settings, cast: &Cast, skill: &Artifact, dealer: &Dealer) -> u64 {
    let own_cap = cast.trained.iter().map(|task| task.info().max_reply_tokens).max();
    let reply = u64::from(settings.max_reply_tokens.or(own_cap).unwrap_or(0)) / 8;
    (skill.size() + 2 * dealer.prompt_bytes()) as u64 / 4 + reply + 1
}
