//! Builds the sampler that draws a run's instances from its tasks, its rows or its document.

use std::{collections::HashSet, sync::Arc};

use rase_core::{
    Artifact, Field, RowSet, Source, Task, TaskSet,
    near_copy::{gist, words},
};
use rase_data::Rows;
use rase_engine::Sampler;
use rase_record::{DataSet, Document, Settings};
use rase_report::export::example_prompts;
use rase_sandbox::WasmTask;

use crate::{
    answer_key::InstanceIndex,
    error::{Error, Result},
};

const MIN_QUOTED_WORDS: usize = 3;
const MIN_QUOTED_BYTES: usize = 20;

/// With `rows`, their scorer is an application's `metric`, or else the one trained task. A simulated
/// model needs an `answer_key`, which is told of every instance.
pub async fn build(
    tasks: &TaskSet<WasmTask>,
    metric: Option<Arc<dyn Task>>,
    rows: Option<&mut Rows>,
    baseline: &Artifact,
    settings: &Settings,
    answer_key: Option<&Arc<InstanceIndex>>,
) -> Result<(Sampler, Option<DataSet>)> {
    if let Some((document, task)) = settings.document.as_ref().zip(tasks.trained.first()) {
        return Ok((for_document(task, document, baseline).await?, None));
    }
    if let Some(task) = tasks.trained.first().filter(|_| settings.problem.is_some()) {
        let instance = task.generate(&Source::Row(Vec::new())).await.map_err(Error::input)?;
        return Ok((Sampler::of_one_instance(shared(task), instance), None));
    }
    let (mut row_set, mut data) = (None, None);
    if let Some((rows, scorer)) = rows.zip(metric.clone().or(tasks.trained.first().map(shared))) {
        let mut instances = rows.instances(&scorer).await?;
        data = Some(rows.describe(&instances));
        answer_key.inspect(|key| key.add_rows(tasks.trained.first(), &instances));
        let rival = settings.evaluation.iter().flat_map(|evaluation| &evaluation.rival);
        let given = rival.chain(&settings.challenger).chain([baseline]);
        let mut shown =
            Vec::from_iter(given.flat_map(|skill| shown_by(skill, &instances, settings)));
        if settings.challenger.is_some() {
            // An example that both sides are shown favours neither.
            let own: HashSet<&str> = shown_by(baseline, &instances, settings).into_iter().collect();
            shown.retain(|prompt| !own.contains(prompt));
        }
        instances.shown = shown.into_iter().map(str::to_owned).collect();
        row_set = Some(instances);
    }
    let mut tasks = tasks.map(|task| match answer_key {
        Some(key) => key.wrap(task.clone()),
        None => shared(task),
    });
    tasks.trained.extend(metric);
    Ok((Sampler::new(tasks, row_set, settings).await.map_err(Error::input)?, data))
}

/// The prompts that a skill has as worked examples, may retrieve, or quotes in its text.
fn shown_by<'s>(skill: &'s Artifact, set: &'s RowSet, settings: &'s Settings) -> Vec<&'s str> {
    let bank = settings.bank_of(skill).into_iter().flat_map(|bank| bank.rows());
    let mut shown =
        Vec::from_iter(example_prompts(skill).chain(bank.map(|row| row.prompt.as_str())));
    if settings.finds_copies && (settings.is_evaluation() || settings.challenger.is_some()) {
        let text = format!(" {} ", words(&skill.text));
        let is_quoted = |prompt: &&str| {
            let gist = gist(prompt);
            // An instruction holds a word or two of some input by chance.
            let is_distinct =
                gist.split(' ').count() >= MIN_QUOTED_WORDS || gist.len() >= MIN_QUOTED_BYTES;
            is_distinct && text.contains(&format!(" {gist} "))
        };
        let rows = set.rows.iter().chain(&set.held_out).chain(&set.sealed);
        shown.extend(rows.map(|row| row.prompt.as_str()).filter(is_quoted));
    }
    shown
}

pub fn shared(task: &WasmTask) -> Arc<dyn Task> {
    Arc::new(task.clone())
}

/// A document is a single instance, made from a row of its intent, its original and its facts.
async fn for_document(
    task: &WasmTask,
    document: &Document,
    original: &Artifact,
) -> Result<Sampler> {
    let cells = [("input", &document.intent), ("target", &original.text)]
        .into_iter()
        .chain(document.facts.iter().map(|text| ("facts", text)));
    let row = cells.map(|(name, value)| Field { name: name.into(), value: value.clone() });
    let instance = task.generate(&Source::Row(row.collect())).await;
    let instance = instance.map_err(|fault| {
        Error::input(format!("the document's evaluator cannot read it: {fault}"))
    })?;
    Ok(Sampler::of_one_instance(shared(task), instance))
}
