//! CPython, as a component of the `runtime` world. Its source is in this crate's `python/`.

mod builder;
mod program;

use async_trait::async_trait;
pub use builder::{BuildDir, BuildError, Builder, RuntimeFile};
pub use program::{Failure, Outcome, Program};
use rase_core::{Digest, guest::PythonRuntime, text::clip};

pub use crate::streams::Input;
use crate::{
    Fault, Limits, Step, Transcript,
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
        let mut value = program.load(source).await.value;
        if value.is_ok() {
            value = program.call(function, arguments).await.value;
        }
        program.into_step(value.map_err(|failure| match failure {
            Failure::Raised { traceback, .. } => Fault::Declined(clip(&traceback, 1000)),
            Failure::Ended(fault) => fault,
        }))
    }
}
