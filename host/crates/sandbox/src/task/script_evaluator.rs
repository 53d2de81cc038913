//! A single problem, whose evaluator is one Python function: `evaluate(program_path)`.

use async_trait::async_trait;
use rase_core::{
    ArtifactKind, Dimension, Instance, JudgeUse, Origin, Runtime, Samples, Source, TaskInfo,
    Verdict,
    program::PROBLEM_ID,
    text::{clip, one_line},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{CodeInfo, TaskCode, WasmTask, script::ScriptFile};
use crate::{
    Fault, Limits,
    capability::{exec::Exec, judge::Judge, relay::Relay, services::Services},
    guest::declined,
};

const ADAPTER: (&str, &str) = ("rase/evaluator.py", include_str!("../../script/rase_evaluator.py"));
const PROXY: &str = include_str!("../../script/rase_proxy.py");
const MAX_METRICS: usize = 32;
const MAX_NOTE_BYTES: usize = 1200;

pub(crate) struct ScriptEvaluator {
    file: ScriptFile,
    docstring: String,
}

/// What the adapter makes of one evaluation.
#[derive(Deserialize)]
struct Report {
    value: Option<f64>,
    metrics: Vec<(String, f64)>,
    notes: Vec<String>,
    /// The program's first exception or limit, even if the evaluator caught it.
    failure: Option<String>,
}

impl ScriptEvaluator {
    pub fn is_in(file: &ScriptFile) -> bool {
        file.source.lines().any(|line| line.starts_with("def evaluate("))
    }

    pub async fn tasks(file: ScriptFile) -> Result<Vec<WasmTask>, Fault> {
        let described: Result<String, String> =
            call(&file, Relay::Closed, "describe", json!([file.source])).await?;
        let info = TaskInfo {
            category: "programs".to_owned(),
            kind: ArtifactKind::Program,
            origin: Origin::Generated,
            ..TaskInfo::of_metric(PROBLEM_ID, "Your own evaluate(program_path)")
        };
        Ok(WasmTask::all_of(Self { file, docstring: described.map_err(declined)? }, vec![info]))
    }
}

async fn call<T: DeserializeOwned>(
    file: &ScriptFile,
    relay: Relay,
    function: &str,
    arguments: Value,
) -> Result<T, Fault> {
    let mut program = file.start(false, relay).await;
    let returned = program.load_and_call(ADAPTER, function, &arguments.to_string()).await;
    program.finish();
    let text = serde_json::from_str::<String>(&returned?);
    text.and_then(|text| serde_json::from_str(&text))
        .map_err(|error| Fault::Invalid(format!("a value that is not of its type ({error})")))
}

impl Report {
    fn into_verdict(mut self) -> Verdict {
        self.metrics.truncate(MAX_METRICS);
        let metric =
            |(name, score): (String, f64)| Dimension { name: clip(&one_line(&name), 64), score };
        let dimensions = Vec::from_iter(self.metrics.into_iter().map(metric));
        let listed = dimensions.iter().map(|metric| format!("{} = {}", metric.name, metric.score));
        let lines =
            (self.failure.map(|failure| format!("The program failed: {failure}")).into_iter())
                .chain(Some(Vec::from_iter(listed).join(", ")).filter(|line| !line.is_empty()))
                .chain(self.notes);
        let feedback = Vec::from_iter(lines.map(|line| clip(&line, MAX_NOTE_BYTES))).join("\n");
        Verdict {
            // A score must lie from 0 to 1, and this one keeps the order of the values.
            score: self.value.map_or(0.0, |value| 0.5 + 0.5 * value / (1.0 + value.abs())),
            success: self.value.is_some(),
            well_formed: self.value.is_some(),
            dimensions,
            feedback: clip(&feedback, Verdict::MAX_FEEDBACK_LEN),
            expected: None,
            raw: self.value,
        }
    }
}

#[async_trait]
impl TaskCode for ScriptEvaluator {
    fn about(&self) -> CodeInfo {
        let (digest, judge_use) = (self.file.digest, JudgeUse::default());
        CodeInfo { digest, is_script: true, runs_programs: true, judge_use }
    }

    /// The one instance states the problem and its limits, for the improver to read.
    async fn generate(&self, _: &WasmTask, _: &Source) -> Result<Instance, Fault> {
        let Limits { fuel, memory, .. } = self.file.python.limits();
        let packages = match self.file.python.runtime() {
            Runtime::Scientific => "the standard library, numpy and scipy",
            _ => "the standard library alone",
        };
        let prompt = format!(
            "{}\n\nIt may use {packages}, {} MiB of memory and {fuel:e} instructions, which its \
             clock counts as {} seconds. It has no network, threads or processes.",
            clip(&self.docstring, 6000),
            memory >> 20,
            fuel as f64 / 1e9,
        );
        Ok(Instance { prompt: prompt.trim_start().to_owned(), ..Instance::default() })
    }

    async fn evaluate(
        &self,
        _: &WasmTask,
        _: &Instance,
        program: &str,
        _: &mut Judge,
    ) -> Result<Verdict, Fault> {
        let ScriptFile { python, source, .. } = &self.file;
        let exec = Exec::new(Some(python.clone()), python.limits());
        let services = Services { exec, judge: Judge::Denied, judge_use: JudgeUse::default() };
        let (relay, arguments) =
            (Relay::Services(Box::new(services)), json!([source, program, PROXY]));
        call(&self.file, relay, "evaluate", arguments).await.map(Report::into_verdict)
    }

    async fn expected(&self, _: &WasmTask, _: &Instance) -> Option<String> {
        None
    }

    async fn samples(&self, _: &WasmTask, _: &Instance) -> Result<Samples, Fault> {
        Ok(Samples::default())
    }
}
