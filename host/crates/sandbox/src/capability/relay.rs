//! `relay`: tests in one interpreter call a candidate in another, or a task that is Python source
//! calls the host.

use wasmtime::{Result, bail};

use super::services::Services;
use crate::{
    Fault,
    python::{Failure, Program},
    wit::runtime::rase::plugin::relay::{Host, Thrown},
};

/// Where an interpreter's calls through `relay` go.
#[derive(Default)]
pub(crate) enum Relay {
    #[default]
    Closed,
    Candidate(Candidate),
    Services(Box<Services>),
}

pub(crate) struct Candidate {
    pub program: Box<Program>,
    pub function: String,
    /// The fuel that the candidate's calls used, not counting decoding and encoding.
    pub fuel: u64,
}

impl Relay {
    /// The fuel that the programs behind the relay have used.
    pub fn fuel_used(&self) -> u64 {
        match self {
            Self::Closed => 0,
            Self::Candidate(candidate) => candidate.fuel,
            Self::Services(services) => services.exec.fuel_used(),
        }
    }
}

impl Host for Relay {
    /// Calls the candidate, and passes any exception on to the tests. A fault that ends the
    /// candidate ends the tests too, as a trap, so that they cannot catch it.
    async fn call_candidate(&mut self, arguments: String) -> Result<Result<String, Thrown>> {
        let Candidate { program, function, fuel } = match self {
            Self::Candidate(candidate) => candidate,
            Self::Services(services) => return services.serve(&arguments).await.map(Ok),
            Self::Closed => bail!("only tests may call a candidate"),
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
