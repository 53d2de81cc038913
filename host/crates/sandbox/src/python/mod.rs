//! CPython, as a component of the `runtime` world. Its source is in this crate's `python/`.

mod builder;
mod program;

use async_trait::async_trait;
pub use builder::{BuildDir, BuildError, Builder, RuntimeFile};
pub use program::{Failure, Outcome, Program};
use rase_core::{Digest, guest::PythonRuntime};

pub use crate::streams::Input;
use crate::{
    Limits, Step, Transcript,
    guest::{Grants, Guest},
    wit::runtime::RuntimePre,
};

/// A loaded runtime, from which interpreters start.
#[derive(Clone)]
pub struct Python {
    linked: RuntimePre<Guest>,
    digest: Digest,
    limits: Limits,
}

impl Python {
    pub(crate) fn new(linked: RuntimePre<Guest>, digest: Digest, limits: Limits) -> Self {
        Self { linked, digest, limits }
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
