//! An environment in the sandbox, and the checks on all that it returns.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use rase_core::{
    ArtifactKind, Instance, Origin, TaskInfo, Tool, Verdict,
    environment::{
        Action, Environment, MAX_STATE_BYTES, MAX_TOOLS, MAX_TOOLS_BYTES, MAX_TURNS, Opening,
        READ_REFERENCE, RUN_SCRIPT, Transition,
    },
    text::clip,
};
use serde_json::{Value, json};

use super::WasmTask;
pub(super) use crate::wit::environment::exports::rase::plugin::environment as guest;
use crate::{
    Fault,
    wit::{checked_verdict, rase::plugin::types},
};

/// The calls of `wit/environment.wit`, each in a fresh instance.
#[async_trait]
pub(crate) trait EnvironmentCode: Send + Sync {
    async fn start(
        &self,
        task: &WasmTask,
        instance: types::Instance,
    ) -> Result<guest::Opening, Fault>;

    async fn step(
        &self,
        task: &WasmTask,
        state: &str,
        action: guest::Action,
    ) -> Result<guest::Transition, Fault>;

    async fn finish(&self, task: &WasmTask, state: &str) -> Result<types::Verdict, Fault>;
}

/// Marks a task as an environment, if it has a number of turns.
pub(super) fn set_max_turns(info: &mut TaskInfo, max_turns: Option<u32>) -> Result<(), Fault> {
    let (id, Some(turns)) = (&info.id, max_turns) else { return Ok(()) };
    if !(1..=MAX_TURNS).contains(&turns) {
        return Err(Fault::Invalid(format!(
            "{turns} turns for `{id}`. Give from 1 to {MAX_TURNS}"
        )));
    }
    if (info.kind, info.origin) != (ArtifactKind::Skill, Origin::Generated) {
        return Err(Fault::Invalid(format!(
            "turns for `{id}`, which reads rows or takes no skill"
        )));
    }
    info.max_turns = max_turns;
    Ok(())
}

pub(super) struct WasmEnvironment {
    pub task: WasmTask,
    pub code: Arc<dyn EnvironmentCode>,
}

#[async_trait]
impl Environment for WasmEnvironment {
    async fn start(&self, instance: &Instance) -> Result<Opening, Fault> {
        let guest::Opening { state, tools } = self.code.start(&self.task, instance.into()).await?;
        Ok(Opening {
            state: checked_state(state)?,
            tools: checked_tools(&tools).map_err(Fault::Invalid)?,
        })
    }

    async fn step(&self, state: &str, action: &Action) -> Result<Transition, Fault> {
        let action = match action {
            Action::Call(call) => guest::Action::Call(guest::ToolCall {
                name: call.name.clone(),
                arguments: json!(call.arguments).to_string(),
            }),
            Action::Message(text) => guest::Action::Message(text.clone()),
        };
        let guest::Transition { state, observation, done } =
            self.code.step(&self.task, state, action).await?;
        Ok(Transition { state: checked_state(state)?, observation, is_done: done })
    }

    async fn finish(&self, state: &str) -> Result<Verdict, Fault> {
        let verdict = checked_verdict(self.code.finish(&self.task, state).await?, &self.task.info);
        // A revealed answer would become a worked example, and no single answer stands for an episode.
        Ok(Verdict { expected: None, ..verdict.map_err(Fault::Invalid)? })
    }
}

fn checked_state(state: String) -> Result<String, Fault> {
    if state.len() > MAX_STATE_BYTES {
        return Err(Fault::Invalid(format!("a state of over {} KiB", MAX_STATE_BYTES >> 10)));
    }
    Ok(state)
}

fn checked_tools(tools: &[guest::Tool]) -> Result<Vec<Tool>, String> {
    let bytes: usize = tools.iter().map(|it| it.description.len() + it.parameters.len()).sum();
    if !(1..=MAX_TOOLS).contains(&tools.len()) || bytes > MAX_TOOLS_BYTES {
        let (count, limit) = (tools.len(), MAX_TOOLS_BYTES >> 10);
        return Err(format!(
            "{count} tools in {bytes} bytes. Give from 1 to {MAX_TOOLS}, in at most {limit} KiB"
        ));
    }
    let mut taken = BTreeSet::from([READ_REFERENCE, RUN_SCRIPT].map(str::to_owned));
    let check = |guest::Tool { name, description, parameters }: &guest::Tool| {
        let fault = |what: &str| format!("the tool {:?}, {what}", clip(name, 80));
        let parameters = serde_json::from_str(parameters).ok().filter(Value::is_object);
        let parameters = parameters.ok_or_else(|| fault("whose parameters are no JSON object"))?;
        let given = json!({ "name": name, "description": description, "parameters": parameters });
        let tool = Tool::from_json(&given).filter(|_| !name.contains('.'));
        let tool =
            tool.ok_or_else(|| fault("whose name is not 1 to 64 of A-Z, a-z, 0-9, _ and -"))?;
        if taken.insert(name.clone()) { Ok(tool) } else { Err(fault("whose name is taken")) }
    };
    tools.iter().map(check).collect()
}
