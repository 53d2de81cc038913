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
use crate::display;

#[derive(Args)]
pub struct JobArgs<S: Selection> {
    /// A TOML file whose keys are these flags. A flag overrides its key
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the summary as one JSON value
    #[arg(long)]
    json: bool,
    /// Print the progress and the result as JSON Lines, for a program to read
    #[arg(long, conflicts_with = "json")]
    jsonl: bool,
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
        display::events::enable_if(self.jsonl, &config.spec);
        Ok(config)
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// Forecast the calls, tokens, cost and time from a few short calls, and stop
    #[arg(long)]
    pub plan: bool,
    /// Continue the run in this folder, which the same flags started
    #[arg(long, value_name = "DIR", conflicts_with = "plan")]
    pub resume: Option<PathBuf>,
    #[command(flatten)]
    pub job: JobArgs<selections::Run>,
}

#[derive(Args)]
pub struct EvalArgs {
    /// Continue the evaluation in this folder, which the same flags started
    #[arg(long, value_name = "DIR", conflicts_with = "against")]
    pub resume: Option<PathBuf>,
    /// Compare with the stored evaluation or run in this folder, in place of a first skill
    #[arg(long, value_name = "DIR", help_heading = FOR_CI)]
    pub against: Option<PathBuf>,
    /// Exit with 1 if the comparison has this outcome
    #[arg(long, value_name = "OUTCOME", value_parser = ["regressed"], help_heading = FOR_CI)]
    pub fail_on: Option<String>,
    /// Exit with 1 if the last skill's mean score is lower than this, from 0 to 1
    #[arg(long, value_name = "SCORE", value_parser = score, help_heading = FOR_CI)]
    pub fail_under: Option<f64>,
    /// Write the checks to this file, as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = FOR_CI)]
    pub junit: Option<PathBuf>,
    #[command(flatten)]
    pub job: JobArgs<selections::Eval>,
}

const FOR_CI: &str = "Checks for CI";

fn score(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|score| (0.0..=1.0).contains(score)).ok_or("give a score from 0 to 1")
}

#[derive(Args)]
pub struct ImproveArgs {
    /// Any text: a prompt, an email, a design record or code. It is never changed
    pub file: PathBuf,
    #[command(flatten)]
    pub job: JobArgs<selections::Improve>,
}
