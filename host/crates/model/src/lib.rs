//! The model backends, and the ledger that meters them.
//!
//! A [`Backend`] makes one attempt at a call, and [`ask`] adds retries. [`server`] has the backends
//! that use HTTP, and [`simulated`] has the model of `--dry-run`. [`application`] lets the user's
//! own program take the solver's place. The [`Ledger`] checks each call against the run's budget.
//!
//! Every backend follows four rules. A prompt is never truncated: one that does not fit comes back
//! as [`Finish::Overflow`](rase_core::Finish). A truncated reply is marked as such. Reasoning is
//! kept separate from the answer. A failure of the server is an error, and never a reply.

mod absent;
pub mod application;
mod confinement;
mod error;
pub mod http;
mod ledger;
mod pace;
pub mod reasoning;
mod response;
mod retry;
pub mod server;
pub mod simulated;

use std::time::Duration;

pub use absent::Absent;
use async_trait::async_trait;
pub use confinement::{
    AllowedEndpoints, is_loopback_address, is_on_this_machine, origin, origin_of,
};
pub use error::ModelError;
pub use http::{install_tls, without_credentials};
pub use ledger::{Admission, Ledger, Left, Reservation};
pub use pace::Pace;
use rase_core::{Call, ModelIdentity, Reply};
pub use retry::{Allowance, Answer, RetryPolicy, ask, ask_within, harmless_prompt};

/// The default size of the context window, in tokens.
pub const DEFAULT_CONTEXT: u32 = 8192;

/// The adaptation that is recorded for a model with no system role.
pub const SYSTEM_IN_FIRST_TURN: &str = "the system text is in the first turn";

/// A reply, and how it came about.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub reply: Reply,
    /// The model that the server says wrote the reply.
    pub served_by: Option<String>,
    /// Each way in which what was sent differs from the call.
    pub adaptations: Vec<String>,
}

impl From<Reply> for Delivery {
    fn from(reply: Reply) -> Self {
        Self { reply, served_by: None, adaptations: Vec::new() }
    }
}

#[async_trait]
pub trait Backend: Send + Sync {
    fn identity(&self) -> &ModelIdentity;

    /// The number of concurrent requests that the backend can usefully serve.
    fn concurrency(&self) -> usize;

    /// The origin of the server that prompts end up on, or `None` if they stay in this process.
    fn origin(&self) -> Option<String> {
        None
    }

    /// Whether a request may have `tools`, as far as the server tells.
    fn has_tools(&self) -> bool {
        false
    }

    /// The minimum time from one request to the next.
    fn min_gap(&self) -> Duration {
        Duration::ZERO
    }

    /// Makes one attempt at a call. [`ask`] adds the retries.
    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError>;
}
