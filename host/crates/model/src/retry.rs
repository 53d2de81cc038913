//! Retries a call when a server fails.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use rase_core::{Call, Reply};

use crate::{Backend, ModelError};

const MAX_DOUBTFUL_RETRIES: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(10);
/// The maximum wait when a server sends `Retry-After`.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    pub retries: u32,
    /// The wait before the first retry. Each later wait is twice as long, up to ten seconds.
    pub first_wait: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { retries: 8, first_wait: Duration::from_millis(250) }
    }
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub reply: Reply,
    /// The number of attempts that failed in transport. They do not count as model calls.
    pub retries: u32,
}

pub async fn ask(
    backend: &dyn Backend,
    call: &Call,
    seed: u32,
    retry_policy: RetryPolicy,
) -> Result<Answer, ModelError> {
    let mut waits = ExponentialBuilder::new()
        .with_min_delay(retry_policy.first_wait)
        .with_max_delay(MAX_WAIT)
        .with_max_times(retry_policy.retries as usize)
        .build();
    let (mut retries, mut doubtful_errors) = (0, 0);
    loop {
        let error = match backend.complete(call, seed).await {
            Ok(reply) => return Ok(Answer { reply, retries }),
            Err(error @ (ModelError::Setup(_) | ModelError::Fatal(_))) => return Err(error),
            Err(error) => error,
        };
        let wait = match &error {
            ModelError::Transient { retry_after: Some(asked), .. } => {
                waits.next().map(|wait| wait.max(*asked).min(MAX_RETRY_AFTER))
            }
            ModelError::Doubtful(_) => {
                doubtful_errors += 1;
                waits.next().filter(|_| doubtful_errors <= MAX_DOUBTFUL_RETRIES)
            }
            _ => waits.next(),
        };
        let Some(wait) = wait else {
            let attempts = retries + 1;
            return Err(ModelError::Fatal(format!(
                "{error}. Gave up at attempt {attempts}: check the server and its log"
            )));
        };
        tracing::warn!("{error}. Trying again in {wait:.1?}");
        tokio::time::sleep(wait).await;
        retries += 1;
    }
}
