//! Tasks that are Python source for the SDK, and run in the Python runtime with no build.
//!
//! They run through the SDK's own bridge, so they behave as they do once they are built.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use rase_core::{Digest, Instance, JudgeUse, Samples, Source, Verdict};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    CodeInfo, TaskCode, WasmTask,
    environment::{EnvironmentCode, guest, set_max_turns},
};
use crate::{
    Fault,
    capability::{exec::Exec, judge::Judge, relay::Relay, services::Services},
    guest::Grants,
    python::{Program, Python},
    wit::{
        self,
        exports::rase::plugin::{catalog, generator, self_check},
        rase::plugin::types,
    },
};

const START: (&str, &str) = ("rase/start.py", include_str!("../../script/rase_start.py"));
const ADAPTER: &str = include_str!("../../script/rase_script.py");

macro_rules! modules {
    ($($name:literal: $path:literal),+) => {
        [$(($name, include_str!(concat!("../../../../../sdk/python/", $path)))),+]
    };
}

const SDK: [(&str, &str); 8] = modules!(
    "rase_bridge": "rase_bridge.py", "rase_task": "rase_task.py", "rase_sdk": "rase_sdk/__init__.py",
    "rase_sdk.exec": "rase_sdk/exec.py", "rase_sdk.judge": "rase_sdk/judge.py",
    "rase_sdk.probe": "rase_sdk/probe.py", "rase_sdk.environment": "rase_sdk/environment.py",
    "rase_environment": "rase_environment.py"
);

/// A file of Python source, and the runtime that runs it.
#[derive(Clone)]
pub(crate) struct ScriptFile {
    pub python: Python,
    pub source: String,
    pub digest: Digest,
    pub shows_logs: bool,
}

impl ScriptFile {
    pub fn uses_sdk(&self) -> bool {
        let imports =
            |line: &str| ["from rase_sdk", "import rase_sdk"].iter().any(|s| line.starts_with(s));
        self.source.lines().map(str::trim_start).any(imports)
    }

    pub(super) async fn start(&self, is_perturbed: bool, relay: Relay) -> Program {
        let shows_logs = self.shows_logs;
        self.python
            .start_with(Grants { is_perturbed, relay, shows_logs, ..Grants::default() })
            .await
    }
}

pub(crate) struct Script {
    file: ScriptFile,
    about: CodeInfo,
    /// The compiled modules as plain data. Compiling them would be most of a call's work.
    codes: String,
}

#[derive(Deserialize)]
struct Description {
    tasks: Vec<catalog::TaskInfo>,
    /// The modules of the SDK that the source imports, each of which stands for a capability.
    imports: Vec<String>,
    /// By the id of each task that is an environment.
    max_turns: BTreeMap<String, u32>,
}

impl Script {
    pub async fn tasks(file: ScriptFile) -> Result<Vec<WasmTask>, Fault> {
        let (digest, judge_use) = (file.digest, JudgeUse::default());
        let about = CodeInfo { digest, is_script: true, runs_programs: false, judge_use };
        let mut script = Self { codes: compile(&file).await?, file, about };
        let Description { tasks, imports, max_turns } =
            script.call(None, json!({ "call": "describe" }), &mut Judge::Denied).await?;
        let has = |name| imports.iter().any(|import| import == name);
        script.about.runs_programs = has("exec");
        script.about.judge_use = JudgeUse { marks: has("judge"), probes: has("probe") };
        let mut infos = wit::checked_infos(tasks).map_err(Fault::Invalid)?;
        for info in &mut infos {
            set_max_turns(info, max_turns.get(&info.id).copied())?;
        }
        Ok(WasmTask::all_of(script, infos))
    }

    async fn call<T: DeserializeOwned>(
        &self,
        task: Option<&WasmTask>,
        mut request: Value,
        judge: &mut Judge,
    ) -> Result<T, Fault> {
        let (python, CodeInfo { runs_programs, judge_use, .. }) = (&self.file.python, self.about);
        let exec = Exec::new(runs_programs.then(|| python.clone()), python.limits());
        let services = Box::new(Services { exec, judge: std::mem::take(judge), judge_use });
        let is_perturbed = task.is_some_and(|task| task.is_perturbed);
        let mut program = self.file.start(is_perturbed, Relay::Services(services)).await;
        request["id"] = json!(task.map(|task| &task.info.id));
        request["source_text"] = self.file.source.as_str().into();
        let arguments = format!("[{},{}]", self.codes, json!(request.to_string()));
        let returned = program.load_and_call(START, "main", &arguments).await;
        if let Relay::Services(services) = program.finish() {
            *judge = services.judge;
        }
        let unreadable =
            |error| Fault::Invalid(format!("a value that is not of its type ({error})"));
        let text: String = serde_json::from_str(&returned?).map_err(unreadable)?;
        let result: Result<T, String> = serde_json::from_str(&text).map_err(unreadable)?;
        result.map_err(crate::guest::declined)
    }
}

/// Compiles the source with the SDK, in an interpreter that runs none of it.
async fn compile(file: &ScriptFile) -> Result<String, Fault> {
    // The bridge tells the author's lines from the SDK's by their folder.
    let own = SDK.into_iter().chain([("rase_script", ADAPTER)]);
    let own = own.map(|(name, source)| json!([name, format!("rase/{name}.py"), source]));
    let files = Vec::from_iter(own.chain([json!(["task", "task.py", file.source])]));
    let mut program = file.start(false, Relay::Closed).await;
    let returned = program.load_and_call(START, "compile_all", &json!([files]).to_string()).await?;
    serde_json::from_str(&returned).map_or(Ok(returned), |error| Err(crate::guest::declined(error)))
}

#[async_trait]
impl TaskCode for Script {
    fn about(&self) -> CodeInfo {
        self.about
    }

    async fn generate(&self, task: &WasmTask, source: &Source) -> Result<Instance, Fault> {
        let request = json!({ "call": "generate", "source": generator::Source::from(source) });
        self.call::<types::Instance>(Some(task), request, &mut Judge::Denied).await.map(Into::into)
    }

    async fn evaluate(
        &self,
        task: &WasmTask,
        instance: &Instance,
        answer: &str,
        judge: &mut Judge,
    ) -> Result<Verdict, Fault> {
        let instance = types::Instance::from(instance);
        let request = json!({ "call": "evaluate", "instance": instance, "answer": answer });
        let verdict = self.call(Some(task), request, judge).await?;
        wit::checked_verdict(verdict, &task.info).map_err(Fault::Invalid)
    }

    async fn samples(&self, task: &WasmTask, instance: &Instance) -> Result<Samples, Fault> {
        let request = json!({ "call": "samples", "instance": types::Instance::from(instance) });
        let self_check::Samples { good, bad } =
            self.call(Some(task), request, &mut Judge::Denied).await?;
        Ok(Samples { good, bad })
    }

    fn environments(self: Arc<Self>) -> Option<Arc<dyn EnvironmentCode>> {
        Some(self)
    }
}

#[async_trait]
impl EnvironmentCode for Script {
    async fn start(
        &self,
        task: &WasmTask,
        instance: types::Instance,
    ) -> Result<guest::Opening, Fault> {
        let request = json!({ "call": "start", "instance": instance });
        self.call(Some(task), request, &mut Judge::Denied).await
    }

    async fn step(
        &self,
        task: &WasmTask,
        state: &str,
        action: guest::Action,
    ) -> Result<guest::Transition, Fault> {
        let request = json!({ "call": "step", "state": state, "action": action });
        self.call(Some(task), request, &mut Judge::Denied).await
    }

    async fn finish(&self, task: &WasmTask, state: &str) -> Result<types::Verdict, Fault> {
        self.call(Some(task), json!({ "call": "finish", "state": state }), &mut Judge::Denied).await
    }
}
