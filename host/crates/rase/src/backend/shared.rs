//! The models on the solver's server. Roles that ask for the same one share it, and all share a
//! rate limit.

use std::sync::Arc;

use rase_model::{Backend, Pace};

use crate::{error::Result, spec::ModelSpec};

pub(super) struct SharedConnection {
    pace: Option<Pace>,
    opened: Vec<(ModelSpec, Arc<dyn Backend>)>,
}

impl SharedConnection {
    pub fn new(solver: &ModelSpec) -> Self {
        Self { pace: solver.rpm.map(Pace::per_minute), opened: Vec::new() }
    }

    pub async fn get_or_open(
        &mut self,
        spec: &ModelSpec,
        open: impl Future<Output = Result<Arc<dyn Backend>>>,
    ) -> Result<Arc<dyn Backend>> {
        let is_asked_for = |(known, model): &&(ModelSpec, Arc<dyn Backend>)| {
            let is_named = spec.model.as_ref() == Some(&model.identity().name);
            (spec.model == known.model || is_named) && spec.context == known.context
        };
        if let Some((_, model)) = self.opened.iter().find(is_asked_for) {
            return Ok(model.clone());
        }
        let new = open.await?;
        // Other settings may lead to the same model, as a resumed run's would.
        let same = self.opened.iter().find(|(_, model)| model.identity() == new.identity());
        let model = same.map_or_else(|| paced(new, self.pace.as_ref()), |(_, model)| model.clone());
        self.opened.push((spec.clone(), model.clone()));
        Ok(model)
    }
}

pub(super) fn paced(model: Arc<dyn Backend>, pace: Option<&Pace>) -> Arc<dyn Backend> {
    match pace {
        Some(pace) => pace.apply(model),
        None => model,
    }
}
