//! Running a model's Python, in a sandbox apart from the evaluator's.
//!
//! Using this module makes the component import `exec`. It works only inside the host, so keep it
//! out of native tests. Values are *plain data* in JSON, as `wit/exec.wit` describes: a tuple, for
//! one, is `{"tuple": [1, 2]}`.

pub use serde_json::{Value, json};

use crate::export::bindings::rase::plugin::exec;
pub use crate::export::bindings::rase::plugin::exec::{Cause, Failure};

/// Parsing more could exhaust the evaluator, and so turn a bad answer into a broken trial.
const LONGEST_VALUE: usize = 2 << 20;

/// A fresh interpreter. Its limits hold for its whole life.
pub struct Program(exec::Program);

#[derive(Debug, Clone)]
pub struct Outcome {
    pub value: Result<Value, Failure>,
    /// What the work itself burnt.
    pub fuel: u64,
    /// What compiling, or decoding and encoding, burnt. A program can hide work here, so compare
    /// it with that of a trusted program on the same values.
    pub crossing_fuel: u64,
}

impl Program {
    /// It gets `fuel` or the host's limit, whichever is less.
    pub fn new(fuel: Option<u64>) -> Self {
        Self(exec::Program::new(fuel))
    }

    /// Runs `source` as a module that is not `__main__`.
    pub fn load(&self, source: &str) -> Outcome {
        self.0.load(source).into()
    }

    pub fn call(&self, function: &str, arguments: &[Value]) -> Outcome {
        self.0.call(function, &Value::from(arguments).to_string()).into()
    }

    /// Runs `source` in a second interpreter, where `__candidate__` passes each call on to
    /// `function`. The tests pass if the outcome has a value.
    pub fn test(&self, source: &str, function: &str) -> Outcome {
        self.0.test(source, function).into()
    }
}

impl From<exec::Outcome> for Outcome {
    fn from(exec::Outcome { value, fuel, crossing_fuel }: exec::Outcome) -> Self {
        let failure = |cause, message: &str| Failure { cause, message: message.to_owned() };
        let value = value.and_then(|text| {
            if text.len() > LONGEST_VALUE {
                return Err(failure(Cause::OutputLimit, "it returned over 2 MiB"));
            }
            serde_json::from_str(&text)
                .map_err(|_| failure(Cause::Raised, "it returned no plain data"))
        });
        Self { value, fuel, crossing_fuel }
    }
}
