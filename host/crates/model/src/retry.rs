//! Asking again when a server fails.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use rase_core::{Call, Reply};

use crate::{Backend, ModelError};

const MOST_DOUBTFUL_RETRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// For a server that says how long to wait.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    pub retries: u32,
    /// Each later wait is twice the one before.
    pub first_wait: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { retries: 8, first_wait: Duration::from_millis(250) }
    }
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub reply: Reply,
    /// Attempts that failed in transport. They are not model calls.
    pub retries: u32,
}

pub async fn ask(
    backend: &dyn Backend,
    call: &Call,
    seed: u32,
    patience: Patience,
) -> Result<Answer, ModelError> {
    let mut waits = ExponentialBuilder::new()
        .with_min_delay(patience.first_wait)
        .with_max_delay(LONGEST_WAIT)
        .with_max_times(patience.retries as usize)
        .build();
    let (mut retries, mut doubts) = (0, 0);
    loop {
        let error = match backend.complete(call, seed).await {
            Ok(reply) => return Ok(Answer { reply, retries }),
            Err(error @ (ModelError::Setup(_) | ModelError::Fatal(_))) => return Err(error),
            Err(error) => error,
        };
        let wait = match &error {
            ModelError::Transient { retry_after: Some(asked), .. } => {
                waits.next().map(|wait| wait.max(*asked).min(LONGEST_ASKED_WAIT))
            }
            ModelError::Doubtful(_) => {
                doubts += 1;
                waits.next().filter(|_| doubts <= MOST_DOUBTFUL_RETRIES)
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
