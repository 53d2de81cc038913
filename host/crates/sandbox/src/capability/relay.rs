//! `relay`: tests in one interpreter call a candidate in another.

use wasmtime::{Result, bail};

use crate::{
    Fault,
    python::{Failure, Program},
    wit::runtime::rase::plugin::relay::{Host, Thrown},
};

/// The candidate under test. It is `None` unless this interpreter is running tests.
#[derive(Default)]
pub(crate) struct Relay(pub Option<Candidate>);

pub(crate) struct Candidate {
    pub program: Box<Program>,
    pub function: String,
    /// The fuel that the candidate's calls used, not counting decoding and encoding.
    pub fuel: u64,
}

impl Host for Relay {
    /// Calls the candidate, and passes any exception on to the tests. A fault that ends the
    /// candidate ends the tests too, as a trap, so that they cannot catch it.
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
