//! The arguments of the commands that start a run.

use std::path::PathBuf;

use clap::Args;
use rase::{
    Result,
    spec::{Config, Mode},
};

use super::{
    selections,
    settings::{Selection, Settings},
};

#[derive(Args)]
pub struct JobArgs<S: Selection> {
    /// A TOML file whose keys are these flags. A flag overrides its key
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the summary as one JSON value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings<S>,
}

impl<S: Selection> JobArgs<S> {
    /// Lays the flags, and the global `policy` flag, over the `--config` file.
    pub fn resolve(&self, mode: Mode, policy: Option<PathBuf>) -> Result<Config> {
        let file = self.config.as_deref().map(|path| Config::read(path, mode)).transpose()?;
        let mut config = file.unwrap_or_default();
        config.spec = config.spec.merge(&self.settings.spec);
        config.json |= self.json;
        config.policy = policy.or(config.policy);
        Ok(config)
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// Forecast the calls, tokens, cost and time from a few short calls, and stop
    #[arg(long)]
    pub plan: bool,
    #[command(flatten)]
    pub job: JobArgs<selections::Run>,
}

#[derive(Args)]
pub struct ImproveArgs {
    /// Any text: a prompt, an email, a design record or code. It is never changed
    pub file: PathBuf,
    #[command(flatten)]
    pub job: JobArgs<selections::Improve>,
}
