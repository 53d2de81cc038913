//! A run's tasks, by the part that they play, and how they become a dealer.

use std::sync::Arc;

use rase_engine::{Dealer, Lineup};
use rase_record::{DataSet, Settings};
use rase_sandbox::Task;

use crate::{
    answer_key::Generated,
    error::{Error, Result},
    input::Rows,
};

pub struct Cast {
    /// With rows, their scorer alone.
    pub trained: Vec<Task>,
    pub transfer: Vec<Task>,
    pub protected: Vec<Task>,
}

impl Cast {
    pub fn all(&self) -> impl Iterator<Item = &Task> {
        self.trained.iter().chain(&self.transfer).chain(&self.protected)
    }

    /// A simulated model needs an `answer_key` that hears of every instance.
    pub async fn dealer(
        &self,
        rows: Option<&Rows>,
        settings: &Settings,
        answer_key: Option<&Arc<Generated>>,
    ) -> Result<(Dealer, Option<DataSet>)> {
        let for_engine = |task: &Task| match answer_key {
            Some(key) => key.watch(task.clone()),
            None => Arc::new(task.clone()),
        };
        let [trained, transfer, protected]: [Vec<_>; 3] =
            [&self.trained, &self.transfer, &self.protected]
                .map(|tasks| tasks.iter().map(for_engine).collect());
        let instances = match rows.zip(trained.first()) {
            Some((rows, scorer)) => Some(rows.instances(scorer.as_ref()).await?),
            None => None,
        };
        let data = rows.zip(instances.as_ref()).map(|(rows, instances)| rows.describe(instances));
        let dealer = Dealer::new(Lineup { trained, transfer, protected }, instances, settings);
        Ok((dealer.await.map_err(Error::input)?, data))
    }
}
