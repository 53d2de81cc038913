//! The backend that runs a model in this process.

use std::{fs::File, path::Path, sync::Arc};

use rase_data::InputError;
use rase_embedded::{DEFAULT_HUB, DEFAULT_MODEL, Embedded, Options, Progress, is_cached};
use rase_model::Backend;

use super::{Connector, variable};
use crate::{
    error::{Error, Result},
    reporter::Reporter,
};

const CACHE_FOLDER: &str = "models";

impl Connector<'_> {
    pub(super) async fn load_embedded(&self, model: Option<&str>) -> Result<Arc<dyn Backend>> {
        if let Some(file) = &self.spec.gguf_path {
            File::open(self.base_dir.join(file))
                .map_err(|error| InputError::unreadable(file, &error, "--gguf-path"))?;
        }
        let options = Options {
            model: self.embedded_model(model),
            base_dir: self.base_dir.to_owned(),
            context: self.spec.context,
            cache: self.host.environment().cache.require()?.join(CACHE_FOLDER),
            hub: variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_HUB.to_owned()),
            hub_token: variable("HF_TOKEN"),
            offline: self.is_offline(),
            progress: Arc::new(ReportedProgress(self.host.reporter().clone())),
        };
        Ok(Arc::new(Embedded::load(&options).await?))
    }

    /// Says whether the model is on this machine, without loading it.
    pub fn describe_embedded(&self) -> Result<String> {
        let model = self.embedded_model(self.spec.model.as_deref());
        let cache = self.host.environment().cache.path().unwrap_or(Path::new(""));
        if Path::new(&model).exists() || is_cached(&cache.join(CACHE_FOLDER), &model) {
            return Ok(format!("{model} is at hand"));
        }
        let remedy = match self.is_offline() {
            true => "Downloads are off, so give a folder or a GGUF file with --model",
            false => "A hub's model is downloaded by the first run",
        };
        Err(Error::input(format!("{model} is not here. {remedy}")))
    }

    fn embedded_model(&self, named: Option<&str>) -> String {
        let file = self.spec.gguf_path.as_ref().map(|file| file.to_string_lossy());
        named.or(file.as_deref()).unwrap_or(DEFAULT_MODEL).to_owned()
    }

    fn is_offline(&self) -> bool {
        self.spec.offline || self.host.policy().forbids_downloads()
    }
}

struct ReportedProgress(Arc<dyn Reporter>);

impl Progress for ReportedProgress {
    fn begin(&self, step: &str, total_bytes: u64) {
        self.0.transfer_began(step, total_bytes);
    }

    fn advance(&self, bytes: u64) {
        self.0.transfer_advanced(bytes);
    }

    fn end(&self) {
        self.0.transfer_ended();
    }
}
