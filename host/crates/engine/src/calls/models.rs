//! The model of each role.

use std::sync::Arc;

use rase_core::ModelRole;
use rase_model::{Backend, RetryPolicy};

#[derive(Clone)]
pub struct Models {
    pub solver: Arc<dyn Backend>,
    /// The model for debate, proposals and meta-evolution.
    pub improver: Arc<dyn Backend>,
    pub judge: Arc<dyn Backend>,
    pub retry_policy: RetryPolicy,
    /// The maximum number of requests in flight on the solver's server.
    pub concurrency: usize,
}

impl Models {
    /// Uses one model in every role, with one request at a time.
    pub fn of_one(model: Arc<dyn Backend>) -> Self {
        let (improver, judge) = (model.clone(), model.clone());
        Self {
            solver: model,
            improver,
            judge,
            retry_policy: RetryPolicy::default(),
            concurrency: 1,
        }
    }

    pub fn of(&self, role: ModelRole) -> &Arc<dyn Backend> {
        match role {
            ModelRole::Solver => &self.solver,
            ModelRole::Improver => &self.improver,
            ModelRole::Judge => &self.judge,
        }
    }

    /// The first role that has the same model as `role`.
    pub fn owner(&self, role: ModelRole) -> ModelRole {
        let is_same = |other: &ModelRole| Arc::ptr_eq(self.of(*other), self.of(role));
        ModelRole::ALL.into_iter().find(is_same).unwrap_or(role)
    }

    /// The first role that has the same server as `role`.
    pub fn server_owner(&self, role: ModelRole) -> ModelRole {
        let server = |role| (self.of(role).origin(), &self.of(role).identity().backend);
        ModelRole::ALL.into_iter().find(|&other| server(other) == server(role)).unwrap_or(role)
    }

    /// The maximum number of requests in flight on the server of `role`.
    pub(crate) fn slots(&self, role: ModelRole) -> usize {
        match self.server_owner(role) {
            ModelRole::Solver => self.concurrency,
            owner => self.of(owner).concurrency(),
        }
    }
}
