//! What `export_environments!` expands into: the bridge from [`Environment`] to the WIT.

use std::marker::PhantomData;

use bindings::exports::rase::plugin::environment as wit;
use serde::{Serialize, de::DeserializeOwned};

use super::{Action, Environment, Observation, Tool};
use crate::{
    Config, Info, Instance, Samples, Source, Task, Verdict,
    export::{bindings::rase::plugin::types, report_panics},
};

pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "environments",
        pub_export_macro: true,
        export_macro_name: "export_environments_world",
        with: { "rase:plugin/types@1.0.0": crate::export::bindings::rase::plugin::types },
    });
}

/// The part of an environment that every task has.
pub struct AsTask<E>(PhantomData<E>);

impl<E: Environment> Task for AsTask<E> {
    type Key = E::State;

    fn describe() -> Info {
        E::describe()
    }

    fn generate(source: &mut Source) -> Result<Instance<E::State>, String> {
        Ok(E::generate(source))
    }

    fn evaluate(_: &Instance<E::State>, _: &str, _: &Config) -> Verdict {
        panic!("this task is an environment, which needs a later rase-host")
    }

    fn samples(Instance { key, .. }: &Instance<E::State>) -> Samples {
        let script = |actions: Vec<Action>| write(&actions).expect("actions are plain data");
        let bad = E::mistakes(key).into_iter().map(script).collect();
        Samples { good: vec![script(E::oracle(key))], bad }
    }
}

pub trait EnvironmentList {
    const ENVIRONMENTS: &'static [Entry];
}

/// An [`Environment`] with its state type erased.
pub struct Entry {
    describe: fn() -> Info,
    max_turns: u32,
    tools: fn(&str) -> Result<Vec<Tool>, String>,
    step: fn(&str, &Action) -> Result<wit::Transition, String>,
    verdict: fn(&str) -> Result<Verdict, String>,
}

impl Entry {
    pub const fn of<E: Environment>() -> Self {
        Self {
            describe: E::describe,
            max_turns: E::MAX_TURNS,
            tools: |state| Ok(E::tools(&read(state)?)),
            step: |state, action| {
                let mut state = read(state)?;
                let Observation { text, is_last } = E::step(&mut state, action);
                Ok(wit::Transition { state: write(&state)?, observation: text, done: is_last })
            },
            verdict: |state| Ok(E::verdict(&read(state)?)),
        }
    }
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| format!("unreadable state: {error}"))
}

fn write(value: &impl Serialize) -> Result<String, String> {
    serde_json::to_string(value).map_err(|error| format!("unwritable state: {error}"))
}

fn find<L: EnvironmentList>(id: &str) -> Result<&'static Entry, String> {
    report_panics();
    let entry = L::ENVIRONMENTS.iter().find(|entry| (entry.describe)().0.id == id);
    entry.ok_or_else(|| format!("this component has no environment `{id}`"))
}

impl<L: EnvironmentList> wit::Guest for L {
    fn max_turns(task: String) -> Option<u32> {
        Some(find::<L>(&task).ok()?.max_turns)
    }

    fn start(task: String, instance: types::Instance) -> Result<wit::Opening, String> {
        let tool = |Tool { name, description, parameters }| wit::Tool {
            name,
            description,
            parameters: parameters.to_string(),
        };
        let tools = (find::<L>(&task)?.tools)(&instance.key)?;
        Ok(wit::Opening { state: instance.key, tools: tools.into_iter().map(tool).collect() })
    }

    fn step(task: String, state: String, action: wit::Action) -> Result<wit::Transition, String> {
        let action = match action {
            wit::Action::Call(call) => Action::call(&call.name, read(&call.arguments)?),
            wit::Action::Message(text) => Action::Message(text),
        };
        (find::<L>(&task)?.step)(&state, &action)
    }

    fn finish(task: String, state: String) -> Result<types::Verdict, String> {
        (find::<L>(&task)?.verdict)(&state).map(Into::into)
    }
}
