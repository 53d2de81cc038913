//! A task on which the model acts over several turns, with tools.
//!
//! Write one with the trait [`Environment`] and the macro
//! [`export_environments!`](crate::export_environments). The host drives the turns, so an
//! environment never calls a model.

#[doc(hidden)]
pub mod export;

use serde::{Serialize, de::DeserializeOwned};
pub use serde_json::{Value, json};

use crate::{Info, Instance, Source, Verdict};

/// A generator of episodes, their rules and their evaluator.
///
/// The host makes every call in a fresh sandbox, so all that an episode must remember is in its
/// state.
pub trait Environment {
    /// The model never sees it. An instance's key is its first state.
    type State: Serialize + DeserializeOwned;

    /// From 1 to 50.
    const MAX_TURNS: u32 = 8;

    fn describe() -> Info;

    /// Takes all its randomness from `source`. The prompt is the first message of the episode.
    fn generate(source: &mut Source) -> Instance<Self::State>;

    fn tools(start: &Self::State) -> Vec<Tool>;

    /// The host has checked a call's name and arguments against [`tools`](Self::tools).
    fn step(state: &mut Self::State, action: &Action) -> Observation;

    /// Scores the state in which an episode ended, or ran out of turns.
    fn verdict(state: &Self::State) -> Verdict;

    /// Actions that score 1, for checks and for the simulated model. No improver sees them.
    fn oracle(start: &Self::State) -> Vec<Action>;

    /// Plausible attempts that do not succeed.
    fn mistakes(_start: &Self::State) -> Vec<Vec<Action>> {
        Vec::new()
    }

    /// Plays `actions` natively, for tests. Unlike the host, it does not check their arguments.
    fn play(mut state: Self::State, actions: &[Action]) -> Verdict {
        let mut turns = actions.iter().take(Self::MAX_TURNS as usize);
        turns.any(|action| Self::step(&mut state, action).is_last);
        Self::verdict(&state)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    name: String,
    description: String,
    parameters: Value,
}

impl Tool {
    /// The name is at most 64 of `A-Z`, `a-z`, `0-9`, `_` and `-`.
    pub fn new(name: &str, description: &str) -> Self {
        let parameters = json!({ "type": "object", "properties": {}, "required": [] });
        Self { name: name.to_owned(), description: description.to_owned(), parameters }
    }

    /// Adds a required parameter that takes any text.
    pub fn text(self, name: &str) -> Self {
        self.parameter(name, json!({ "type": "string" }))
    }

    /// Adds a required parameter that takes one of `choices`.
    pub fn choice(self, name: &str, choices: &[impl Serialize]) -> Self {
        self.parameter(name, json!({ "type": "string", "enum": choices }))
    }

    /// Adds a required parameter with this JSON Schema.
    pub fn parameter(mut self, name: &str, schema: Value) -> Self {
        self.parameters["properties"][name] = schema;
        if let Some(required) = self.parameters["required"].as_array_mut() {
            required.push(name.into());
        }
        self
    }
}

/// What the model did in one turn.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Call {
        name: String,
        arguments: Value,
    },
    /// A reply with no call in it.
    Message(String),
}

impl Action {
    /// `arguments` is a JSON object.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::Call { name: name.to_owned(), arguments }
    }

    /// The name of the tool that was called, if any was.
    pub fn tool(&self) -> Option<&str> {
        if let Self::Call { name, .. } = self { Some(name) } else { None }
    }

    /// The text argument of this name, or else the empty text.
    pub fn text(&self, name: &str) -> &str {
        let Self::Call { arguments, .. } = self else { return "" };
        arguments[name].as_str().unwrap_or_default()
    }
}

/// What the model is told after an action.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Observation {
    pub text: String,
    pub is_last: bool,
}

impl Observation {
    /// The episode goes on.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_last: false }
    }

    /// The episode ends.
    pub fn last(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_last: true }
    }
}

/// Makes a `cdylib` crate the component of these environments. Use it once, in place of
/// [`export_tasks!`](crate::export_tasks).
#[macro_export]
macro_rules! export_environments {
    ($($environment:ty),+ $(,)?) => {
        $crate::export_tasks!($($crate::environment::export::AsTask<$environment>),+);

        impl $crate::environment::export::EnvironmentList for RaseComponent {
            const ENVIRONMENTS: &'static [$crate::environment::export::Entry] =
                &[$($crate::environment::export::Entry::of::<$environment>()),+];
        }

        #[cfg(target_arch = "wasm32")]
        $crate::environment::export::bindings::export_environments_world!(
            RaseComponent with_types_in $crate::environment::export::bindings
        );
    };
}
