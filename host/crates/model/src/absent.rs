//! A placeholder backend for runs that call no model.

use async_trait::async_trait;
use rase_core::{Call, ModelIdentity};

use crate::{Backend, DEFAULT_CONTEXT, Delivery, ModelError};

pub struct Absent(ModelIdentity);

impl Default for Absent {
    fn default() -> Self {
        let (backend, name) = ("none".to_owned(), "none".to_owned());
        Self(ModelIdentity {
            backend,
            name,
            digest: None,
            context: DEFAULT_CONTEXT,
            simulated: false,
        })
    }
}

#[async_trait]
impl Backend for Absent {
    fn identity(&self) -> &ModelIdentity {
        &self.0
    }

    fn concurrency(&self) -> usize {
        1
    }

    async fn complete(&self, _: &Call, _: u32) -> Result<Delivery, ModelError> {
        Err(ModelError::Fatal("this run has no model".to_owned()))
    }
}
