//! The two Python runtimes, behind one interface.
//!
//! The default is CPython as a component of the `runtime` world, whose source is in this crate's
//! `python/`. The scientific one also has numpy and scipy.

mod builder;
pub(crate) mod clock;
pub(crate) mod files;
mod program;
pub(crate) mod scientific;

use std::sync::Arc;

use async_trait::async_trait;
pub use builder::{BuildDir, BuildError, Builder, RuntimeFile};
pub use program::{Failure, Outcome, Program};
use rase_core::{Digest, Runtime, guest::PythonRuntime};
pub use scientific::{Wheel, WheelError};

pub use crate::streams::Input;
use crate::{
    Limits, Step, Transcript,
    guest::{Grants, Guest},
    wit::runtime::RuntimePre,
};

/// A loaded runtime, from which interpreters start.
#[derive(Clone)]
pub struct Python {
    linked: Linked,
    digest: Digest,
    limits: Limits,
}

#[derive(Clone)]
pub(crate) enum Linked {
    Default(RuntimePre<Guest>),
    Scientific(Arc<scientific::Runtime>),
}

impl Python {
    pub(crate) fn new(linked: Linked, digest: Digest, limits: Limits) -> Self {
        Self { linked, digest, limits }
    }

    pub fn runtime(&self) -> Runtime {
        match self.linked {
            Linked::Default(_) => Runtime::Default,
            Linked::Scientific(_) => Runtime::Scientific,
        }
    }

    /// The hash of the runtime. Fuel counts repeat exactly on the same runtime, and only
    /// approximately on another.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn limits(&self) -> Limits {
        self.limits
    }

    pub(crate) async fn start_with(&self, grants: Grants) -> Program {
        Program::start(&self.linked, self.limits, grants).await
    }

    /// Starts an interpreter. If the limits are too low for that, the program's first outcome
    /// reports it.
    pub async fn start(&self, limits: Limits, input: Option<Input>) -> Program {
        Program::start(&self.linked, limits, Grants { input, ..Grants::default() }).await
    }
}

#[async_trait]
impl PythonRuntime for Python {
    async fn call(
        &self,
        source: &str,
        function: &str,
        arguments: &str,
        transcript: Transcript,
    ) -> Step<String> {
        let limits = self.limits.for_transcript(Some(&transcript));
        let grants = Grants { transcript: Some(transcript), ..Grants::default() };
        let mut program = Program::start(&self.linked, limits, grants).await;
        let file = (program::CANDIDATE_FILE, source);
        let returned = program.load_and_call(file, function, arguments).await;
        program.into_step(returned)
    }
}
