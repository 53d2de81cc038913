//! Plans a run and forecasts what it would take, without starting it.

use std::collections::BTreeMap;

use rase_core::{Cost, ModelRole};
use rase_engine::{ModelClient, ModelForecast, NoObserver, Recorder, RowCounts, Run};
use rase_record::Setup;

use crate::{
    error::{Error, Result},
    host::Host,
    job::{self, Job, Prepared, Resources},
    spec::RunSpec,
};

/// A run that was not started. Its figures are usually within a factor of two.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RunPlan {
    pub setup: Setup,
    pub rows: Option<RowCounts>,
    /// The forecast for each model that the run would call.
    pub models: BTreeMap<ModelRole, ModelForecast>,
}

impl RunPlan {
    pub fn total(&self) -> Cost {
        self.models.values().map(|model| model.cost).sum()
    }

    /// The money that the run would spend, if it has prices.
    pub fn money(&self) -> Option<f64> {
        let costs = self.models.iter().map(|(role, model)| (*role, model.cost));
        let settings = &self.setup.settings;
        Some(settings.prices.total(&costs.collect())?.min(settings.budget.cost.unwrap_or(f64::MAX)))
    }

    /// The time that the model calls would take. The sandbox's time is not counted.
    pub fn seconds(&self) -> f64 {
        let seconds: f64 = self.models.values().map(|model| model.seconds).sum();
        seconds.min(self.setup.settings.budget.seconds.unwrap_or(f64::MAX))
    }
}

impl Host {
    /// Forecasts what [`Host::run`] would take. It times six short calls to each model, writes
    /// nothing, and sends no instance off this machine.
    pub async fn plan(&self, spec: &RunSpec) -> Result<RunPlan> {
        if spec.artifact.app.is_some() {
            return Err(Error::input(
                "--plan cannot forecast an application. Leave it out: a run gives its time once it \
                 has made a few trials, and --max-calls limits them",
            ));
        }
        self.until_cancelled(async {
            let outline = job::outline(self, Job::Search, spec).await?;
            let guess = outline.instance_size();
            let Prepared { setup, resources, .. } =
                outline.connect(self, Job::Search, spec).await?;
            let Resources { sampler, models, guests, .. } = resources;
            let (rows, settings, mut observer) =
                (sampler.row_counts(), &setup.settings, NoObserver);
            let recorder = Recorder::discarding(&mut observer);
            let client = ModelClient::new(
                recorder,
                models,
                settings.budget,
                settings.prices.clone(),
                settings.seed,
            );
            let models = Run::new(setup.clone(), client, sampler, guests).forecast(guess).await?;
            Ok(RunPlan { setup, rows, models })
        })
        .await
    }
}
