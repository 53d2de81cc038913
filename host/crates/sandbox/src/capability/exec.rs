//! `exec`: a guest runs Python programs, within a total allowance of fuel.

use rase_core::text::clip;
use wasmtime::{Result, component::Resource, format_err};

use crate::{
    Fault, Limit, Limits,
    limits::MAX_PROGRAMS,
    python::{Failure, Outcome, Program, Python},
    wit::rase::plugin::exec::{self, Cause, Host, HostProgram},
};

/// The fuel charged per interpreter and per call for the host's own work, which is not metered.
const FUEL_PER_INTERPRETER: u64 = 20_000_000;
const FUEL_PER_CALL: u64 = 200_000;
const MAX_MESSAGE_LEN: usize = 2000;

pub(crate) struct Exec {
    python: Option<Python>,
    limits: Limits,
    /// The guest's programs, indexed by handle. A dropped program leaves its slot empty.
    programs: [Option<Box<Program>>; MAX_PROGRAMS as usize],
    spent: u64,
}

impl Exec {
    pub fn new(python: Option<Python>, limits: Limits) -> Self {
        Self { python, limits, programs: Default::default(), spent: 0 }
    }

    pub fn is_granted(&self) -> bool {
        self.python.is_some()
    }

    pub fn fuel_used(&self) -> u64 {
        self.spent
    }

    fn charge(&mut self, fuel: u64) -> Result<(), Limit> {
        let allowance = self.limits.fuel.saturating_mul(MAX_PROGRAMS.into());
        self.spent = self.spent.saturating_add(fuel);
        if self.spent > allowance { Err(Limit::Allowance(allowance)) } else { Ok(()) }
    }

    fn take(&mut self, handle: &Resource<exec::Program>) -> Result<Box<Program>> {
        let slot = self.programs.get_mut(handle.rep() as usize).and_then(Option::take);
        slot.ok_or_else(|| format_err!("there is no such program"))
    }

    fn give_back(
        &mut self,
        handle: &Resource<exec::Program>,
        program: Box<Program>,
        Outcome { value, fuel, crossing_fuel }: Outcome,
    ) -> Result<exec::Outcome> {
        self.programs[handle.rep() as usize] = Some(program);
        self.charge(FUEL_PER_CALL + fuel + crossing_fuel)?;
        Ok(exec::Outcome { value: value.map_err(describe), fuel, crossing_fuel })
    }
}

fn describe(failure: Failure) -> exec::Failure {
    let cause = match &failure {
        Failure::Raised { .. } => Cause::Raised,
        Failure::Ended(Fault::Exited(_)) => Cause::Exited,
        Failure::Ended(Fault::Limit(Limit::Fuel(_))) => Cause::OutOfFuel,
        Failure::Ended(Fault::Limit(Limit::Memory(_))) => Cause::OutOfMemory,
        Failure::Ended(Fault::Limit(Limit::Time(_))) => Cause::Timeout,
        Failure::Ended(Fault::Limit(Limit::Output(_) | Limit::Crossing(_))) => Cause::OutputLimit,
        Failure::Ended(_) => Cause::Crashed,
    };
    exec::Failure { cause, message: clip(&failure.to_string(), MAX_MESSAGE_LEN) }
}

impl Host for Exec {}

impl HostProgram for Exec {
    async fn new(&mut self, fuel: Option<u64>) -> Result<Resource<exec::Program>> {
        self.charge(FUEL_PER_INTERPRETER)?;
        let python =
            self.python.as_ref().ok_or_else(|| format_err!("`exec` is not granted here"))?;
        let slot = self.programs.iter().position(Option::is_none).ok_or(Limit::Programs)?;
        let limits = Limits { fuel: fuel.unwrap_or(u64::MAX).min(self.limits.fuel), ..self.limits };
        self.programs[slot] = Some(Box::new(python.start(limits, None).await));
        Ok(Resource::new_own(slot as u32))
    }

    async fn load(
        &mut self,
        handle: Resource<exec::Program>,
        source: String,
    ) -> Result<exec::Outcome> {
        let mut program = self.take(&handle)?;
        let outcome = program.load(&source).await;
        self.give_back(&handle, program, outcome)
    }

    async fn call(
        &mut self,
        handle: Resource<exec::Program>,
        function: String,
        arguments: String,
    ) -> Result<exec::Outcome> {
        let mut program = self.take(&handle)?;
        let outcome = program.call(&function, &arguments).await;
        self.give_back(&handle, program, outcome)
    }

    async fn test(
        &mut self,
        handle: Resource<exec::Program>,
        source: String,
        function: String,
    ) -> Result<exec::Outcome> {
        self.charge(FUEL_PER_INTERPRETER)?;
        let program = self.take(&handle)?;
        let python =
            self.python.as_ref().ok_or_else(|| format_err!("`exec` is not granted here"))?;
        let (program, outcome) =
            python.start(self.limits, None).await.test(&source, program, function).await;
        self.give_back(&handle, program, outcome)
    }

    async fn drop(&mut self, handle: Resource<exec::Program>) -> Result<()> {
        self.take(&handle).map(drop)
    }
}
