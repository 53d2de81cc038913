//! A scorer that is one Python function, `score(row, answer)`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use rase_core::{Instance, JudgeUse, SCRIPT_SCORER_ID, Samples, Source, TaskInfo, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{CodeInfo, TaskCode, WasmTask, script::ScriptFile};
use crate::{
    Fault,
    capability::{judge::Judge, relay::Relay},
};

/// A verdict may quote a traceback, so this name must not depend on where the file was.
const FILE_NAME: &str = "scorer.py";
const SIGNATURE_CHECK: &str = "import inspect\ninspect.signature(score).bind('row', 'answer')";

/// An instance's key is its row, as a JSON object.
pub(crate) struct ScriptScorer(ScriptFile);

type Row = BTreeMap<String, String>;

fn row_of(instance: &Instance) -> Row {
    serde_json::from_str(&instance.key).unwrap_or_default()
}

fn target_of(instance: &Instance) -> Option<String> {
    row_of(instance).remove("target").filter(|target| !target.is_empty())
}

/// What `score` may return, as plain data.
#[derive(Deserialize)]
#[serde(untagged)]
enum Returned {
    Dict { dict: Vec<(String, Value)> },
    Bare(Value),
}

impl ScriptScorer {
    pub async fn tasks(file: ScriptFile) -> Result<Vec<WasmTask>, Fault> {
        let mut program = file.start(false, Relay::Closed).await;
        program.load_as(FILE_NAME, &file.source).await.value?;
        if program.load_as("check.py", SIGNATURE_CHECK).await.value.is_err() {
            let fault = "it defines neither `score(row, answer)` nor a task of `rase_sdk`";
            return Err(Fault::Declined(fault.to_owned()));
        }
        let info = TaskInfo::of_metric(SCRIPT_SCORER_ID, "Your own score(row, answer)");
        Ok(WasmTask::all_of(Self(file), vec![info]))
    }
}

#[async_trait]
impl TaskCode for ScriptScorer {
    fn about(&self) -> CodeInfo {
        let (digest, judge_use) = (self.0.digest, JudgeUse::default());
        CodeInfo { digest, is_script: true, runs_programs: false, judge_use }
    }

    async fn generate(&self, _: &WasmTask, source: &Source) -> Result<Instance, Fault> {
        let Source::Row(cells) = source else {
            return Err(Fault::Declined("a scorer needs rows".to_owned()));
        };
        // The host's own `input` and `target` come first, and must win over columns of those names.
        let cells = cells.iter().rev().filter(|cell| cell.name != "all-labels");
        let row = Row::from_iter(cells.map(|cell| (cell.name.clone(), cell.value.clone())));
        let (prompt, key) = (source.cell("input").to_owned(), json!(row).to_string());
        Ok(Instance { prompt, key, ..Instance::default() })
    }

    async fn evaluate(
        &self,
        task: &WasmTask,
        instance: &Instance,
        answer: &str,
        _: &mut Judge,
    ) -> Result<Verdict, Fault> {
        let row = row_of(instance);
        let arguments = json!([{ "dict": Vec::from_iter(&row) }, answer]).to_string();
        let mut program = self.0.start(task.is_perturbed, Relay::Closed).await;
        let returned =
            program.load_and_call((FILE_NAME, &self.0.source), "score", &arguments).await;
        program.finish();
        let (score, feedback) = read_score(&returned?).ok_or_else(|| {
            Fault::Invalid(
                "neither a number, nor a dict with `score` and a str as `feedback`".into(),
            )
        })?;
        Verdict::of_metric(score, feedback.as_deref(), row.get("target").map_or("", String::as_str))
    }

    async fn expected(&self, _: &WasmTask, instance: &Instance) -> Option<String> {
        target_of(instance)
    }

    async fn samples(&self, _: &WasmTask, instance: &Instance) -> Result<Samples, Fault> {
        Ok(Samples::of_target(target_of(instance)))
    }
}

fn read_score(data: &str) -> Option<(f64, Option<String>)> {
    let (score, feedback) = match serde_json::from_str(data).ok()? {
        Returned::Bare(score) => (score, Value::Null),
        Returned::Dict { dict } => {
            let mut fields = BTreeMap::from_iter(dict);
            (fields.remove("score")?, fields.remove("feedback").unwrap_or_default())
        }
    };
    let score = score.as_bool().map(f64::from).or(score.as_f64())?;
    Some((score, serde_json::from_value(feedback).ok()?))
}
