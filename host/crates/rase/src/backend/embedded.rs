//! The backend that runs a model in this process.

use std::{fs::File, path::Path, sync::Arc};

use rase_data::InputError;
use rase_embedded::{DEFAULT_MODEL, Embedded, HubSettings, Options, Progress, is_at_hand};
use rase_model::Backend;

use super::{Connector, variable};
use crate::{
    error::{Error, Result},
    reporter::Reporter,
    spec::ModelSpec,
};

const CACHE_FOLDER: &str = "models";

impl Connector<'_> {
    pub(super) async fn load_embedded(&self, spec: &ModelSpec) -> Result<Arc<dyn Backend>> {
        if let Some(file) = &spec.gguf_path {
            File::open(self.base_dir.join(file))
                .map_err(|error| InputError::unreadable(file, &error, "--gguf-path"))?;
        }
        let options = self.embedded_options(spec, self.host.environment().cache.require()?);
        Ok(Arc::new(Embedded::load(&options).await?))
    }

    /// Says whether the model is on this machine, without loading it.
    pub fn describe_embedded(&self) -> Result<String> {
        let cache = self.host.environment().cache.path().unwrap_or(Path::new(""));
        let options = self.embedded_options(&self.spec.model, cache);
        if is_at_hand(&options) {
            return Ok(format!("{} is at hand", options.model));
        }
        let remedy = match options.hub.offline {
            true => "Downloads are off, so give a folder or a GGUF file with --model",
            false => "A hub's model is downloaded by the first run",
        };
        Err(Error::input(format!("{} is not here. {remedy}", options.model)))
    }

    fn embedded_options(&self, spec: &ModelSpec, cache: &Path) -> Options {
        let file = spec.gguf_path.as_ref().map(|file| file.to_string_lossy());
        let mut hub = HubSettings::from_variables(variable);
        hub.offline |= self.is_offline();
        Options {
            model: spec.model.as_deref().or(file.as_deref()).unwrap_or(DEFAULT_MODEL).to_owned(),
            base_dir: self.base_dir.to_owned(),
            context: spec.context,
            cache: cache.join(CACHE_FOLDER),
            hub,
            progress: Arc::new(ReportedProgress(self.host.reporter().clone())),
        }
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
