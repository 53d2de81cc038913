//! The command line. The flags that are settings of a `RunSpec` come from its keys.

mod experiment;
mod job;
mod plugin;
mod selections;
mod settings;
mod stored;

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand};
use rase::plugins::COMPILE_SUBCOMMAND;

pub use self::{
    experiment::ExperimentArgs,
    job::EvalArgs,
    plugin::{BuildArgs, CheckArgs, InspectArgs, PluginCommand, PullArgs, PushArgs},
    stored::{AnalyzeArgs, ExportArgs, ReplayArgs, ReportArgs, ResumeArgs, ShowArgs, VerifyArgs},
};
use self::{
    job::{ImproveArgs, RunArgs},
    settings::Settings,
};

/// Improves a language model's skill, and tests whether the gain is real.
#[derive(Parser)]
#[command(name = "rase-host", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Show components' logs; twice for the host's own
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// A policy that limits the command, besides any in /etc/rase-host/policy.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Evolve a skill or a program, and test it on sealed instances
    Run(RunArgs),
    /// Revise any text until a frozen judge scores it highest
    Improve(ImproveArgs),
    /// Continue a stopped run, or extend a finished one with larger budgets
    Resume(ResumeArgs),
    /// Check a run's journal, and compute its verdicts and tests again, with no model
    Verify(VerifyArgs),
    /// Print a stored run's verdict again
    Show(ShowArgs),
    /// Report on one run, or compare several
    Analyze(AnalyzeArgs),
    /// Write a run's report, summary and skills again from its journal
    Report(ReportArgs),
    /// Compare arms and models over seeds, and test for recursion
    Experiment(ExperimentArgs),
    /// Step through a recorded run, event by event, with no model
    Replay(ReplayArgs),
    /// Score one skill, or compare two on the same instances
    Eval(EvalArgs),
    /// Write a run's skill, or its record, for use elsewhere
    Export(ExportArgs),
    /// Score answers that you already have
    Score(ScoreArgs),
    /// Run a Python file in the sandbox
    Exec(ExecArgs),
    /// List the tasks and scorers
    Tasks(TasksArgs),
    /// List the search strategies
    Strategies {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// List the built-in rubrics for the judge
    Lenses {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Write, check and publish components
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Check the backends, the runtime, the cache and the policy
    Doctor(DoctorArgs),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    #[command(name = COMPILE_SUBCOMMAND, hide = true)]
    Compile { seconds: u64 },
}

#[derive(Args)]
pub struct DoctorArgs {
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Doctor>,
}

#[derive(Args)]
pub struct TasksArgs {
    /// Print one JSON array
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Tasks>,
}

#[derive(Args)]
pub struct ScoreArgs {
    /// JSON Lines of {"response": "..."}, in the rows' order
    #[arg(long, value_name = "FILE")]
    pub responses: PathBuf,
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Score>,
}

#[derive(Args)]
pub struct ExecArgs {
    /// A Python script, which gets this command's standard input. `-` reads the script from there
    #[arg(required_unless_present = "batch")]
    pub file: Option<PathBuf>,
    /// Run many snippets: JSON Lines with `id` and `code`, and optionally `stdin` and `files`
    #[arg(long, value_name = "JOBS.jsonl", conflicts_with = "file")]
    pub batch: Option<PathBuf>,
    /// Print one JSON value, with the status, the output and the fuel used
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Exec>,
}
