//! Builds the sampler that draws a run's instances from its tasks, its rows or its document.

use std::{collections::HashSet, sync::Arc};

use rase_core::{Artifact, Field, Source, Task, TaskSet};
use rase_data::Rows;
use rase_engine::Sampler;
use rase_record::{DataSet, Document, Settings};
use rase_report::export::example_prompts;
use rase_sandbox::WasmTask;

use crate::{
    answer_key::InstanceIndex,
    error::{Error, Result},
};

/// With `rows`, the one trained task is their scorer. A simulated model needs an `answer_key`,
/// which is told of every instance.
pub async fn build(
    tasks: &TaskSet<WasmTask>,
    rows: Option<&mut Rows>,
    baseline: &Artifact,
    settings: &Settings,
    answer_key: Option<&Arc<InstanceIndex>>,
) -> Result<(Sampler, Option<DataSet>)> {
    if let Some((document, task)) = settings.document.as_ref().zip(tasks.trained.first()) {
        return Ok((for_document(task, document, baseline).await?, None));
    }
    let (mut row_set, mut data) = (None, None);
    if let Some((rows, scorer)) = rows.zip(tasks.trained.first()) {
        let mut instances = rows.instances(&shared(scorer)).await?;
        data = Some(rows.describe(&instances));
        answer_key.inspect(|key| key.add_rows(scorer, &instances));
        let rival = settings.evaluation.iter().flat_map(|evaluation| &evaluation.rival);
        let given = rival.chain(&settings.challenger).chain([baseline]);
        instances.shown =
            given.flat_map(|skill| shown_by(skill, settings)).map(str::to_owned).collect();
        if settings.challenger.is_some() {
            // An example that both sides are shown favours neither.
            let own: HashSet<&str> = shown_by(baseline, settings).collect();
            instances.shown.retain(|prompt| !own.contains(prompt.as_str()));
        }
        row_set = Some(instances);
    }
    let tasks = tasks.map(|task| match answer_key {
        Some(key) => key.wrap(task.clone()),
        None => shared(task),
    });
    Ok((Sampler::new(tasks, row_set, settings).await.map_err(Error::input)?, data))
}

/// The prompts that a skill has as worked examples, or may retrieve.
fn shown_by<'s>(skill: &'s Artifact, settings: &'s Settings) -> impl Iterator<Item = &'s str> {
    let rows = settings.bank_of(skill).into_iter().flat_map(|bank| bank.rows());
    example_prompts(skill).chain(rows.map(|row| row.prompt.as_str()))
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
    Ok(Sampler::of_document(shared(task), instance))
}
