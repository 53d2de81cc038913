//! Spaces out the requests to a server that limits their rate.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use rase_core::{Call, ModelIdentity};
use tokio::{
    sync::Mutex,
    time::{self, Interval, MissedTickBehavior},
};

use crate::{Backend, Delivery, ModelError};

/// One rate limit, which several models may share.
#[derive(Clone)]
pub struct Pace {
    gap: Duration,
    turns: Arc<Mutex<Interval>>,
}

impl Pace {
    pub fn per_minute(requests: u32) -> Self {
        let gap = Duration::from_secs(60) / requests;
        let mut turns = time::interval(gap);
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { gap, turns: Arc::new(Mutex::new(turns)) }
    }

    /// Makes every attempt of `backend` wait for its turn, retries included.
    pub fn apply(&self, backend: Arc<dyn Backend>) -> Arc<dyn Backend> {
        Arc::new(Paced { backend, pace: self.clone() })
    }
}

struct Paced {
    backend: Arc<dyn Backend>,
    pace: Pace,
}

#[async_trait]
impl Backend for Paced {
    fn identity(&self) -> &ModelIdentity {
        self.backend.identity()
    }

    fn concurrency(&self) -> usize {
        self.backend.concurrency()
    }

    fn origin(&self) -> Option<String> {
        self.backend.origin()
    }

    fn has_tools(&self) -> bool {
        self.backend.has_tools()
    }

    fn min_gap(&self) -> Duration {
        self.pace.gap
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        self.pace.turns.lock().await.tick().await;
        self.backend.complete(call, seed).await
    }
}

#[cfg(test)]
mod tests {
    use rase_core::{Request, Role};

    use super::*;
    use crate::Absent;

    #[tokio::test]
    async fn models_that_share_a_limit_take_turns_and_save_none_up() {
        let pace = Pace::per_minute(2000);
        let [one, other] = [(); 2].map(|()| pace.apply(Arc::new(Absent::default())));
        let call = Call::new(Role::Probe, Request::plain(Vec::new(), 1));
        time::sleep(4 * pace.gap).await;
        let started = time::Instant::now();
        for model in [&one, &other, &one] {
            model.complete(&call, 0).await.unwrap_err();
        }
        assert!(started.elapsed() >= 2 * pace.gap);
    }
}
