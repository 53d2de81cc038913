//! `relay`: tests in one interpreter call a candidate in another.

use wasmtime::{Result, bail};

use crate::{
    Fault,
    python::{Failure, Program},
    wit::runtime::rase::plugin::relay::{Host, Thrown},
};

/// Empty in every interpreter but one that runs tests.
#[derive(Default)]
pub(crate) struct Relay(pub Option<Candidate>);

pub(crate) struct Candidate {
    pub program: Box<Program>,
    pub function: String,
    /// Of its calls alone.
    pub fuel: u64,
}

impl Host for Relay {
    /// An exception is passed on. Whatever ends the candidate ends the tests too, as a trap, so
    /// that they cannot catch it.
    async fn call_candidate(&mut self, arguments: String) -> Result<Result<String, Thrown>> {
        let Some(Candidate { program, function, fuel }) = &mut self.0 else {
            bail!("only tests may call a candidate");
        };
        let outcome = program.call(function, &arguments).await;
        *fuel += outcome.fuel;
        match outcome.value {
            Ok(value) => Ok(Ok(value)),
            Err(Failure::Raised { kind, traceback }) => Ok(Err(Thrown { kind, traceback })),
            Err(Failure::Ended(fault)) => Err(wasmtime::Error::new::<Fault>(fault)),
        }
    }
}
