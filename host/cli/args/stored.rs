//! The arguments of the commands that take a run folder.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rase::core::Digest;

use super::{selections, settings::Settings};

#[derive(Args)]
pub struct ResumeArgs {
    /// The run's folder
    pub run: PathBuf,
    /// Print the summary as one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Resume>,
}

#[derive(Args)]
pub struct ReportArgs {
    /// The run's folder
    pub run: PathBuf,
    /// Print the summary as one JSON value
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ShowArgs {
    /// The run's folder
    pub run: PathBuf,
    /// Print the summary as one JSON value
    #[arg(long)]
    pub json: bool,
    /// Print the result as JSON Lines, for a program to read
    #[arg(long, conflicts_with = "json")]
    pub jsonl: bool,
}

#[derive(Args)]
pub struct VerifyArgs {
    /// The run's folder
    pub run: PathBuf,
    /// The final hash that the run's owner published
    #[arg(long, value_name = "HASH")]
    pub expect: Option<Digest>,
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Verify>,
}

#[derive(Args)]
pub struct AnalyzeArgs {
    /// A run's folder, a folder of runs, or a summary.json
    #[arg(required = true, value_name = "RUN")]
    pub runs: Vec<PathBuf>,
    /// Also show each task and each candidate
    #[arg(long)]
    pub details: bool,
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ReplayArgs {
    /// The run's folder
    pub run: PathBuf,
    /// Wait for Enter after each event
    #[arg(long, conflicts_with = "json")]
    pub step: bool,
    /// Show every request and reply in full
    #[arg(long)]
    pub full: bool,
    /// Print the events as one JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    /// The run's folder
    pub run: PathBuf,
    /// What to export
    #[arg(long)]
    pub format: ExportFormat,
    /// With `--format run`: leave out the words of every row, reply and skill
    #[arg(long)]
    pub redact: bool,
    /// Where to write it [default: standard output; for `skill` and `run`, a new folder here]
    #[arg(long, value_name = "PATH")]
    pub out: Option<PathBuf>,
    /// Replace an existing file
    #[arg(long)]
    pub force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    /// The skill as one text
    Text,
    /// The chat turns that were tested, as JSON
    Messages,
    /// An Agent Skills folder, with its SKILL.md
    Skill,
    /// An Open Knowledge Format document
    Okf,
    /// The skill, its scores and the training rows, for a spreadsheet
    Csv,
    /// The run's record, without its sealed material
    Run,
    /// An application's prompts, as JSON or, with --out, as a folder
    Prompts,
}

impl From<ExportFormat> for rase::ExportFormat {
    fn from(format: ExportFormat) -> Self {
        match format {
            ExportFormat::Text => Self::Text,
            ExportFormat::Messages => Self::Messages,
            ExportFormat::Skill => Self::Skill,
            ExportFormat::Okf => Self::Okf,
            ExportFormat::Csv => Self::Csv,
            ExportFormat::Run => Self::Run,
            ExportFormat::Prompts => Self::Prompts,
        }
    }
}
