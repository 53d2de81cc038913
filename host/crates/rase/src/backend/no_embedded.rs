//! What stands in for the embedded backend in a build without it.

use std::sync::Arc;

use rase_model::Backend;

use super::Connector;
use crate::{
    error::{Error, Result},
    spec::ModelSpec,
};

const MISSING: &str = "this build has no embedded backend. Build with `--features embedded`, or \
                       name a server with --backend";

impl Connector<'_> {
    pub(super) async fn load_embedded(&self, _: &ModelSpec) -> Result<Arc<dyn Backend>> {
        Err(Error::input(MISSING))
    }

    pub fn describe_embedded(&self) -> Result<String> {
        Err(Error::input(MISSING))
    }
}
