//! What all of a host's work with components shares.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use rase_core::Digest;
use rase_policy::{Policy, Refusal};

use crate::{Cache, builtin};

#[derive(Clone)]
pub struct Environment {
    pub policy: Policy,
    pub cache: Cache,
    /// The `rase-host` program, which compiles third-party components in a child process. Without
    /// it, only built-in components can be loaded.
    pub program: Option<PathBuf>,
    /// Receives a sentence before each slow step, such as a compilation or a download.
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Environment {
    /// Finds a file that the release archive installs along with the program.
    pub fn bundled(&self, name: &str) -> Option<PathBuf> {
        let program = self.program.as_deref()?.canonicalize().ok()?;
        let prefix = program.parent().and_then(Path::parent)?;
        let file = prefix.join("share/rase-host").join(name);
        (!rase_data::is_absent(&file)).then_some(file)
    }

    /// Checks that the policy allows a component. It always allows the built-in ones.
    pub fn check_component(&self, name: impl Display, digest: Digest) -> Result<(), Refusal> {
        self.policy
            .check_component(name, digest)
            .or_else(|refusal| if builtin::contains(digest) { Ok(()) } else { Err(refusal) })
    }

    pub(crate) fn notify(&self, message: &str) {
        (self.notify)(message);
    }
}
