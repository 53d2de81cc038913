//! From `run`'s flags to a setup. Every refusal happens here, the quick ones first, and no model
//! is called.

use std::{collections::BTreeMap, sync::Arc};

use rase_core::{Artifact, Digest};
use rase_engine::{Dealer, LEAST_ROWS, LOOP_VERSION, Models, Preset, RowCounts, Stock};
use rase_record::{DataSet, FORMAT_VERSION, FrozenTask, GateRule, RunFolder, Settings, Setup};
use rase_sandbox::{Limits, Task};

use crate::{
    answer_key::Generated,
    backend,
    catalog::Catalog,
    cli::{GateName, RunFlags},
    error::{Error, Result},
    input::{self, Rows},
    suites::Selection,
};

/// No tokenizer averages more bytes than this for a token of ordinary text.
const MOST_BYTES_PER_TOKEN: usize = 6;

pub struct Prepared {
    pub setup: Setup,
    pub dealer: Dealer,
    pub models: Models,
}

pub async fn prepare(flags: &RunFlags) -> Result<Prepared> {
    let baseline = input::read_skill(flags.tasks.skill.as_deref())?;
    let generated = Arc::new(Generated::default());
    let Loaded { selection, dealer, data, python_runtime } = load_tasks(flags, &generated).await?;
    let mut settings = settings(flags, selection.preset)?;
    let stock = Stock {
        rows: dealer.row_counts(),
        has_transfer_tasks: !selection.transfer_tasks.is_empty(),
        models: 1 + u64::from(flags.model.improver_model.is_some()),
        tokens_per_call: tokens_per_call(&settings, &selection, &baseline, &dealer),
    };
    let mut plan = rase_engine::plan(&settings, selection.preset, stock).map_err(Error::input)?;
    if let (Some(data), Some(counts)) = (&data, stock.rows) {
        plan.notes.extend(check_rows(data, counts)?);
    }
    RunFolder::check_writable(&flags.log_dir)
        .map_err(|error| Error::input(format!("{error}. Choose another --log-dir")))?;

    let models = backend::connect(&flags.model, generated).await?;
    let model = models.solver.identity().clone();
    let fixed_bytes = baseline.size() + settings.fixed_system.as_ref().map_or(0, String::len);
    if fixed_bytes > MOST_BYTES_PER_TOKEN * model.context as usize {
        return Err(Error::input(format!(
            "the skill's {fixed_bytes} bytes cannot fit a context of {} tokens. Shorten it, or \
             raise --context",
            model.context
        )));
    }
    settings.concurrency = flags.model.concurrency.map_or(models.solver.concurrency(), usize::from);
    let Limits { fuel, memory, time, output } = flags.limits.resolve();
    let limits = [
        ("fuel", fuel),
        ("memory_bytes", memory as u64),
        ("millis", time.as_millis() as u64),
        ("output_bytes", output as u64),
    ];
    let setup = Setup {
        format_version: FORMAT_VERSION,
        loop_version: LOOP_VERSION,
        host_version: env!("CARGO_PKG_VERSION").to_owned(),
        model,
        improver_model: models.improver.identity().clone(),
        suite: selection.suite,
        tasks: selection.tasks.iter().map(freeze).collect(),
        transfer_tasks: selection.transfer_tasks.iter().map(freeze).collect(),
        data,
        python_runtime,
        limits: BTreeMap::from(limits.map(|(name, limit)| (name.to_owned(), limit))),
        baseline,
        settings,
        plan,
    };
    Ok(Prepared { setup, dealer, models })
}

struct Loaded {
    selection: Selection,
    dealer: Dealer,
    data: Option<DataSet>,
    python_runtime: Option<Digest>,
}

async fn load_tasks(flags: &RunFlags, generated: &Arc<Generated>) -> Result<Loaded> {
    let (seed, tasks) = (flags.seed, &flags.tasks);
    let rows = tasks.data.as_ref().map(|path| Rows::read(path, &tasks.rows)).transpose()?;
    let catalog = Catalog::load(&flags.plugins, flags.limits.resolve()).await?;
    let selection = match &rows {
        Some(rows) => Selection::of_scorer(
            catalog.scorer(tasks.rows.scorer.as_deref().unwrap_or(rows.likely_scorer()))?,
        ),
        None => Selection::choose(&catalog, tasks.suite.as_deref(), &tasks.task)?,
    };
    let all = selection.tasks.iter().chain(&selection.transfer_tasks);
    let python_runtime = catalog.provide_python(all, flags.model.offline).await?;
    let for_engine = |task: &Task| match backend::is_simulated(&flags.model) {
        true => generated.watch(task.clone()),
        false => Arc::new(task.clone()),
    };
    let [mut trained, transfer]: [Vec<_>; 2] = [&selection.tasks, &selection.transfer_tasks]
        .map(|tasks| tasks.iter().map(for_engine).collect());
    let (dealer, data) = match rows {
        Some(rows) => {
            let scorer = trained.remove(0);
            let instances = rows.instances(scorer.as_ref()).await?;
            let data = rows.describe(&instances);
            (Dealer::of_rows(scorer, instances, seed, tasks.level), Some(data))
        }
        None => (
            Dealer::generating(trained, transfer, seed, tasks.level).await.map_err(Error::input)?,
            None,
        ),
    };
    Ok(Loaded { selection, dealer, data, python_runtime })
}

fn settings(flags: &RunFlags, preset: &Preset) -> Result<Settings> {
    let RunFlags { search, model, tasks, .. } = flags;
    Ok(Settings {
        seed: flags.seed,
        level: tasks.level,
        generations: search.generations.unwrap_or(preset.generations),
        population: search.population.into(),
        debate_agents: search.debate_agents,
        meta: !search.no_meta,
        gate: match search.gate {
            GateName::Evidence => GateRule::Evidence,
            GateName::Greedy => GateRule::Greedy,
        },
        alpha: search.alpha,
        fixed_system: input::read_fixed_system(tasks.system.as_deref())?,
        temperature: model.temperature,
        max_reply_tokens: model.max_reply_tokens,
        think: model.think,
        brief: preset.brief,
        max_calls: search.max_calls.unwrap_or(preset.calls),
        max_tokens: search.max_tokens,
        max_seconds: search.max_time.map(|time| time.as_secs_f64()),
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
fn tokens_per_call(
    settings: &Settings,
    selection: &Selection,
    skill: &Artifact,
    dealer: &Dealer,
) -> u64 {
    let own_cap = selection.tasks.iter().map(|task| task.info().max_reply_tokens).max();
    let reply = u64::from(settings.max_reply_tokens.or(own_cap).unwrap_or(0)) / 8;
    (skill.size() + 2 * dealer.prompt_bytes()) as u64 / 4 + reply + 1
}

fn freeze(task: &Task) -> FrozenTask {
    let info = task.info();
    FrozenTask { id: info.id.clone(), version: info.version.clone(), component: task.digest() }
}
